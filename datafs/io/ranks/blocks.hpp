// The blocks of a whole that ranks have divided among them.
#pragma once

#include <optional>
#include <span>

#include "datafs/store/pinned.hpp"

namespace datafs::detail {

/// Some cells of a whole.
struct BlockBox {
  Shape offset, count;

  std::size_t cells() const;
  /// The cells that both have, which may be none.
  BlockBox within(const BlockBox& other) const;
  void check_within(const Shape& whole) const;
  friend bool operator==(const BlockBox&, const BlockBox&) = default;
};

/// Where one rank's value lies in the whole.
struct RankBlock {
  DType dtype = DType::float64;
  /// The value's first dimensions, which are not divided. A series has its rows first.
  Shape leading;
  Shape whole;
  BlockBox box;
  Shape ghosts_before, ghosts_after;

  /// Nothing unless the value has been placed. Throws if it does not fit where it was placed. It reads no elements.
  static std::optional<RankBlock> of(const Pinned& value);
  static RankBlock of(const Outline& value, const Meta& placement);
  /// Of the value.
  Shape shape_with_ghosts() const;
  /// The part of it that is kept as metadata.
  Meta placement() const;
};

/// Throws unless the blocks have one type and whole, and cover that exactly once. They are by rank, and a rank may have
/// none. Their leading dimensions must agree too, but for the rows of a series.
void check_tiling(std::span<const std::optional<RankBlock>> blocks, bool is_series);

/// The cells `wanted` of a whole, or 0 where no block has them. `elements_of` is called for the ranks that have some of
/// them, and gives that rank's value with the dimensions `leading`.
Array assemble_blocks(std::span<const std::optional<RankBlock>> blocks, const Shape& leading, const BlockBox& wanted,
                      const std::function<Array(std::size_t rank)>& elements_of);

}  // namespace datafs::detail
