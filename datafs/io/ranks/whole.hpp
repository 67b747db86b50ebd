// Placed values, put together from the ranks' blocks.
#pragma once

#include "datafs/io/ranks/blocks.hpp"
#include "datafs/io/ranks/shares.hpp"

namespace datafs::detail {

/// The blocks of one value in one stretch.
struct StretchBlocks {
  /// Of the nodes `tree`. Throws if a block does not fit where it was placed.
  StretchBlocks(std::span<const Share> shares, const Pinned* Share::*tree);

  /// Whether a rank has the value, and has not placed it.
  std::optional<std::size_t> rank_without_block() const;
  bool has_too_few_cells() const;
  /// Throws unless they make one whole.
  void check(bool is_series) const;

  // By rank.
  std::vector<std::optional<RankBlock>> blocks;
  std::vector<const Pinned*> values;
};

class WholeValue final : public JoinedSource {
 public:
  /// `model` is any of its blocks.
  WholeValue(const SharedNode& node, const RankBlock& model);
  /// Of a value that is set.
  static std::shared_ptr<const Source> of_set_value(const SharedNode& node);

  /// Adds rows to a series: these of each rank's value, or so many missing ones.
  void add_rows(StretchBlocks blocks, RowRange rows);
  void add_missing_rows(std::size_t count);

  Outline outline() const override;
  Array rows(std::size_t begin, std::size_t end) const override;
  bool reads_in_part() const override { return reads_in_part_; }
  /// As `read_block`.
  Array block(const BlockBox& box, RowRange rows) const;

 private:
  struct Piece {
    std::optional<StretchBlocks> blocks;
    RowRange rows;
  };

  void add(Piece piece);
  Array block_of_piece(const Piece& piece, const BlockBox& box, RowRange rows) const;
  Array block_without_leading(const BlockBox& box) const;

  std::shared_ptr<const JobTrees> job_;
  std::string label_;
  DType dtype_;
  Shape leading_, whole_;
  std::vector<Piece> pieces_;
  bool reads_in_part_ = true;
};

}  // namespace datafs::detail
