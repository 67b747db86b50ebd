#include "datafs/io/archive/above.hpp"

#include "datafs/io/archive/resolve.hpp"
#include "datafs/io/fields.hpp"
#include "datafs/io/vtk/fields.hpp"
#include "datafs/store/detail/name.hpp"
#include "datafs/store/limits.hpp"

namespace datafs {

using namespace detail;

namespace {

bool lies_in_a_directory(const SplitPath& split) {
  if (!split.inner.empty()) return true;
  if (!split.is_folder && !split.on_disk.native().ends_with(npy_suffix)) return false;
  const fs::path folder = split.is_folder ? split.on_disk / ".." : split.on_disk.parent_path();
  std::error_code ignored;
  return fs::exists(folder / sidecar_name, ignored);
}

}  // namespace

std::vector<Pinned> detail::directories_above(Files& files, std::string path) {
  std::vector<Pinned> above;
  while (above.size() < limits::depth && lies_in_a_directory(files.split(path))) {
    path += "/..";
    std::optional<Pinned> dir = files.find(path);
    if (!dir) break;
    dir->expand(1);
    above.push_back(std::move(*dir));
  }
  return above;
}

Pinned open_fields(Files& files, const std::string& path) {
  Pinned node = files.open(path, OpenAs::data);
  return doing("open", path, [&] { return with_surroundings(std::move(node), directories_above(files, path)); });
}

}  // namespace datafs
