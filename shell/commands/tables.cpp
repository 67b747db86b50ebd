// cat, head, tail, stats and corr.
#include <algorithm>
#include <thread>

#include "datafs/io/format.hpp"
#include "datafs/query/follow.hpp"
#include "datafs/table/compare.hpp"
#include "shell/commands/commands.hpp"
#include "shell/queries.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {
namespace {

template <class Make>
int print_made(const Call& call, Make make) {
  const auto format = format_of(call);
  const Query query = query_of(call);
  if (!call.has("output")) {
    print_table(make(query), format);
    return done;
  }
  const std::string output = call.path(call.value("output"));
  if (format) throw UsageError("--output goes by its file's extension, so it takes no --format");
  if (find_format(output) == nullptr && !find_archive(output))
    throw UsageError(fmt::format("--output takes a data file, such as a .csv, .tsv or .zip, not '{}'", output));
  check_is_not_read(query.paths, output);
  copy_table(call, make(query), "table", output);
  return done;
}

// Gives a plain file if `cat` is to print its bytes. A file on disk of unknown extension is taken for a table.
Pinned open_to_print(const Call& call, const std::string& path) {
  if (split_path(path).inner.empty()) {
    const Format* format = find_format(path);
    return format != nullptr && format->read == nullptr ? call.files().open(path) : Pinned();
  }
  return call.files().open(path, call.options.empty() ? OpenAs::copy : OpenAs::named);
}

// Prints the rows that a file gains, until it is interrupted.
[[noreturn]] void follow(const Call& call, std::size_t lines) {
  const TextFormat format = format_of(call).value_or(TextFormat());
  const Query query = query_of(call);
  if (query.paths.size() != 1 || !query.sort.empty() || format.style == TextStyle::json) {
    throw UsageError("--follow takes one PATH, and neither --sort nor JSON");
  }
  Follower follower(query, lines, call.load_options());
  for (bool first = true;; first = false) {
    const Follower::News news = follower.poll();
    if (news.anew && !first) report(fmt::format("'{}' has changed, and is shown anew", query.paths.front()));
    if (news.anew) print(header_text(news.rows, format));
    print(rows_text(news.rows, format));
    flush_output();
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
}

}  // namespace

int run_cat(const Call& call) {
  if (call.has("output")) return print_made(call, [&](const Query& query) { return query_table(call.files(), query); });
  const auto format = format_of(call);
  const Query query = query_of(call);
  if (const Pinned node = query.paths.size() == 1 ? open_to_print(call, query.paths.front()) : Pinned();
      node.kind == Kind::file) {
    print(node.elements().bytes().view());
  } else {
    print_table(query_table(call.files(), query), format);
  }
  return done;
}

int run_head(const Call& call) {
  const std::size_t lines = call.count("lines", 10);
  return print_made(call, [&](const Query& query) { return query_table(call.files(), query).slice(0, lines); });
}

int run_tail(const Call& call) {
  const std::size_t lines = call.count("lines", 10);
  if (call.has("follow")) follow(call, lines);
  return print_made(call, [&](const Query& query) {
    const Table table = query_table(call.files(), query);
    return table.slice(table.rows() - std::min(lines, table.rows()), table.rows());
  });
}

int run_stats(const Call& call) {
  const StatsQuery stats = stats_query_of_command(call);
  return print_made(call, [&](const Query& query) { return query_stats(call.files(), query, stats); });
}

int run_corr(const Call& call) {
  const auto method = static_cast<Correlation>(call.choice("method", {"pearson", "spearman"}));
  return print_made(call, [&](Query query) {
    query.aligned = true;
    return correlate(query_table(call.files(), query), method);
  });
}

}  // namespace datafs::shell
