#include "shell/trace/trace.hpp"

#include "datafs/io/archive/change.hpp"
#include "datafs/io/archive/formats.hpp"
#include "datafs/io/zip/zip.hpp"
#include "datafs/table/detail/names.hpp"
#include "shell/commands/commands.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {
namespace {

detail::FilePtr file_at(const Call& call, const std::string& path, const detail::Import& import) {
  const detail::SplitPath split = detail::split_path(path);
  if (split.inner.empty() && !split.is_folder) return detail::disk_file(path, import);
  const Pinned node = call.resolver().open(path);
  if (node.kind != Kind::file)
    detail::fail(std::errc::invalid_argument, "it is a {}, not a file of JSON", to_string(node.kind));
  return detail::memory_file(path, node.elements().bytes());
}

}  // namespace

int run_trace(const Call& call) {
  LoadOptions options = call.load_options();
  options.map = false;  // the server may still be writing
  const detail::Import import(options);
  const std::vector<std::string> paths = call.paths();
  const detail::Format* format = detail::find_format(call.value("output"));
  const bool keep_tensors = call.has("output") && (format == nullptr || detail::is_zip_name(format->extension));
  std::vector<Table> tables;
  Pinned tensors{.name = "tensors"};
  detail::NameSet names;
  int status = done;
  for (const std::string& path : paths) {
    const detail::Trace trace = detail::doing("read", path, [&] {
      return read_trace(*file_at(call, path, import), {keep_tensors, call.has("with-wait")}, import);
    });
    print(fmt::format("File: {}\n", path));
    for (std::size_t i = 0; i < trace.requests.size() && call.has("timeline"); ++i)
      print(timeline_text(trace.requests[i]));
    print(summary_text(trace) + data_flow_text(trace));
    for (const std::string& fault : trace.faults) report(fmt::format("{}: {}, so that span is left out", path, fault));
    if (!trace.faults.empty()) status = failed;
    if (!call.has("output")) continue;
    tables.push_back(request_table(trace));
    Pinned tree = tensor_tree(trace);
    tree.name = Path(path).filename();
    if (paths.size() == 1) {
      tensors.children = std::move(tree.children);
    } else if (!tree.children.empty()) {
      names.add(tensors, std::move(tree));
    }
  }
  if (!call.has("output")) return status;
  Pinned kept = (paths.size() == 1 ? tables.front() : stack(tables, paths)).to_directory();
  kept.name = "requests";
  if (keep_tensors) kept = {.name = "trace", .children = {std::move(kept), std::move(tensors)}};
  detail::copy_nodes({{std::move(kept)}, call.path(call.value("output")), call.has("force"), {}, options});
  return status;
}

}  // namespace datafs::shell
