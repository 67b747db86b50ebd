// `Resolver`: noticing that a file or folder has changed.
#include "datafs/io/archive/resolve.hpp"
#include "datafs/io/archive/shared_run.hpp"

namespace datafs::detail {

// An open run reads only what is new, but holds descriptors. So a few are kept open, for as long as they are asked for.
// One that has grown takes the place of one that has not.
bool Resolver::may_hold_open(const std::string& zip, bool has_grown) {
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

// Whoever keeps what it has made must also hear of a change within one tick of the clock.
bool Resolver::differs(const Followed& followed, const DiskStamp& stamp) const {
  return followed.version == 0 || stamp.hash != followed.stamp.hash || stamp.is_recent != followed.stamp.is_recent ||
         (cache_ && !followed.stamp.is_settled);
}

// With a cache, a small zip that has no writer is not worth its descriptor.
bool Resolver::has_zip_changed(Followed& followed, const std::string& zip) {
  constexpr std::uint64_t large = std::uint64_t{64} << 20;
  const DiskStamp stamp = stamp_of_file(zip, {});
  if (followed.run && followed.run->has_journal()) {
    const std::uint64_t version = followed.run->refresh();
    followed.stamp = stamp;
    if (std::exchange(followed.run_version, version) == version) return false;
  } else {
    if (!differs(followed, stamp)) return false;
    followed.run = nullptr;
    held_open_.erase(zip);
    const bool is_worth_holding = !cache_ || !stamp.says_all || stamp.size >= large;
    if (is_worth_holding && may_hold_open(zip, followed.version != 0)) {
      Import import = import_;
      import.reads_rows = import.options->map != true;
      followed.run = std::make_shared<SharedRun>(Run(disk_file(zip, import), import));
      followed.run_version = 0;
    }
    followed.stamp = stamp;
  }
  followed.has_grown = followed.version != 0;
  if (const auto problem = followed.run ? followed.run->problem() : std::nullopt) import_.warn(*problem);
  return true;
}

bool Resolver::has_changed(Followed& followed, const SplitPath& split, std::chrono::seconds patience) {
  constexpr std::size_t most_entries = 20000;
  followed.last_asked = std::chrono::steady_clock::now();
  if (!split.is_folder && (followed.run || is_run_file(split.on_disk))) return has_zip_changed(followed, split.on_disk);
  if (split.is_folder) import_.patience = patience;
  const DiskStamp stamp =
      split.is_folder ? stamp_of_folder(split.on_disk, patience, most_entries) : stamp_of_file(split.on_disk, patience);
  const bool changed = differs(followed, stamp);
  followed.stamp = stamp;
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
