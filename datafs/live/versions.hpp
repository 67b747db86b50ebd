// The lengths at which values have been seen through a mount. What is written back is an edit of one of them.
#pragma once

#include <sys/types.h>

#include <mutex>
#include <unordered_map>

#include "datafs/live/forms.hpp"

namespace datafs::detail {

/// Set while this thread answers a request: the thread that has made it, or 0 if that is not known.
inline thread_local pid_t requester = 0;

/// Those of one value, since its rows were last replaced by the program.
struct Versions {
  struct Version {
    std::size_t rows = 0;
    pid_t reader = 0;
    bool is_written = false;  ///< It was not read, but written through the mount.
    friend bool operator==(const Version&, const Version&) = default;
  };

  bool has(std::size_t rows) const;
  /// The lengths of `known`, rising, each once. With `reader`, only those that it has read.
  std::vector<std::size_t> lengths(std::optional<pid_t> reader = std::nullopt) const;

  std::vector<Version> known;  // oldest first
  /// Old versions are forgotten, so any length below this may have been one.
  std::size_t forgotten_below = 0;
  /// Whether the value was also seen before the program replaced its rows.
  bool was_replaced = false;
};

/// Thread-safe.
class SeenVersions {
 public:
  /// `reader` is 0 if it is not known.
  void note_read(std::span<const ValueVersion> values, pid_t reader);
  /// The first `replaced` rows of `before` have been written over, which has made `now`. Versions move with their rows.
  void note_written(const Pinned& before, std::size_t replaced, const ValueVersion& now);
  /// Rows have been added through the mount, so that `before` now has `rows`.
  void note_appended(const Pinned& before, std::size_t rows);
  Versions of(const Pinned& value) const;

 private:
  struct Entry {
    std::uint64_t rewritten = 0;
    Versions versions;
  };

  mutable std::mutex mutex_;
  std::unordered_map<std::uint64_t, Entry> entries_;  // by id
};

}  // namespace datafs::detail
