#include "datafs/io/archive.hpp"

#include <algorithm>
#include <unordered_map>

#include "datafs/base/text.hpp"
#include "datafs/io/archive/save.hpp"
#include "datafs/io/disk/cancellable.hpp"
#include "datafs/io/journal/run.hpp"
#include "datafs/io/npy/layout.hpp"
#include "datafs/io/ranks/job_folder.hpp"
#include "datafs/store/detail/name.hpp"

namespace datafs {

using namespace detail;

std::optional<ArchivePath> find_archive(const fs::path& path) {
  SplitPath split = split_path(path);
  while (split.is_folder && !split.inner.empty()) {
    split.on_disk = split.on_disk == "." ? fs::path(split.inner.front()) : split.on_disk / split.inner.front();
    split.is_folder = !is_zip_name(split.inner.front());
    split.inner.erase(split.inner.begin());
  }
  if (split.is_folder || !is_zip_name(split.on_disk.string())) return std::nullopt;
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
    const NewFolders folders(archive);
    const WriteLock lock(archive);
    Instants<Pinned> instants;
    Outcome outcome;
    bool compressed = false;
    if (std::error_code ignored; !options.create || fs::exists(lock.target(), ignored)) {
      check_writable(lock.target());
      Run run = Run::for_writer(archive, options.load);
      run.require_whole();
      check_members_survive(run.zip(), Import(options.load));
      compressed = run.zip().is_compressed();
      instants = run.instants();
      outcome = run.outcome();
    }
    if (change && !instants.checkpoints.empty()) {
      Import(options.load)
          .warn(fmt::format("'{}' keeps its checkpoint, so a job that goes back to that will not see this change",
                            archive.string()));
    }
    if (change) {
      const Store store(instants.present);
      change(store);
      instants.present = store.pin();
      instants.last_whole.reset();  // to which a resume would go back, and so undo the change
    }
    Replacement file(lock.target());
    write_closed_run(file, std::move(instants), outcome, options.compress.value_or(compressed));
    publish_run(file);
  });
}

void fold_journal(const fs::path& archive, const LoadOptions& options) {
  if (!is_job_folder(archive)) return change_archive(archive, {options}, nullptr);
  for (const fs::path& file : doing("change", archive.string(), [&] { return rank_files_of(archive); })) {
    if (has_journal(file)) change_archive(file, {options}, nullptr);
  }
}

bool has_journal(const fs::path& archive) try {
  if (!is_job_folder(archive)) return is_unfinished(archive);
  const std::vector<fs::path> files = rank_files_of(archive);
  return files.empty() || std::ranges::any_of(files, is_unfinished);
} catch (const Error&) {
  return false;
}

bool is_compressed(const fs::path& archive) {
  const Import import({.map = false});
  return doing("read", archive.string(),
               [&] { return open_zip(Run::snapshot_in(disk_file(archive, import), import), import).is_compressed(); });
}

}  // namespace datafs
