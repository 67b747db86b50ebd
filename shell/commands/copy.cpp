// cp, merge and diff.
#include "datafs/io/archive/change.hpp"
#include "datafs/io/archive/formats.hpp"
#include "datafs/io/zip/zip.hpp"
#include "datafs/table/compare.hpp"
#include "datafs/table/detail/columns.hpp"
#include "shell/commands/commands.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {
namespace {

std::vector<std::string> source_paths(const Call& call) {
  return call.paths(std::span(call.operands).first(call.operands.size() - 1));
}

std::vector<Pinned> open_all(const Call& call, const std::vector<std::string>& paths, bool tables) {
  std::vector<Pinned> nodes;
  nodes.reserve(paths.size());
  for (const std::string& path : paths) {
    show_progress(nodes.size(), paths.size());
    nodes.push_back(call.resolver().open(path, tables));
  }
  return nodes;
}

int copy_to_last_operand(const Call& call, std::vector<Pinned> sources) {
  detail::copy_nodes({std::move(sources),
                      call.path(call.operands.back()),
                      call.has("force"),
                      {.compress = call.has("compress"), .guard_formulas = !call.has("no-guard")},
                      call.load_options()});
  return done;
}

// Whether the destination holds one table, or one array, and so no plain file.
bool writes_table(const Call& call) {
  const detail::Format* format = detail::find_format(call.operands.back());
  return format != nullptr &&
         (format->extension == ".npy" || format->extension == ".csv" || format->extension == ".tsv");
}

// Whether a source keeps its extension, and no option says that it is a table.
bool stays_a_file(const Call& call, const detail::Format& format, std::size_t sources) {
  if (call.has("separator") || call.has("header") || call.has("text") || call.has("skip")) return false;
  const std::string destination = call.path(call.operands.back());
  if (const detail::Format* wanted = detail::find_format(destination))
    return wanted == &format || (sources > 1 && detail::is_zip_name(destination));
  if (sources > 1 || destination.ends_with('/')) return true;
  try {
    return detail::Resolver(call.load_options()).open(destination).is_directory();
  } catch (const Error&) {
    return false;  // it is the copy's new name
  }
}

}  // namespace

int run_cp(const Call& call) {
  const std::vector<std::string> paths = source_paths(call);
  std::vector<Pinned> sources = open_all(call, paths, writes_table(call));
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const detail::Format* format = detail::find_format(paths[i]);
    if (format != nullptr && format->only_by_name && stays_a_file(call, *format, paths.size()))
      sources[i] = call.resolver().open_keeping_prose(paths[i]);
  }
  return copy_to_last_operand(call, std::move(sources));
}

int run_merge(const Call& call) {
  const std::vector<std::string> paths = source_paths(call);
  std::vector<Pinned> runs = open_all(call, paths, true);
  const detail::Format* format = detail::find_format(call.operands.back());
  Pinned merged;
  if (format != nullptr && format->text) {
    std::vector<Table> tables;
    tables.reserve(runs.size());
    for (Pinned& run : runs) {
      const Table& added = tables.emplace_back(table(std::move(run)));
      for (std::size_t c = 0; c < added.columns(); ++c) detail::check_not_hollow(added.source(c));
    }
    merged = stack(tables, paths).to_directory();
  } else {
    merged = merge(std::move(runs), paths);
  }
  merged.name = "merged";
  return copy_to_last_operand(call, {std::move(merged)});
}

int run_diff(const Call& call) {
  const DiffOptions options{call.number("atol", 0), call.number("rtol", 0), call.has("values")};
  std::vector<Pinned> nodes = open_all(call, {call.path(call.operands[0]), call.path(call.operands[1])}, true);
  const std::vector<Difference> differences = diff(std::move(nodes[0]), std::move(nodes[1]), options);
  for (const Difference& difference : differences) print(fmt::format("{}: {}\n", difference.path, difference.what));
  return differences.empty() ? done : failed;
}

}  // namespace datafs::shell
