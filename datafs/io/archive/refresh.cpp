// `Resolver`: noticing that a file or folder has changed.
#include <sys/stat.h>

#include "datafs/base/hash.hpp"
#include "datafs/io/archive/resolve.hpp"
#include "datafs/io/archive/shared_run.hpp"

namespace datafs::detail {
namespace {

// Of all that a folder holds. Of a very large one, it changes every few seconds instead.
FileStamp folder_stamp(const fs::path& folder) {
  constexpr std::size_t most_entries = 20000;
  std::size_t entries = 0;
  std::uint64_t hash = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator it(folder, fs::directory_options::skip_permission_denied, error), end;
       !error && it != end; it.increment(error)) {
    if (++entries > most_entries)
      return {0, 0, std::chrono::floor<std::chrono::duration<int, std::deca>>(Time::clock::now())};
    struct stat status {};
    if (stat(it->path().c_str(), &status) != 0) continue;
    hash = mix(mix(hash, fs::hash_value(it->path())), static_cast<std::uint64_t>(status.st_size));
    hash = mix(hash, static_cast<std::uint64_t>(time_of(status).time_since_epoch().count()));
  }
  return {hash, static_cast<off_t>(entries), {}};
}

}  // namespace

// An open run reads only what is new, but holds descriptors. So a few are kept open, for as long as they are asked for.
bool Resolver::may_hold_open(const fs::path& zip) {
  constexpr std::size_t most_open = 64;
  constexpr std::chrono::seconds idle(30);
  const auto now = std::chrono::steady_clock::now();
  for (auto held = held_open_.begin(); held != held_open_.end() && held_open_.size() == most_open;) {
    Followed& other = followed_.at(*held);
    if (now - other.last_asked < idle) {
      ++held;
    } else {
      other = {};
      held = held_open_.erase(held);
    }
  }
  if (held_open_.size() < most_open) held_open_.insert(zip);
  return held_open_.contains(zip);
}

bool Resolver::has_changed(Followed& followed, const SplitPath& split, std::chrono::seconds patience) {
  followed.last_asked = std::chrono::steady_clock::now();
  const bool is_zip = !split.is_folder && (followed.run || is_run_file(split.on_disk));
  if (is_zip && (followed.run || (followed.version == 0 && may_hold_open(split.on_disk)))) {
    if (followed.run) {
      const std::uint64_t version = followed.run->refresh();
      if (std::exchange(followed.run_version, version) == version) return false;
    } else {
      Import import = import_;
      import.reads_rows = import.options->map != true;
      followed.run = std::make_shared<SharedRun>(Run(disk_file(split.on_disk, import), import));
    }
    if (const std::optional<std::string> problem = followed.run->problem()) import_.warn(*problem);
    return true;
  }
  if (is_zip) {
    const FileStamp zip = stamp_of(split.on_disk);
    const FileStamp journal = stamp_if_there(version3::journal_path(split.on_disk));
    const bool changed = zip != followed.stamp || journal != followed.journal_stamp;
    followed.stamp = zip;
    followed.journal_stamp = journal;
    return changed;
  }
  const FileStamp stamp = split.is_folder ? folder_stamp(split.on_disk) : stamp_of(split.on_disk);
  const bool growing = std::chrono::abs(Time::clock::now() - std::get<Time>(stamp)) < patience;
  const bool changed = followed.version == 0 || stamp != followed.stamp || growing != followed.growing;
  followed.stamp = stamp;
  followed.growing = growing;
  return changed;
}

std::uint64_t Resolver::refresh(const fs::path& path, std::chrono::seconds patience) {
  constexpr std::size_t most_followed = 100000;
  return doing("follow", path.string(), [&] {
    const SplitPath split = this->split(path);
    check_fence(split);
    if (followed_.size() >= most_followed && !followed_.contains(split.on_disk)) {
      followed_.clear();
      held_open_.clear();
    }
    Followed& followed = followed_[split.on_disk];
    if (has_changed(followed, split, patience)) {
      followed.version = ++changes_;
      trail_.clear();
    }
    return followed.version;
  });
}

}  // namespace datafs::detail
