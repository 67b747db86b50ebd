#include "datafs/io/archive.hpp"

#include <algorithm>
#include <unordered_map>

#include "datafs/base/text.hpp"
#include "datafs/io/archive/save.hpp"
#include "datafs/io/disk/cancellable.hpp"
#include "datafs/io/journal/checkpoint.hpp"
#include "datafs/io/journal/run.hpp"
#include "datafs/io/npy/layout.hpp"
#include "datafs/store/detail/name.hpp"

namespace datafs {

using namespace detail;

std::optional<ArchivePath> find_archive(const fs::path& path) {
  SplitPath split = split_path(path);
  if (split.is_folder && !split.inner.empty()) {
    split.on_disk = split.on_disk == "." ? fs::path(split.inner.front()) : split.on_disk / split.inner.front();
    split.inner.erase(split.inner.begin());
  } else if (split.is_folder) {
    return std::nullopt;
  }
  if (!is_zip_name(split.on_disk.string())) return std::nullopt;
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
    const Cancellable cancellable;
    const WriteLock lock(archive);
    Store store;
    std::optional<Pinned> checkpoint;
    bool compressed = false;
    if (std::error_code ignored; !options.create || fs::exists(lock.target(), ignored)) {
      Import import(options.load);
      import.holds_lock = true;
      Run run(archive, import);
      run.require_whole();
      check_members_survive(run.zip(), import);
      compressed = run.zip().is_compressed();
      store = Store(run.tree());
      checkpoint = run.checkpoint();
    }
    if (checkpoint && change) {
      Import(options.load)
          .warn(fmt::format("'{}' keeps its checkpoint, so a job that goes back to that will not see this change",
                            archive.string()));
    }
    if (change) change(store);
    Pinned snapshot = store.pin();
    if (checkpoint) add_checkpoint(snapshot, std::move(checkpoint));
    save_locked(std::move(snapshot), find_format(".zip"), lock, {.compress = options.compress.value_or(compressed)});
  });
}

void fold_journal(const fs::path& archive, const LoadOptions& options) { change_archive(archive, {options}, nullptr); }

bool has_journal(const fs::path& archive) {
  std::error_code ignored;
  return fs::exists(journal_path(archive), ignored);
}

bool is_compressed(const fs::path& archive) {
  const Import import({.map = false});
  return doing("read", archive.string(), [&] { return open_zip(disk_file(archive, import), import).is_compressed(); });
}

}  // namespace datafs
