// cat, head, tail, stats and corr.
#include <algorithm>
#include <thread>

#include "datafs/io/detail/query.hpp"
#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/growing.hpp"
#include "datafs/store/detail/text.hpp"
#include "datafs/table/compare.hpp"
#include "shell/commands/commands.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {
namespace {

using detail::Query;
using detail::TextStyle;

Query::Calculation parse_calculation(const std::string& text) {
  const std::size_t equals = text.find('=', text.starts_with('`') ? text.find('`', 1) : 0);
  std::string name(detail::trimmed(std::string_view(text).substr(0, equals)));
  std::erase(name, '`');
  if (equals == std::string::npos || name.empty() || text[equals + 1] == '=')
    throw UsageError(fmt::format("--calc takes NAME=EXPR, not '{}'", text));
  return {name, text.substr(equals + 1)};
}

Query query_of(const Call& call) {
  Query query{.columns = call.list("columns"), .flatten = call.has("flatten"), .progress = show_progress};
  query.short_columns = static_cast<ShortColumns>(call.choice("short", {"pad", "repeat", "cut"}));
  for (const std::string& text : call.values("calc")) query.calc.push_back(parse_calculation(text));
  const std::vector<std::string> conditions = call.values("where");
  for (const std::string& condition : conditions) {
    query.where +=
        conditions.size() == 1 ? condition : fmt::format("{}({})", query.where.empty() ? "" : " and ", condition);
  }
  for (const std::string& key : call.list("sort"))
    query.sort.emplace_back(key.substr(key.starts_with('-') ? 1 : 0), key.starts_with('-'));
  query.paths = call.paths();
  // The columns should not depend on how many paths a glob happens to match.
  query.with_source = query.paths != std::vector{call.path(call.operands.front())};
  return query;
}

std::optional<detail::TextFormat> format_of(const Call& call) {
  constexpr std::array styles = {TextStyle::tsv, TextStyle::csv, TextStyle::json, TextStyle::emer};
  if (!call.has("format")) return std::nullopt;
  return detail::TextFormat{styles.at(call.choice("format", {"tsv", "csv", "json", "emer"})), !call.has("no-guard")};
}

template <class Make>
int print_made(const Call& call, Make make) {
  const auto format = format_of(call);
  print_table(make(query_of(call)), format);
  return done;
}

// Prints the rows that a file gains, until it is interrupted.
[[noreturn]] void follow(const Call& call, std::size_t lines) {
  using Clock = std::chrono::steady_clock;
  const detail::TextFormat format = format_of(call).value_or(detail::TextFormat());
  const Query query = query_of(call);
  if (query.paths.size() != 1 || !query.sort.empty() || format.style == TextStyle::json) {
    throw UsageError("--follow takes one PATH, and neither --sort nor JSON");
  }
  Table table;
  std::optional<detail::TextWriter> writer;
  Clock::time_point quiet_at;
  std::size_t printed = 0;
  std::optional<std::string> mark;  // the header and the last row printed
  const auto mark_now = [&] { return writer->header() + (printed != 0 ? writer->rows(printed - 1, printed) : ""); };
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(200))) {
    if (call.resolver().refresh(query.paths.front())) {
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
  const bool one_inside = query.paths.size() == 1 && !detail::split_path(query.paths.front()).inner.empty();
  if (const Pinned node = one_inside ? call.resolver().open(query.paths.front()) : Pinned(); node.kind == Kind::file) {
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
  detail::StatsQuery stats{.by = call.list("by"), .carry = call.has("carry"), .runs = call.list("runs")};
  if (stats.carry && stats.by.empty()) throw UsageError("--carry needs --by, whose last key it goes along");
  try {
    for (const std::string& name : call.list("stat")) stats.reducers.emplace_back(name);
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
  if (stats.reducers.empty()) stats.reducers = stats.by.empty() ? describe_reducers() : default_reducers();
  return print_made(call, [&](const Query& query) { return query_stats(call.resolver(), query, stats); });
}

int run_corr(const Call& call) {
  const auto method = static_cast<Correlation>(call.choice("method", {"pearson", "spearman"}));
  return print_made(call, [&](const Query& query) { return correlate(query_table(call.resolver(), query), method); });
}

}  // namespace datafs::shell
