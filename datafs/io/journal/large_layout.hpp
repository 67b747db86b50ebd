// Where a large value's bytes lie: in pieces, in the snapshot or in the journal's rooms. docs/format.md has the
// details.
#pragma once

#include <array>

#include "datafs/io/npy/npy.hpp"
#include "datafs/store/detail/saved_dir.hpp"

namespace datafs::detail {

/// No piece crosses a multiple of this within its part.
inline constexpr std::size_t piece_limit = std::size_t{1} << 20;

/// As a record has it.
struct LargePiece {
  /// In the journal, or from the first element of the value in the snapshot.
  std::uint64_t position = 0;
  /// CRC-64; 0 in the snapshot, whose member has its own checksum.
  std::uint64_t sum = 0;
  std::uint32_t size = 0;
  std::uint32_t is_in_snapshot = 0;
  friend bool operator==(const LargePiece&, const LargePiece&) = default;
};

using LargePieces = std::vector<LargePiece>;

struct RunFiles {
  std::shared_ptr<const BackingFile> snapshot, journal;
};

struct LargeLayout {
  /// Of numbers that lie in a snapshot. Their marks of missing rows are in the sidecar.
  static LargeLayout of_stored(Outline outline, const StoredNumbers& stored);

  std::size_t size(std::size_t part) const;
  FileRange range_of(const LargePiece& piece, const RunFiles& files) const;
  FileRanges ranges(std::size_t part, const RunFiles& files) const;

  Outline outline;
  /// As `Builder::part`.
  std::array<LargePieces, Builder::parts> parts;
  std::uint64_t last_marks = 0;
  std::optional<StoredNumbers> stored;
  /// Whether a record has listed its pieces.
  bool is_stated = true;
};

}  // namespace datafs::detail
