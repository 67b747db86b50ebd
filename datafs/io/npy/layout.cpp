#include "datafs/io/npy/layout.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "datafs/base/text.hpp"
#include "datafs/io/npy/npy.hpp"
#include "datafs/store/detail/name.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs::detail {
namespace {

void add_files(const Pinned& dir, const std::string& prefix, std::vector<LayoutFile>& files) {
  files.push_back({prefix + std::string(sidecar_name), &dir});
  // A tree from a caller or an importer has passed none of a store's checks, and might not open again.
  check_names(dir);
  for (const Pinned& child : dir.children) {
    if (child.shared_meta) check_meta(child.meta());
    if (child.is_directory()) {
      add_files(child, prefix + child.name + '/', files);
    } else {
      files.push_back({prefix + layout_name(child.name, child.kind), &child});
    }
  }
}

}  // namespace

std::string layout_name(std::string_view name, Kind kind) {
  return std::string(name).append(kind == Kind::value ? npy_suffix : "");
}

ContentPtr layout_content(const Pinned& node) {
  if (node.kind == Kind::value) return npy_content(node);
  return content_of({node.is_directory() ? Bytes::adopt(write_sidecar(sidecar_of(node))) : node.elements().bytes()});
}

std::uint64_t layout_size(const Pinned& node) {
  if (node.kind == Kind::value) return npy_size(node);
  return node.is_directory() ? write_sidecar(sidecar_of(node)).size() : node.outline().rows();
}

std::vector<LayoutFile> layout_files(const Pinned& dir) {
  std::vector<LayoutFile> files;
  check_meta(dir.meta());
  add_files(dir, "", files);
  return files;
}

void write_folder(const Pinned& dir, const fs::path& folder) {
  for (const LayoutFile& file : layout_files(dir)) {
    const fs::path path = folder / file.path;
    if (file.node->is_directory() && file.node != &dir && mkdir(path.parent_path().c_str(), 0777) != 0) fail_errno();
    FileSink sink(disk().create(path), false);
    layout_content(*file.node)->write_to(sink);
    sink.flush();
  }
  // One sync of the file system costs less than one for each file.
  if (syncfs(Fd(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)).get()) != 0 && errno != ENOSYS) fail_errno();
}

}  // namespace datafs::detail
