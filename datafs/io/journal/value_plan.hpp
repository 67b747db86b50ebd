// Deciding which bytes of a value to write, and where.
//
// A few new bytes go into the record. Once there are enough of them they become a piece, in a room that was reserved
// ahead, so that a value lies in few ranges, each of which can be mapped. No piece is ever written over.
#pragma once

#include "datafs/io/journal/journal_writer.hpp"
#include "datafs/io/journal/saved_value.hpp"

namespace datafs::detail {

/// The unused end of a part's last room.
struct OpenRoom {
  std::uint64_t offset = 0;  ///< In the part.
  std::uint64_t position = 0;
  std::uint64_t size = 0;
};

using OpenRooms = std::array<OpenRoom, Builder::parts>;

struct ValuePlan {
  ValueChange change;
  OpenRooms rooms;
  /// Whether it replaces pieces, which is to be expected again.
  bool overwrites = false;
};

/// What the disk has of a value.
struct ValueOnDisk {
  /// Null if it has nothing that can be built on.
  std::shared_ptr<const SavedRows> rows;
  std::shared_ptr<const SavedValue> source;
  /// Whether a record has listed the pieces, which otherwise are only the snapshot's.
  bool is_stated = false;
  OpenRooms rooms;
};

struct PlanOptions {
  /// Whether the bytes on disk are known to be the value's first.
  bool is_append = false;
  /// Spreads values over the processor's cache.
  std::uint64_t number = 0;
  /// How many values have pieces. The more they are, the fewer mappings each may take.
  std::size_t values = 0;
  /// How many nodes the run has.
  std::size_t nodes = 1;
};

/// What has been appended to `before` to make `now`, if that is only numbers, and too few for a piece.
std::optional<std::string_view> few_added_numbers(const SavedRows& before, const Array& now,
                                                  const PlanOptions& options);
/// Places the new pieces in `flush`.
ValuePlan plan_value(const ValueOnDisk& before, const Array& now, const PlanOptions& options, Flush& flush);

}  // namespace datafs::detail
