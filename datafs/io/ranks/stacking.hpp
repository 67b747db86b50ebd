// Columns whose rows come from several ranks.
#pragma once

#include "datafs/io/ranks/shares.hpp"

namespace datafs::detail {

/// Says whose row each row of a joined table is. A part is one rank in one stretch.
class RowOrder {
 public:
  /// Adds these rows of `parts` neighbouring parts, which take turns.
  void add(std::size_t first_part, std::size_t parts, RowRange rows);
  std::size_t size() const { return size_; }
  /// Where the turn begins that has this row of the part, or its next row that is there.
  std::optional<std::size_t> find(std::size_t part, std::size_t row) const;

  struct Origin {
    std::size_t part, row;
  };
  std::vector<Origin> origins(std::size_t begin, std::size_t end) const;

 private:
  struct Turns {
    std::size_t start, first_part, parts;
    RowRange rows;
  };
  std::vector<Turns> turns_;
  std::size_t size_ = 0;
};

/// A rank's value, which is null if it has none.
struct RankValue {
  std::size_t rank = 0;
  const Pinned* value = nullptr;
};

/// The parts' rows in that order, in a type that holds them all. Rows that a part lacks are missing.
Pinned stacked_value(const SharedNode& node, std::vector<RankValue> parts, std::shared_ptr<const RowOrder> order);
/// The rank of each row, with the role `part`. `ranks` has that of each part.
Pinned rank_column(std::vector<std::size_t> ranks, std::shared_ptr<const RowOrder> order);
/// Makes it the first child, with underscores before its name if that is taken.
void add_first(Pinned& dir, Pinned child);

}  // namespace datafs::detail
