// `StatsQuery::derive`: formulas of a group's reducers, and their jackknife errors.
//
// A term is an outermost reducer with its argument. Each term gets a value for the whole group, and one for each unit
// left out. The rest of the formula is then evaluated once, on all those values together. That is done with whole runs
// for units, and again with blocks, and the larger error counts.
#pragma once

#include <map>

#include "datafs/model/detail/names.hpp"
#include "datafs/query/query.hpp"
#include "datafs/stats/detail/moments.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/scope.hpp"

namespace datafs::detail {

/// The runs of all the groups, each cut into blocks.
struct Blocks {
  /// Partial results, with a row for each block.
  Table partials;
  /// The keys that tell its rows apart, those of the groups, and those of the independent units.
  Names keys, by, units;
  /// Only if `Derivations::needs_rows`: all the rows.
  Table rows;
  /// The column that tells runs apart.
  std::string run;

  /// If runs have parts, `rows` have these: the numbers of each row's part and step.
  static inline const std::string part = "(part)", step = "(step)";
};

class Jackknife;

class Derivations {
 public:
  Derivations(const std::vector<Query::Calculation>& asked, const std::function<bool(const std::string&)>& is_column,
              std::string weight);

  /// All the columns that the formulas use, and those that stand outside any reducer.
  const Names& columns() const { return columns_; }
  const Names& constants() const { return constants_; }
  /// Whether a term needs more than moments.
  bool needs_rows() const;
  /// Whether any looks at other rows of its run, as `diff` does.
  bool looks_along_rows() const;

  /// The argument of each term that needs only moments is a column of its own.
  Names arguments() const;
  /// That of a path's scalars is in the path's first row alone, and a global one in one row of each step and unit.
  void add_arguments(Table& table, const Names& runs, const Names& unit_keys, bool starts_path) const;
  /// Throws, naming the formula, unless each of the `constants` is so in each group.
  void check_constants(const Table& table, const Names& by) const;
  /// `NAME` and `NAME/err` of each, with a row for each group. `place` names a group.
  std::vector<Pinned> results(const Blocks& blocks, Warnings& warnings,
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

  using Samples = std::vector<View<double>>;
  void add_term(Derivation& derivation, std::size_t step) const;
  /// Of each derivation.
  Samples samples_of(const Jackknife& jackknife, const Blocks& blocks,
                     const std::map<std::string, std::vector<WeightedMoments>>& moments, Warnings* warnings) const;

  std::vector<Derivation> derivations_;
  Names columns_, constants_;
  std::string weight_;
};

}  // namespace datafs::detail
