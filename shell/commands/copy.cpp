// cp, merge and diff.
#include "datafs/io/archive.hpp"
#include "datafs/io/fields.hpp"
#include "datafs/table/compare.hpp"
#include "shell/commands/commands.hpp"
#include "shell/queries.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {
namespace {

std::vector<std::string> source_paths(const Call& call) {
  return call.paths(std::span(call.operands).first(call.operands.size() - 1));
}

// Each source's table under its own name, or all of them stacked if the destination is one file.
void copy_chosen(const Call& call, const std::string& destination) {
  Query query = query_of_operands(call, std::span(call.operands).first(call.operands.size() - 1));
  const std::vector<std::string> paths = query.paths;
  if (paths.size() > 1 && find_format(destination) != nullptr && find_format(destination)->text)
    return copy_table(call, query_table(call.files(), query), "merged", destination);
  query.with_source = false;
  if (holds_fields(destination)) {
    if (paths.size() != 1) throw UsageError("--columns and --where choose fields from one directory");
    Files fields;
    fields.start_in_tree(open_fields(call.files(), paths.front()));
    query.paths = {"."};
    return copy_nodes({query_table(fields, query).loaded_for_slices().to_directory()}, destination,
                      copy_options_of(call));
  }
  std::vector<Pinned> nodes;
  for (const std::string& path : paths) {
    query.paths = {path};
    nodes.push_back(query_table(call.files(), query).loaded_for_slices().to_directory());
    nodes.back().name = call.files().open(path, OpenAs::data).name;
  }
  copy_nodes(std::move(nodes), destination, copy_options_of(call));
}

}  // namespace

int run_cp(const Call& call) {
  const std::string destination = call.path(call.operands.back());
  if (call.has("columns") || call.has("where")) {
    check_is_not_read(source_paths(call), destination);
    copy_chosen(call, destination);
  } else {
    copy_files(source_paths(call), destination, copy_options_of(call));
  }
  return done;
}

int run_merge(const Call& call) {
  merge_files(source_paths(call), call.path(call.operands.back()), copy_options_of(call));
  return done;
}

int run_diff(const Call& call) {
  const DiffOptions options{call.number("atol", 0), call.number("rtol", 0), call.has("values")};
  Pinned first = call.files().open(call.path(call.operands[0]), OpenAs::data);
  Pinned second = call.files().open(call.path(call.operands[1]), OpenAs::data);
  const std::vector<Difference> differences = diff(std::move(first), std::move(second), options);
  for (const Difference& difference : differences) print(fmt::format("{}: {}\n", difference.path, difference.what));
  return differences.empty() ? done : failed;
}

}  // namespace datafs::shell
