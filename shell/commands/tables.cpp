// cat, head, tail, stats, acf, corr and fit.
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "datafs/io/format.hpp"
#include "datafs/io/status.hpp"
#include "datafs/query/autocorrelation.hpp"
#include "datafs/query/correlation.hpp"
#include "datafs/query/follow.hpp"
#include "shell/commands/commands.hpp"
#include "shell/queries.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {
namespace {

// Whether the first rows of the result need only the first rows of each path.
bool takes_rows_as_they_come(const Query& query) {
  const bool looks_ahead = !query.where.empty() || !query.sort.empty() || !query.calc.empty() || !query.per_run.empty();
  const bool reads_others = !query.join.path.empty() || !query.with.empty();
  const bool drops_rows = query.burn_in.automatic || query.burn_in.rows != 0 || query.parts || !query.total.empty() ||
                          query.restarts == Query::Restarts::later || query.short_columns != ShortColumns::pad;
  return !looks_ahead && !reads_others && !drops_rows && query.grid.column.empty();
}

// Such as a file of settings, or anything else that is not just columns.
bool is_json_but_no_table(const Call& call, const std::string& path) try {
  LoadOptions quiet = call.load_options();
  quiet.warn = [](const std::string&) {};
  const Table all = table(Files(quiet).open(path));
  for (std::size_t c = 0; c < all.columns(); ++c) {
    if (all.is_constant(c)) return true;
  }
  return all.columns() == 0;
} catch (const Error& error) {
  return error.code() == Errc::malformed;
}

// Gives a plain file if `cat` is to print its bytes. A file on disk of unknown extension is taken for a table.
Pinned open_to_print(const Call& call, const std::string& path) {
  const Format* format = find_format(path);
  if (format != nullptr && format->extension == ".json")
    return call.options.empty() && is_json_but_no_table(call, path) ? call.files().open(path, OpenAs::copy) : Pinned();
  if (split_path(path).inner.empty())
    return format != nullptr && format->read == nullptr ? call.files().open(path) : Pinned();
  return call.files().open(path, call.options.empty() ? OpenAs::copy : OpenAs::named);
}

Table last_rows_of_each(const Call& call, Query query) {
  const std::vector<std::string> paths = query.paths;
  query.with_source = false;
  query.progress = nullptr;
  std::vector<Table> tables;
  for (const std::string& path : paths) {
    query.paths = {path};
    tables.push_back(query_table(call.files(), query).loaded());
  }
  return stack(tables, paths);
}

// Prints the rows that a file gains, until it is interrupted or, if asked, its job has ended.
int follow(const Call& call, std::size_t lines) {
  if (call.has("output")) throw UsageError("--follow only prints, so it takes no --output");
  const TableFormat chosen = format_of(call).value_or(TextFormat());
  if (!std::holds_alternative<TextFormat>(chosen)) throw UsageError("--follow prints neither Markdown nor LaTeX");
  const TextFormat format = std::get<TextFormat>(chosen);
  const Query query = query_of(call);
  if (query.paths.size() != 1 || !query.sort.empty() || format.style == TextStyle::json) {
    throw UsageError("--follow takes one PATH, and neither --sort nor JSON");
  }
  Follower follower(query, lines, call.load_options());
  constexpr std::chrono::seconds wait_for_file{5};
  const bool until_end = call.has("until-end");
  if (until_end && !find_run_file(query.paths.front()))
    throw UsageError("--until-end takes a path in the zip or the folder of a job");
  for (bool has_begun = false;;) {
    const auto [news, run] = follower.progress(wait_for_file);
    if (news) {
      if (news->anew && has_begun) report(fmt::format("'{}' has changed, and is shown anew", query.paths.front()));
      if (news->anew) print(header_text(news->rows, format));
      print(rows_text(news->rows, format));
      flush_output();
      has_begun = true;
    }
    if (until_end && run && run->state != RunState::running) {
      if (run->state == RunState::finished) return done;
      report(fmt::format("the run of '{}' is {}", query.paths.front(), to_string(*run)));
      return failed;
    }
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
    print_table(query_table(call.files(), query), format, call.has("full"));
  }
  return done;
}

int run_head(const Call& call) {
  const std::size_t lines = call.count("lines", 10);
  LoadOptions load = call.load_options();
  return print_made(call, [&](Query query) {
    query.limit = {lines};
    if (takes_rows_as_they_come(query)) load.text.first_rows = std::max<std::size_t>(lines, 1);
    Files files(load);
    try {
      return query_table(files, query);
    } catch (const Error& error) {
      // A column may first appear further down. A pipe cannot be read again.
      if (error.code() != std::errc::no_such_file_or_directory || std::ranges::count(call.operands, "-") != 0) throw;
      return query_table(call.files(), query);
    }
  });
}

int run_tail(const Call& call) {
  const std::size_t lines = call.count("lines", 10);
  if (call.has("until-end") && !call.has("follow")) throw UsageError("--until-end needs --follow");
  if (call.has("follow")) return follow(call, lines);
  return print_made(call, [&](Query query) {
    query.limit = {lines, true};
    return call.has("each") ? last_rows_of_each(call, query) : query_table(call.files(), query);
  });
}

int run_stats(const Call& call) {
  const StatsQuery stats = stats_query_of(call);
  return print_made(call, [&](const Query& query) { return query_stats(call.files(), query, stats); });
}

int run_acf(const Call& call) {
  AcfOptions options{.by = call.list("by")};
  if (call.has("lags")) options.lags = call.count("lags", 0);
  return print_made(call, [&](const Query& query) { return query_acf(call.files(), query, options); });
}

int run_corr(const Call& call) {
  const auto method = static_cast<Correlation>(call.choice("method", {"pearson", "spearman"}));
  return print_made(call, [&](const Query& query) { return query_corr(call.files(), query, method); });
}

int run_fit(const Call& asked) {
  if (!asked.has("model")) throw UsageError("fit needs --model, such as 'y = a*x + b'");
  if (asked.operands.empty() && isatty(STDIN_FILENO) != 0) throw UsageError("fit needs a PATH, or a table from a pipe");
  if (asked.value("output").ends_with(".svg")) throw UsageError("`datafs plot` with the same --model draws the fit");
  Call call;
  call.place = asked.place;
  call.operands = asked.operands.empty() ? std::vector<std::string>{"-"} : asked.operands;
  call.options = asked.options;
  return print_made(call, [&](const Query& query) { return query_fit(call.files(), query, call.parsed().fit); });
}

}  // namespace datafs::shell
