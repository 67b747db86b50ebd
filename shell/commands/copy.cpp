// cp, merge and diff.
#include "datafs/io/archive.hpp"
#include "datafs/table/compare.hpp"
#include "shell/commands/commands.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {
namespace {

std::vector<std::string> source_paths(const Call& call) {
  return call.paths(std::span(call.operands).first(call.operands.size() - 1));
}

CopyFilesOptions copy_options(const Call& call) {
  return {.overwrite = call.has("force"),
          .save = {.compress = call.has("compress"), .guard_formulas = !call.has("no-guard")},
          .load = call.load_options(),
          .progress = show_progress};
}

}  // namespace

int run_cp(const Call& call) {
  copy_files(source_paths(call), call.path(call.operands.back()), copy_options(call));
  return done;
}

int run_merge(const Call& call) {
  merge_files(source_paths(call), call.path(call.operands.back()), copy_options(call));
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
