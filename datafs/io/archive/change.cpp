#include "datafs/io/archive/change.hpp"

#include <algorithm>
#include <unordered_map>

#include "datafs/base/text.hpp"
#include "datafs/io/archive/save.hpp"
#include "datafs/io/journal/run.hpp"
#include "datafs/io/npy/layout.hpp"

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
         "the bytes before its first member would not stay; `datafs cp` it to a new .zip, and change that");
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
         "another program wrote it, and its member '{}' would not stay byte for byte; `datafs cp` it to a new .zip, "
         "and change that",
         name);
  }
}

bool is_compressed(const ZipArchive& zip) { return std::ranges::any_of(zip.members, &ZipMember::compressed); }

std::optional<ArchivePath> find_archive(const fs::path& path, bool or_top) {
  SplitPath split = split_path(path);
  if (split.is_folder && !split.inner.empty()) {
    split.on_disk = split.on_disk == "." ? fs::path(split.inner.front()) : split.on_disk / split.inner.front();
    split.inner.erase(split.inner.begin());
  } else if (split.is_folder) {
    return std::nullopt;
  }
  if (!is_zip_name(split.on_disk.string()) || (split.inner.empty() && !or_top)) return std::nullopt;
  ArchivePath found{split.on_disk, {}};
  for (const std::string& name : split.inner) found.inner /= name;
  return found;
}

Path node_path(const Dir& top, const Path& inner) {
  Path path;
  for (const std::string& name : inner.names()) {
    const std::string_view stem = stem_of(name);
    path /= !top.exists(path / name) && !stem.empty() && top.exists(path / stem) ? stem : name;
  }
  return path;
}

void change_archive(const fs::path& archive, const ChangeOptions& options,
                    const std::function<void(const Dir&)>& change) {
  doing("change", archive.string(), [&] {
    const WriteLock lock(archive);
    Store store;
    bool compressed = false;
    if (std::error_code ignored; !options.create || fs::exists(lock.target(), ignored)) {
      const Import import(options.load);
      Run run(archive, import);
      run.require_whole();
      check_members_survive(run.zip(), import);
      compressed = is_compressed(run.zip());
      store = Store(run.tree());
    }
    change(store);
    save_locked(store.pin(), find_format(".zip"), lock, {.compress = options.compress.value_or(compressed)});
  });
}

}  // namespace datafs::detail
