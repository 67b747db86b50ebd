// What has been made of a file or a small folder, kept for as long as its stamp stays the same.
#pragma once

#include <any>
#include <unordered_map>

#include "datafs/base/fork.hpp"
#include "datafs/io/archive/stamp.hpp"
#include "datafs/io/files.hpp"

namespace datafs::detail {

/// It holds only plain data: no descriptor, no mapping and no lazy node. Thread-safe.
class FileCache {
 public:
  struct Entry {
    /// The file or folder on disk that the value was made of, and its hash before that.
    std::string origin;
    bool is_folder = false;
    std::uint64_t hash = 0;
    std::size_t bytes = 0;
    std::any value;
  };

  explicit FileCache(std::size_t most_bytes) : most_bytes_(most_bytes) {}

  std::shared_ptr<const Entry> find(const std::string& key);
  /// Only entries that are no longer asked for make way. Or else a scan of more than fits would never find any.
  bool has_room(std::size_t bytes);
  /// Does nothing if there is no room.
  void add(const std::string& key, Entry entry);
  void remove(const std::string& key);

 private:
  using Clock = std::chrono::steady_clock;
  struct Held {
    std::shared_ptr<const Entry> entry;
    Clock::time_point last_asked;
  };

  const std::size_t most_bytes_;
  ForkSafeMutex mutex_;
  std::unordered_map<std::string, Held> entries_;
  std::size_t bytes_ = 0;
  Clock::time_point next_sweep_;
};

/// One look into the cache of some `Files`. If it finds nothing, the caller makes the value with those and keeps it.
class CacheSlot {
 public:
  /// `what` tells the values of one path apart. They must depend only on the file or folder that the path lies in.
  CacheSlot(Files& files, const std::string& path, std::string_view what);

  /// Null unless it was kept, and its origin has not changed since.
  template <class T>
  std::shared_ptr<const T> kept() const {
    return entry_ ? std::shared_ptr<const T>(entry_, std::any_cast<T>(&entry_->value)) : nullptr;
  }

  /// Not if the origin may be changing, or if reading has given a warning, which must come again each time.
  bool can_keep(std::size_t bytes) const;
  /// While `can_keep`: the file or folder, and the size of a file.
  const std::string& origin() const { return new_entry_->origin; }
  std::uint64_t size_of_origin() const { return size_of_origin_; }
  void keep(std::any value, std::size_t bytes);

 private:
  std::optional<DiskStamp> sure_stamp(const std::string& origin, bool is_folder) const;
  void begin_entry(const std::string& path);

  Resolver& resolver_;
  std::string key_;
  std::shared_ptr<const FileCache::Entry> entry_;
  std::optional<FileCache::Entry> new_entry_;
  std::uint64_t size_of_origin_ = 0;
  std::size_t earlier_warnings_ = 0;
};

}  // namespace datafs::detail
