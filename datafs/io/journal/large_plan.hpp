// Deciding which bytes of a large value to write, and where.
//
// Appended bytes go on in a room that was reserved ahead of them, so that a value lies in few ranges, each of which
// can be mapped. Bytes that a record has spoken of are never written over.
#pragma once

#include "datafs/io/journal/file.hpp"
#include "datafs/io/journal/large_layout.hpp"

namespace datafs::detail {

/// What the disk has of a large value.
struct SavedLarge {
  /// The unused end of a part's last room.
  struct OpenRoom {
    std::size_t offset = 0;  // in the part
    std::uint64_t position = 0;
    std::uint64_t size = 0;
    std::uint64_t appended = 0;  // without a break, up to here
  };

  LargeLayout layout;
  std::array<OpenRoom, Builder::parts> rooms;
  /// Whether its last change replaced rows, which is to be expected again.
  bool is_overwritten = false;
};

/// Adds what has to be written of `now` to `content`, whose room begins at `room`. With `is_appended`, the bytes that
/// `before` has are known to be the same. `number` spreads values over the cache.
SavedLarge plan_large(const SavedLarge& before, const Array& now, bool is_appended, std::uint64_t number,
                      const RunFiles& files, std::uint64_t room, RecordContent& content);

}  // namespace datafs::detail
