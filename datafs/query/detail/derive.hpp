// `StatsQuery::derive`: formulas of a group's reducers, and their jackknife errors.
//
// A term is an outermost reducer with its argument. Each term gets a value for the whole group, and one for each unit
// left out. The rest of the formula is then evaluated once, on all those values together.
#pragma once

#include "datafs/model/detail/names.hpp"
#include "datafs/query/query.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/scope.hpp"

namespace datafs::detail {

/// The units of all the groups.
struct Units {
  /// Partial results, with a row for each unit.
  Table partials;
  /// The keys that tell its rows apart, and those of the groups.
  std::vector<std::string> keys, by;
  /// Whether they are successive blocks of runs, and so not independent.
  bool are_blocks = false;
  /// Only if `Derivations::needs_rows`: all the rows, and the column that tells their runs apart.
  Table rows;
  std::string run;
};

class Derivations {
 public:
  Derivations(const std::vector<Query::Calculation>& asked, const std::function<bool(const std::string&)>& is_column);

  /// All the columns that the formulas use, and those that stand outside any reducer.
  const Names& columns() const { return columns_; }
  const Names& constants() const { return constants_; }
  /// Those that are the only column in some term.
  const Names& reduced_alone() const { return reduced_alone_; }
  /// Whether a term needs more than moments.
  bool needs_rows() const;
  /// Whether any looks at other rows of its run, as `diff` does.
  bool looks_along_rows() const;

  /// The argument of each term that needs only moments is a column of its own.
  Names arguments() const;
  void add_arguments(Table& table, const Names& runs) const;
  /// Throws, naming the formula, unless each of the `constants` is so in each group.
  void check_constants(const Table& table, const Names& by) const;
  /// `NAME` and `NAME/err` of each, with a row for each group. `place` names a group.
  std::vector<Pinned> results(const Units& units, Warnings& warnings,
                              const std::function<std::string(std::size_t)>& place) const;

 private:
  struct Term {
    std::size_t step;
    /// The column for its argument; empty if it needs the rows.
    std::string argument;
  };
  struct Derivation {
    std::string name;
    Formula formula;
    std::vector<Term> terms;
    Names constants;
  };

  std::vector<Derivation> derivations_;
  Names columns_, constants_, reduced_alone_;
};

}  // namespace datafs::detail
