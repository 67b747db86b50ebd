// Pinning a directory for `Autosave`, which an edit guard must not hold up for long.
#pragma once

#include <map>
#include <optional>
#include <thread>

#include "datafs/store/detail/backing.hpp"
#include "datafs/store/detail/transaction.hpp"
#include "datafs/store/dir.hpp"

namespace datafs::detail {

/// From this many bytes on, a value can leave memory.
inline constexpr std::size_t large_value_size = std::size_t{4} << 10;

/// What a pin does about edit guards.
struct AtGuards {
  /// How long it waits for an instant without any. After that it goes around them.
  std::chrono::milliseconds patience{0};
  /// A thread that will edit no more. The values that it guards are taken as they stand.
  std::thread::id finished;
};

/// What a pin may leave out.
struct WriteBudget {
  /// The number of the last pin, if the caller can do with what has changed since.
  std::uint64_t since = 0;
  /// Values that are withheld, by id, if they still have so many rows and `may_lag`.
  std::map<std::uint64_t, std::size_t> resting;
};

struct Instant {
  Pinned tree;
  /// If given, there is no `tree`, but the nodes that have changed. A directory has only the children that it has
  /// gained.
  std::optional<std::vector<Pinned>> changed;
  /// `Backlog::added`.
  std::uint64_t added = 0;
  /// Higher for a later pin.
  std::uint64_t number = 0;
  /// The values that it went around.
  std::vector<Path> around;
  /// How many values are `is_withheld`.
  std::size_t withheld = 0;
  /// Whether a value has an earlier version here, or is left out of `changed` though it has changed.
  bool lags = false;
};

/// Whether a pin has only the outline of this value, because it is under a guard or resting.
bool is_withheld(const Pinned& value);
/// Makes it so.
void withhold(Pinned& value, Instant& now);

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
  std::optional<Instant> pin_if_unguarded(const WriteBudget& budget = {});
  Instant pin(const AtGuards& guards, const WriteBudget& budget = {});

  Backlog& backlog() const { return watch_->backlog; }
  enum class Release {
    done,
    later,    ///< The value is not loaded, has been `rewritten` again, or would have to move while it is lent.
    refused,  ///< The system does not map the ranges.
  };
  /// Frees the memory of a part of a large value, as far as `ranges` hold it. `step` is as in `Backing::map`.
  Release let_go(std::uint64_t id, std::uint64_t rewritten, std::size_t part, const FileRanges& ranges,
                 std::size_t step);

 private:
  std::optional<Instant> pin_within(const AtGuards& guards, const WriteBudget& budget);
  void wait_for_guards(Transaction& txn, std::thread::id finished) const;
  Instant take(Transaction& txn, std::thread::id finished, const WriteBudget& budget);
  bool take_changed(Transaction& txn, std::thread::id finished, const WriteBudget& budget, Instant& now);
  void take_value(Transaction& txn, ValueNode& value, std::thread::id finished, Pinned& out, Instant& now);
  void put_to_sleep(Transaction& txn, Node& node, bool with_children);

  Dir dir_;
  Watch* watch_;
  // Under the tree's mutex.
  std::uint64_t pins_ = 0;
  bool watches_all_ = false;  // unless another `Autosave` watches some of the nodes
  std::vector<Node*> awake_;  // taken off the watch's list
  std::unordered_map<const DirNode*, std::size_t> known_children_;
  std::unordered_map<std::uint64_t, std::weak_ptr<Node>> large_;  // by id
};

}  // namespace datafs::detail
