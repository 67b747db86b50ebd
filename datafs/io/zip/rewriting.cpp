// Whether an archive can be loaded and saved again without loss.
#include <algorithm>
#include <unordered_map>

#include "datafs/io/npy/layout.hpp"
#include "datafs/io/zip/zip.hpp"
#include "datafs/store/detail/name.hpp"
#include "datafs/table/detail/runs.hpp"

namespace datafs::detail {
namespace {

bool has_same_bytes(const File& file, const Pinned& node) try {
  std::string scratch;
  const ContentPtr content = layout_content(node);
  return content->size() == file.size() && content->read(0, content->size(), scratch) == file.open().all().view();
} catch (const Error& error) {
  if (error.code() != Errc::unsupported) throw;
  return false;
}

}  // namespace

void check_members_survive(const ZipArchive& zip, const Import& import) {
  if (zip.has_prefix)
    fail(Errc::unsupported,
         "the bytes before its first member would not stay; datafs::copy_files it to a new .zip, and change that");
  Pinned loaded = import_folder(zip.root, import);
  loaded.expand();
  std::unordered_map<std::string, const Pinned*> layout;
  for (LayoutFile& file : layout_files(loaded)) layout.emplace(std::move(file.path), file.node);
  const bool ours = !zip.members.empty() && zip.members.front().name == sidecar_name;
  for (const auto& [name, file, crc, compressed] : zip.members) {
    if (name.ends_with('/')) continue;
    const auto found = layout.extract(name);
    if (found && (found.mapped()->is_directory() || (ours && file->written_with(*zip.members.front().file)) ||
                  has_same_bytes(*file, *found.mapped())))
      continue;
    fail(Errc::unsupported,
         "another program wrote it, and its member '{}' would not stay byte for byte; datafs::copy_files it to a new "
         ".zip, "
         "and change that",
         name);
  }
}

// A long column `source` is deflated in any archive.
bool ZipArchive::is_compressed() const {
  return std::ranges::any_of(members, [](const ZipMember& member) {
    return member.compressed && !is_source_name(stem_of(Path(member.name).filename()));
  });
}

}  // namespace datafs::detail
