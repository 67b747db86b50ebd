// Pinning a directory for `Autosave`, which an edit guard must not hold up for long.
#pragma once

#include <optional>
#include <thread>

#include "datafs/store/dir.hpp"

namespace datafs::detail {

class Transaction;

/// What a pin does about edit guards.
struct AtGuards {
  /// How long it waits for an instant without any. After that it goes around them.
  std::chrono::milliseconds patience{0};
  /// A thread that will edit no more. The values that it guards are taken as they stand.
  std::thread::id finished;
};

struct Instant {
  Pinned tree;
  /// Higher for a later pin.
  std::uint64_t number = 0;
  /// The values that it went around.
  std::vector<Path> around;
  /// How many of those are `is_withheld`.
  std::size_t withheld = 0;
};

/// Whether a pin has only the outline of this value, because it is under a guard.
bool is_withheld(const Pinned& value);

/// While it lives, a guard that begins on unsaved elements below the directory leaves a copy of them for the next pin.
class SavedDir {
 public:
  explicit SavedDir(Dir dir);
  SavedDir(const SavedDir&) = delete;
  SavedDir& operator=(const SavedDir&) = delete;
  ~SavedDir();

  const Dir& dir() const { return dir_; }
  /// Waits for other threads' guards, however long, and throws at the caller's own.
  Instant pin_whole();
  /// The same, or nothing if there is a guard.
  std::optional<Instant> pin_if_unguarded();
  Instant pin(const AtGuards& guards);

 private:
  std::optional<Instant> pin_within(const AtGuards& guards);
  void wait_for_guards(Transaction& txn, std::thread::id finished) const;
  Instant take(Transaction& txn, std::thread::id finished);

  Dir dir_;
  std::uint64_t pins_ = 0;  // under the tree's mutex
};

}  // namespace datafs::detail
