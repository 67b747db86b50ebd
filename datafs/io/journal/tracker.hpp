#pragma once

#include <unordered_map>

#include "datafs/io/journal/large_plan.hpp"
#include "datafs/io/journal/replay.hpp"
#include "datafs/io/json/saved_gaps.hpp"

namespace datafs::detail {

/// Knows what the disk holds of a tree, and so what a journal record must add. It pins no elements.
class Tracker {
 private:
  struct Known {
    std::uint64_t number = 0;  // the node's name in the journal
    std::uint64_t rewritten = 0;
    std::size_t rows = 0;
    std::shared_ptr<const Meta> meta;
    NumberedChildren children;
    std::uint64_t seen = 0;
  };

 public:
  /// The disk holds `snapshot`, whose nodes are numbered in the order of a walk, parents first. `written` is a replay
  /// of that snapshot alone, which is needed if it has large values.
  Tracker(const Pinned& snapshot, const Replay* written);
  /// The disk holds `disk`, whose nodes stand for those of `now` that have their paths. With `is_loaded`, those have
  /// its elements too.
  Tracker(const Pinned& now, const Replay& disk, const Pinned& disk_tree, bool is_loaded);

  struct Changes {
    bool empty() const { return known.empty(); }

    struct Update {
      std::uint64_t id;
      Known known;  // with only the children after the `kept` ones
      std::size_t kept;
      bool has_new_content;
      std::shared_ptr<const SavedLarge> large;
    };
    RecordContent record;
    std::vector<Update> known;
    bool is_of_whole_tree = true;
  };

  struct Large {
    std::uint64_t rewritten = 0;
    std::shared_ptr<const SavedLarge> saved;
  };

  bool knows(const Pinned& node) const { return known_.contains(node.id); }
  std::size_t nodes() const { return known_.size(); }
  /// By id.
  const std::unordered_map<std::uint64_t, Large>& large_values() const { return large_; }

  /// For a record whose room begins at `room`. A value that `is_withheld` must be known, and stays as it is on disk.
  Changes find_changes(const Pinned& now, std::uint64_t room);
  /// The same of `Instant::changed`.
  Changes find_changes(std::span<const Pinned> changed, std::uint64_t room);
  /// The changes last found are on disk.
  void accept(Changes changes);

  RunFiles files;

 private:
  struct Search;
  void number_all(const Pinned& node, const Replay* written);
  void match(const Pinned& node, std::uint64_t number, const Replay& disk, const Pinned& on_disk, bool is_loaded);
  /// Notes the changes in and below `node`, and returns its number. With `has_gained`, a directory that is known has
  /// only its new children.
  std::uint64_t compare(const Pinned& node, Search& search, bool has_gained = false);
  std::shared_ptr<const SavedLarge> plan_rows(const Pinned& node, NodeChange& change, bool is_replaced,
                                              Search& search) const;

  std::unordered_map<std::uint64_t, Known> known_;  // by id
  std::unordered_map<std::uint64_t, Large> large_;
  std::uint64_t next_number_ = 0;
  std::uint64_t round_ = 0;
  std::size_t range_allowance_ = SavedGaps::affordable_ranges;
};

/// Whether a value in it is large, or may be.
bool has_large_values(const Pinned& tree);

}  // namespace datafs::detail
