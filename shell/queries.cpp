#include "shell/queries.hpp"

#include "datafs/io/fields.hpp"
#include "datafs/table/expression.hpp"

namespace datafs::shell {
namespace {

std::optional<Markup> markup_of_file(const std::string& path) {
  if (path.ends_with(".md")) return Markup::markdown;
  return path.ends_with(".tex") ? std::optional(Markup::latex) : std::nullopt;
}

TypesetOptions typeset_options_of(const Call& call, Markup markup) {
  TypesetOptions options{.markup = markup, .full = call.has("full")};
  if (call.has("notation"))
    options.notation = static_cast<Notation>(call.choice("notation", {"parentheses", "plus-minus"}));
  return options;
}

}  // namespace

// The browser's requests come here, and must not be able to name another file.
Query query_of(const Call& call, std::vector<std::string> paths) {
  Query query = call.parsed().query;
  query.paths = std::move(paths);
  query.with.clear();
  query.join = {};
  return query;
}

Query query_of(const Call& call) { return query_of_operands(call, call.operands); }

Query query_of_operands(const Call& call, std::span<const std::string> operands) {
  Query query = call.parsed().query;
  for (const std::string& operand : operands) {
    std::ranges::move(call.paths({&operand, 1}), std::back_inserter(query.paths));
    query.globs.resize(query.paths.size(), operand);
  }
  // The columns should not depend on how many paths a glob happens to match.
  query.with_source = query.paths != std::vector{call.path(operands.front())};
  query.progress = show_progress;
  query.remark = report;
  for (std::string& glob : query.only) glob = call.path(glob);
  if (call.has("join")) query.join.path = call.path(query.join.path);
  return query;
}

StatsQuery stats_query_of(const Call& call) { return call.parsed().stats; }

std::optional<TableFormat> format_of(const Call& call) {
  constexpr std::array styles = {TextStyle::tsv, TextStyle::csv, TextStyle::json, TextStyle::emer};
  const std::size_t chosen = call.choice("format", {"tsv", "csv", "json", "emer", "markdown", "latex"});
  if (chosen >= styles.size()) return typeset_options_of(call, static_cast<Markup>(chosen - styles.size()));
  if (call.has("notation") && !is_typeset_file(call.value("output")))
    throw UsageError("--notation needs --format markdown or latex");
  if (!call.has("format")) return std::nullopt;
  return TextFormat{styles.at(chosen), !call.has("no-guard")};
}

bool is_typeset_file(const std::string& path) { return markup_of_file(path).has_value(); }

CopyFilesOptions copy_options_of(const Call& call) {
  return {.overwrite = call.has("force"),
          .save = {.compress = call.has("compress"), .guard_formulas = !call.has("no-guard")},
          .load = call.load_options(),
          .progress = show_progress};
}

void check_is_not_read(const std::vector<std::string>& paths, const std::string& destination) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(destination, ignored)) return;
  for (const std::string& path : paths) {
    if (std::filesystem::equivalent(split_path(path).on_disk, destination, ignored))
      throw UsageError(fmt::format("'{}' is being read, and the result would replace all that it holds", destination));
  }
}

void copy_table(const Call& call, const Table& table, const std::string& name, const std::string& destination) {
  if (holds_fields(destination))
    throw UsageError(fmt::format("a table has no grid for '{}'; `datafs cp` writes fields", destination));
  if (const std::optional<Markup> markup = markup_of_file(destination)) {
    const std::string text = typeset(table, typeset_options_of(call, *markup));
    const Pinned file{.name = Path(destination).filename(),
                      .kind = Kind::file,
                      .array = std::vector<std::uint8_t>(text.begin(), text.end())};
    return copy_nodes({file}, destination, copy_options_of(call));
  }
  Pinned node = table.to_directory();
  node.name = name;
  copy_nodes({std::move(node)}, destination, copy_options_of(call));
}

void print_made(const Call& call, const std::vector<std::string>& read, const std::function<Table()>& make) {
  const auto format = format_of(call);
  if (!call.has("output")) return print_table(make(), format, call.has("full"));
  const std::string output = call.path(call.value("output"));
  const std::string extension =
      std::map<std::string, std::string>{{"markdown", "md"}, {"latex", "tex"}}[call.value("format")];
  if (format && !output.ends_with('.' + (extension.empty() ? call.value("format") : extension)))
    throw UsageError("--output goes by its file's extension, so it takes no other --format");
  if (find_format(output) == nullptr && !find_archive(output) && !is_typeset_file(output))
    throw UsageError(
        fmt::format("--output takes a data file, such as a .csv, .tsv or .zip, or a .md or .tex, not '{}'", output));
  check_is_not_read(read, output);
  copy_table(call, make(), "table", output);
}

int print_made(const Call& call, const std::function<Table(const Query&)>& make) {
  const Query query = query_of(call);
  print_made(call, query.paths, [&] { return make(query); });
  return done;
}

Table runs_view(const Table& runs, const Query& query) {
  Table table = query.where.empty() ? runs : where(runs, query.where);
  if (!query.sort.empty()) table = table.sort(query.sort);
  return query.columns.empty() ? table : table.select(query.columns);
}

}  // namespace datafs::shell
