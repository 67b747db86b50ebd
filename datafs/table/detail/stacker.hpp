#pragma once

#include <unordered_map>

#include "datafs/table/detail/spool.hpp"

namespace datafs::detail {

/// `stack` of tables that come in turn, and that together may not fit in memory.
class Stacker {
 public:
  /// A table whose rows are in the spool.
  struct Part {
    struct Column {
      std::string name;
      std::shared_ptr<const Meta> meta;
      Piece rows;
    };
    std::vector<Column> columns;
    std::size_t rows = 0;
  };

  /// On any thread.
  Part prepare(const Table& table);
  void add(const Part& part);
  void add(const Table& table) { add(prepare(table)); }
  std::size_t rows() const { return rows_; }
  /// Unless it is small, its columns are read when they are used, and are cheap to read in slices.
  Table finish();

 private:
  class Stacked;
  struct Column {
    Pinned value;
    /// The first metadata that gives a unit or edges, which the other parts must agree with.
    std::shared_ptr<const Meta> described;
    std::vector<std::pair<RowRange, Piece>> pieces;
  };

  Spool spool_;
  std::vector<Column> columns_;
  std::unordered_map<std::string, std::size_t> positions_;
  std::size_t rows_ = 0;
};

}  // namespace datafs::detail
