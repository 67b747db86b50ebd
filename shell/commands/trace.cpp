#include "shell/trace/trace.hpp"

#include "datafs/io/archive.hpp"
#include "datafs/io/format.hpp"
#include "shell/commands/commands.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {
namespace {

// With the tensors of one trace directly in it, or of several each under its file's name.
Pinned tensors_of(std::vector<Pinned> trees) {
  if (trees.size() == 1) return std::move(trees.front());
  std::erase_if(trees, [](const Pinned& tree) { return tree.children.empty(); });
  return directory_of(std::move(trees));
}

}  // namespace

int run_trace(const Call& call) {
  LoadOptions options = call.load_options();
  options.map = false;  // the server may still be writing
  Files files(options);
  const std::vector<std::string> paths = call.paths();
  const Format* format = find_format(call.value("output"));
  const bool keep_tensors =
      call.has("output") && (format == nullptr || format->extension == ".zip" || format->extension == ".npz");
  std::vector<Table> tables;
  std::vector<Pinned> tensors;
  int status = done;
  for (const std::string& path : paths) {
    const Trace trace = doing("read", path, [&] {
      return read_trace(files.open_file(path), {keep_tensors, call.has("with-wait")});
    });
    print(fmt::format("File: {}\n", path));
    for (std::size_t i = 0; i < trace.requests.size() && call.has("timeline"); ++i)
      print(timeline_text(trace.requests[i]));
    print(summary_text(trace) + data_flow_text(trace));
    for (const std::string& fault : trace.faults) report(fmt::format("{}: {}, so that span is left out", path, fault));
    if (!trace.faults.empty()) status = failed;
    if (!call.has("output")) continue;
    tables.push_back(request_table(trace));
    tensors.emplace_back(tensor_tree(trace)).name = Path(path).filename();
  }
  if (!call.has("output")) return status;
  Pinned kept = (paths.size() == 1 ? tables.front() : stack(tables, paths)).to_directory();
  kept.name = "requests";
  if (keep_tensors) {
    kept = {.name = "trace", .children = {std::move(kept), tensors_of(std::move(tensors))}};
    kept.children.back().name = "tensors";
  }
  copy_nodes({std::move(kept)}, call.path(call.value("output")), {.overwrite = call.has("force"), .load = options});
  return status;
}

}  // namespace datafs::shell
