// Steps that a restart has repeated, in a table that does not say what a step is. docs/roles.md has the rules.
#pragma once

#include "datafs/model/detail/names.hpp"
#include "datafs/table/table.hpp"

namespace datafs::detail {

class Restarts {
 public:
  /// `index` is outermost first, and rows that differ in `series` never repeat each other. The rows `known` begin a part of
  /// the run. It reads other columns only if the index gives it cause.
  Restarts(const Table& table, const Names& index, const Names& series, std::span<const std::size_t> known = {});

  bool empty() const { return abandoned_.empty(); }
  /// Throws unless it is empty, and names the first place and the options that settle it.
  void refuse() const;
  /// A column of the table, without the rows that later ones replace.
  Array later_rows(const Array& column) const;
  std::size_t abandoned_rows() const { return abandoned_.size(); }

 private:
  std::vector<std::size_t> abandoned_;  // in rising order
  std::string first_;
};

/// The index in which to look for restarts, if nothing has declared one. A `Log` and a dialect see to their own.
Names undeclared_index(const Schema& schema);

}  // namespace datafs::detail
