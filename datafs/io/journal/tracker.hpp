#pragma once

#include <unordered_map>

#include "datafs/io/journal/record.hpp"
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
    std::vector<std::pair<std::uint64_t, std::string>> children;
    std::uint64_t seen = 0;
  };

 public:
  /// The disk holds `snapshot`, whose nodes are numbered in the order of a walk, parents first.
  explicit Tracker(const Pinned& snapshot) { number_all(snapshot); }

  struct Changes {
    bool empty() const { return known.empty(); }
    RecordContent record;
    std::vector<std::pair<std::uint64_t, Known>> known;  // by id
  };

  bool knows(const Pinned& node) const { return known_.contains(node.id); }
  /// A value that `is_withheld` must be known, and stays as it is on disk.
  Changes find_changes(const Pinned& now);
  /// The changes last found are on disk.
  void accept(Changes changes);

 private:
  void number_all(const Pinned& node);
  /// Notes the changes in and below `node`, and returns its number.
  std::uint64_t compare(const Pinned& node, std::vector<NodeChange>& found, Changes& changes);
  static std::size_t children_in_place(const Known& before, const NodeChange& change);

  std::unordered_map<std::uint64_t, Known> known_;  // by id
  std::uint64_t next_number_ = 0;
  std::uint64_t round_ = 0;
  std::size_t range_allowance_ = SavedGaps::affordable_ranges;
};

}  // namespace datafs::detail
