// cat, head, tail, stats and corr.
#include <algorithm>
#include <thread>

#include "datafs/base/text.hpp"
#include "datafs/io/archive/formats.hpp"
#include "datafs/live/growing.hpp"
#include "datafs/table/compare.hpp"
#include "shell/commands/commands.hpp"
#include "shell/queries.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {
namespace {

using detail::Query;
using detail::TextStyle;

template <class Make>
int print_made(const Call& call, Make make) {
  const auto format = format_of(call);
  print_table(make(query_of(call)), format);
  return done;
}

// Gives a plain file if `cat` is to print its bytes. A file on disk of unknown extension is taken for a table.
Pinned open_to_print(const Call& call, const std::string& path) {
  if (detail::split_path(path).inner.empty()) {
    const detail::Format* format = detail::find_format(path);
    return format != nullptr && format->read == nullptr ? call.resolver().open(path) : Pinned();
  }
  return call.options.empty() ? call.resolver().open_keeping_prose(path) : call.resolver().open(path);
}

// Prints the rows that a file gains, until it is interrupted.
[[noreturn]] void follow(const Call& call, std::size_t lines) {
  using Clock = std::chrono::steady_clock;
  const detail::TextFormat format = format_of(call).value_or(detail::TextFormat());
  const Query query = query_of(call);
  if (query.paths.size() != 1 || !query.sort.empty() || format.style == TextStyle::json) {
    throw UsageError("--follow takes one PATH, and neither --sort nor JSON");
  }
  constexpr std::chrono::years for_good(100);  // half a line must never be printed
  std::uint64_t version = 0;
  Table table;
  std::optional<detail::TextWriter> writer;
  Clock::time_point quiet_at;
  std::size_t printed = 0;
  std::optional<std::string> mark;  // the header and the last row printed
  const auto mark_now = [&] { return writer->header() + (printed != 0 ? writer->rows(printed - 1, printed) : ""); };
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(200))) {
    if (const auto now = call.resolver().refresh(query.paths.front(), for_good); now != std::exchange(version, now)) {
      const std::size_t before = table.rows();
      table = query_table(call.resolver(), query);
      writer.emplace(table, format);
      if (table.rows() != before) quiet_at = Clock::now() + std::chrono::seconds(2);
    }
    if (!mark || printed > table.rows() || mark != mark_now()) {
      if (mark) report(fmt::format("'{}' has changed, and is shown anew", query.paths.front()));
      print(writer->header());
      printed = table.rows() - std::min(lines, table.rows());
    }
    const bool hold_back = Clock::now() < quiet_at && detail::last_row_is_incomplete(table);
    const std::size_t rows = std::max(printed, table.rows() - (hold_back ? 1 : 0));
    print(writer->rows(std::exchange(printed, rows), rows));
    mark = mark_now();
    flush_output();
  }
}

}  // namespace

int run_cat(const Call& call) {
  const auto format = format_of(call);
  const Query query = query_of(call);
  if (const Pinned node = query.paths.size() == 1 ? open_to_print(call, query.paths.front()) : Pinned();
      node.kind == Kind::file) {
    print(node.elements().bytes().view());
  } else {
    print_table(query_table(call.resolver(), query), format);
  }
  return done;
}

int run_head(const Call& call) {
  const std::size_t lines = call.count("lines", 10);
  return print_made(call, [&](const Query& query) { return query_table(call.resolver(), query).slice(0, lines); });
}

int run_tail(const Call& call) {
  const std::size_t lines = call.count("lines", 10);
  if (call.has("follow")) follow(call, lines);
  return print_made(call, [&](const Query& query) {
    const Table table = query_table(call.resolver(), query);
    return table.slice(table.rows() - std::min(lines, table.rows()), table.rows());
  });
}

int run_stats(const Call& call) {
  const detail::StatsQuery stats = stats_query_of(call);
  return print_made(call, [&](const Query& query) { return query_stats(call.resolver(), query, stats); });
}

int run_corr(const Call& call) {
  const auto method = static_cast<Correlation>(call.choice("method", {"pearson", "spearman"}));
  return print_made(call, [&](const Query& query) { return correlate(query_table(call.resolver(), query), method); });
}

}  // namespace datafs::shell
