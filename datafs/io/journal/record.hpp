// What a journal record says: an index in JSON, and the rows that it lists. docs/format.md has the details.
#pragma once

#include "datafs/io/journal/file.hpp"
#include "datafs/io/journal/large_layout.hpp"

namespace datafs::detail {

/// A directory's children: each one's number and name.
using NumberedChildren = std::vector<std::pair<std::uint64_t, std::string>>;

/// How one node differs from what the disk has of it.
struct NodeChange {
  /// The node's name in the journal.
  std::uint64_t number = 0;
  Kind kind = Kind::directory;
  std::optional<Meta> meta;
  /// How many of its first children or rows stay as they are.
  std::size_t kept = 0;
  /// Those that follow.
  NumberedChildren children;
  std::optional<Pinned> rows;
  /// In place of `rows`, with how many of each part's pieces stay.
  std::shared_ptr<const LargeLayout> large;
  std::array<std::size_t, Builder::parts> kept_pieces{};
};

/// Gives `content` its pieces, which read from the changes' rows. `range_allowance` is as in `SavedGaps::of`.
void encode_record(std::span<const NodeChange> changes, std::size_t& range_allowance, RecordContent& content);

}  // namespace datafs::detail
