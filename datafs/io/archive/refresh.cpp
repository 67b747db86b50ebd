// `Resolver`: noticing that a file or folder has changed.
#include <sys/stat.h>

#include "datafs/base/hash.hpp"
#include "datafs/io/archive/resolve.hpp"
#include "datafs/io/archive/shared_run.hpp"
#include "datafs/io/format.hpp"

namespace datafs::detail {
namespace {

// Of all that a folder holds, and of which texts have become quiet. Of a very large one, it changes every few seconds
// instead.
FileStamp folder_stamp(const fs::path& folder, std::chrono::seconds patience) {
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
    const Format* format = is_recent(time_of(status), patience) ? find_format(it->path().native()) : nullptr;
    hash = mix(hash, format != nullptr && !is_zip_name(it->path().native()) ? 1 : 0);
  }
  return {hash, static_cast<off_t>(entries), {}};
}

}  // namespace

// An open run reads only what is new, but holds descriptors. So a few are kept open, for as long as they are asked for.
// One that has grown takes the place of one that has not.
bool Resolver::may_hold_open(const fs::path& zip, bool has_grown) {
  constexpr std::size_t most_open = 64;
  constexpr std::chrono::seconds idle(30);
  const auto now = std::chrono::steady_clock::now();
  for (auto held = held_open_.begin(); held != held_open_.end() && held_open_.size() == most_open;) {
    Followed& other = followed_.at(*held);
    const bool makes_way = now - other.last_asked >= idle || (has_grown && !other.has_grown);
    if (makes_way) {
      other = {};
      held = held_open_.erase(held);
    } else {
      ++held;
    }
  }
  if (held_open_.size() < most_open) held_open_.insert(zip);
  return held_open_.contains(zip);
}

bool Resolver::has_zip_changed(Followed& followed, const fs::path& zip) {
  if (followed.run) {
    const std::uint64_t version = followed.run->refresh();
    if (std::exchange(followed.run_version, version) == version) return false;
  } else {
    const FileStamp stamp = stamp_of(zip);
    const FileStamp journal = stamp_if_there(version3::journal_path(zip));
    if (followed.version != 0 && stamp == followed.stamp && journal == followed.journal_stamp) return false;
    if (may_hold_open(zip, followed.version != 0)) {
      Import import = import_;
      import.reads_rows = import.options->map != true;
      followed.run = std::make_shared<SharedRun>(Run(disk_file(zip, import), import));
    }
    followed.stamp = stamp;
    followed.journal_stamp = journal;
  }
  followed.has_grown = followed.version != 0;
  if (const auto problem = followed.run ? followed.run->problem() : std::nullopt) import_.warn(*problem);
  return true;
}

bool Resolver::has_changed(Followed& followed, const SplitPath& split, std::chrono::seconds patience) {
  followed.last_asked = std::chrono::steady_clock::now();
  if (!split.is_folder && (followed.run || is_run_file(split.on_disk))) return has_zip_changed(followed, split.on_disk);
  if (split.is_folder) import_.patience = patience;
  const FileStamp stamp = split.is_folder ? folder_stamp(split.on_disk, patience) : stamp_of(split.on_disk);
  const bool growing = !split.is_folder && is_recent(std::get<Time>(stamp), patience);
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
