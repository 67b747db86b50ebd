#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "datafs/base/text.hpp"
#include "datafs/io/archive/change.hpp"
#include "datafs/io/archive/save.hpp"
#include "datafs/io/json/sidecar.hpp"
#include "datafs/io/npy/layout.hpp"
#include "datafs/store/detail/name.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs::detail {
namespace {

[[noreturn]] void fail_exists(const std::string& path) {
  fail(std::errc::file_exists, "'{}' exists; -f replaces it", path);
}

Pinned gathered(std::vector<Pinned> sources) {
  Pinned dir;
  dir.children = std::move(sources);
  static_cast<void>(Store(dir));  // which refuses names that clash
  return dir;
}

void copy_into_archive(CopyRequest& request, const ArchivePath& target) {
  const ChangeOptions options{request.load, true, request.save.compress ? std::optional(true) : std::nullopt};
  change_archive(target.archive, options, [&](const Dir& top) {
    Path path = node_path(top, target.inner);
    const bool into =
        request.destination.ends_with('/') || request.sources.size() > 1 || top.is_directory(target.inner);
    Pinned content = into ? gathered(std::move(request.sources)) : std::move(request.sources.front());
    if (!into && content.kind != Kind::file && !stem_of(path.filename()).empty())
      path = path.parent_path() / stem_of(path.filename());
    try {
      top.put(path, std::move(content), request.force ? CopyOptions::overwrite_existing : CopyOptions::none);
    } catch (const Error& error) {
      if (error.code() != std::errc::file_exists) throw;
      fail(std::errc::file_exists, "{}; -f replaces it", error.reason());
    }
  });
}

// Moves what was written into a staging folder to its place in a folder that has other things in it.
class FolderMerge {
 public:
  explicit FolderMerge(bool force) : force_(force) {}

  void plan(const Pinned& dir, const fs::path& staged, const fs::path& target) {
    for (const Pinned& child : dir.children) {
      const std::string name = layout_name(child.name, child.kind);
      std::error_code ignored;
      const fs::file_status there = fs::symlink_status(target / name, ignored);
      if (fs::exists(there) && fs::is_directory(there) != child.is_directory()) {
        fail(std::errc::file_exists, "'{}' exists, and is {}a folder", (target / name).string(),
             child.is_directory() ? "not " : "");
      }
      if (fs::is_directory(there)) {
        plan(child, staged / name, target / name);
        continue;
      }
      if (fs::exists(there) && !force_) fail_exists(target / name);
      moves_.emplace_back(staged / name, target / name);
    }
    plan_sidecar(dir, staged / sidecar_name, target / sidecar_name);
  }

  void apply() const {
    for (const auto& [from, to] : moves_) disk().rename(from, to);
  }

 private:
  // A folder gets a sidecar only if it has one already, or something would be lost without.
  void plan_sidecar(const Pinned& dir, const fs::path& staged, const fs::path& target) {
    Sidecar merged;
    if (std::error_code ignored; fs::exists(target, ignored)) {
      merged = parse_sidecar(disk_file(target, Import({}))->open().all().view());
    } else if (dir.meta().empty() && std::ranges::none_of(dir.children, needs_sidecar)) {
      return;
    }
    Sidecar added = sidecar_of(dir);
    if (added.meta) merged.meta = added.meta;
    for (SidecarEntry& entry : added.entries) {
      const auto known = std::ranges::find(merged.entries, entry.name, &SidecarEntry::name);
      (known != merged.entries.end() ? *known : merged.entries.emplace_back()) = std::move(entry);
    }
    disk().remove(staged);
    disk().write(disk().create(staged), 0, write_sidecar(merged));
    moves_.emplace_back(staged, target);
  }

  static bool needs_sidecar(const Pinned& child) {
    if (child.is_directory()) return false;
    return !child.meta().empty() || !gaps_of(child).empty() ||
           (child.kind == Kind::file && find_format(child.name) != nullptr);
  }

  bool force_;
  std::vector<std::pair<fs::path, fs::path>> moves_;
};

void copy_into_folder(Pinned dir, const fs::path& folder, bool force) {
  dir.expand();
  std::string staging = (writable_path(folder) / ".datafs-XXXXXX").string();
  if (mkdtemp(staging.data()) == nullptr) fail_errno();
  const auto clean_up = [](const std::string* path) {
    std::error_code ignored;
    fs::remove_all(*path, ignored);
  };
  const std::unique_ptr<const std::string, decltype(clean_up)> cleaner(&staging);
  write_folder(dir, staging);
  FolderMerge merge(force);
  merge.plan(dir, staging, folder);
  merge.apply();
}

void copy_to_disk(CopyRequest& request) {
  const fs::path target = request.destination;
  std::error_code ignored;
  if (fs::is_directory(target, ignored))
    return copy_into_folder(gathered(std::move(request.sources)), target, request.force);
  if (const SplitPath split = split_path(target);
      !split.is_folder && (!split.inner.empty() || request.destination.ends_with('/'))) {
    fail(std::errc::not_a_directory, "'{}' is neither a folder nor a zip, so nothing can be put in it",
         split.on_disk.string());
  }
  const bool into = request.destination.ends_with('/') || request.sources.size() > 1;
  Pinned content = into ? gathered(std::move(request.sources)) : std::move(request.sources.front());
  const Format* named = find_format(target.filename().string());
  const bool as_it_is = content.kind == Kind::file && (named == nullptr || named == find_format(content.name));
  const Format* format = as_it_is ? nullptr : format_to_write(target);
  const WriteLock lock(target);
  if (fs::exists(lock.target(), ignored) && !request.force) fail_exists(target);
  if (as_it_is) {
    Replacement file(lock.target());
    layout_content(content)->write_to(file.sink());
    return file.publish();
  }
  save_locked(std::move(content), format, lock, request.save);
}

}  // namespace

void copy_nodes(CopyRequest request) {
  doing("copy to", request.destination, [&] {
    const auto archive = find_archive(request.destination, request.destination.ends_with('/'));
    archive ? copy_into_archive(request, *archive) : copy_to_disk(request);
  });
}

}  // namespace datafs::detail
