// What a journal record says: an index in JSON, and the rows that it lists. docs/format.md has the details.
#pragma once

#include "datafs/io/journal/file.hpp"

namespace datafs::detail {

/// How one node differs from what the disk has of it.
struct NodeChange {
  const Pinned* node = nullptr;
  /// The node's name in the journal.
  std::uint64_t number = 0;
  bool has_new_meta = false;
  bool has_new_content = false;
  /// How many of its first children or rows stay as they are.
  std::size_t kept = 0;
  /// Of all its children.
  std::vector<std::uint64_t> child_numbers;
};

struct RecordContent {
  /// They read from the nodes' elements.
  std::vector<RecordPiece> pieces;
  int format_version = 1;
};

/// Children come before their parents. `range_allowance` is as in `SavedGaps::of`.
RecordContent encode_record(std::span<const NodeChange> changes, std::size_t& range_allowance);

}  // namespace datafs::detail
