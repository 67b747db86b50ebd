#pragma once

#include <map>
#include <set>

#include "datafs/model/detail/levels.hpp"
#include "datafs/query/detail/burner.hpp"
#include "datafs/query/detail/joiner.hpp"
#include "datafs/query/detail/parameters.hpp"
#include "datafs/table/detail/runs.hpp"
#include "datafs/table/detail/scope.hpp"

namespace datafs::detail {

void report_progress(const Query& query, std::size_t done, std::size_t total);
Pinned flattened(const Pinned& value);
/// Warns of a value that is not, such as a pickle, which should not keep its neighbours from being seen.
bool is_readable(const Pinned& value, const Files& files);

/// What the tables are for.
struct ReadingPurpose {
  using Names = std::vector<std::string>;

  /// Columns that are needed besides the query's.
  Names keys;
  /// The keys of groups and of units, and what was named as telling runs apart. All are needed too.
  Names by, over, runs;
  /// Whether to keep the columns that tell runs apart by default.
  bool keeps_runs = false;
  /// Whether a result depends on them, too.
  bool follows_runs = false;
  /// Whether a query that names no columns wants them all.
  bool takes_all = true;
  /// Whether the columns will be compared row by row.
  bool aligned = false;
  /// Whether the rows will be reduced, and whether those of different paths will be taken together.
  bool reduces = false;
  bool pools = true;
  /// The columns that decide an automatic burn-in, if not the query's.
  Names measured;
  /// Other columns that will be picked by name, and so may be elements of tensors.
  Names shown;
  /// The text of any other expressions that will ask for columns.
  std::string expressions;
};

/// Makes each path's table. A column that only some paths have is missing in the others.
class TableReader {
 public:
  using Names = std::vector<std::string>;

  TableReader(Files& files, const Query& query, ReadingPurpose purpose);

  bool labelled() const { return labelled_; }
  Table read(std::size_t position);
  /// Throws for a name that no path had, and gives the warnings of all the paths.
  void finish();

  /// `read` in two steps, between which the caller may look at the names and ask for more columns.
  void open(std::size_t position);
  bool has(const std::string& name) const { return find(name) != nullptr || name == source_column; }
  /// `reduced_alone` are those that are all of some reducer's argument.
  void measure_also(const Names& columns, Names reduced_alone);
  Table take();

  /// `read` of every path, and `finish`. With `load`, no table keeps its file open.
  std::vector<Table> read_all(bool load);
  Table stacked(const std::vector<Table>& tables) const;

  /// For the caveats of what is made of the tables. `finish` reports them.
  Warnings& doubts() { return doubts_; }

 private:
  ColumnFilter likely_columns() const;
  bool share_a_name() const;
  const Pinned* find(const std::string& name) const;
  Names names() const;
  void note(const std::string& name, bool found);
  Scope scope(const Formula& formula);
  Formula parsed(const std::string& expression) const;
  void calculate(const Query::Calculation& calculation);
  void add_element(const std::string& name);
  bool ignores_the_rows_asked_for(const Formula& formula, const Array& value) const;
  std::vector<Pinned> chosen();
  void check_glob(const std::string& wanted, const std::string& first_found);
  void check_levels(const std::vector<Pinned>& values, Names compared);
  void check_units(const std::vector<Pinned>& values);
  Names runs_of(const Table& table) const;
  Names checked_runs_of(const Table& table);
  void check_runs(const Table& table);
  void check_scalars(const Table& table);
  Table flattened_table(const Table& table) const;
  Table drop_unsettled(const Table& table);

  Files& files_;
  const Query& query_;
  ReadingPurpose purpose_;
  bool labelled_;
  PathWarnings warnings_;
  std::set<std::string> general_warnings_;
  Warnings doubts_;
  Parameters parameters_;
  std::optional<Joiner> joiner_;
  Burner burner_;
  Names formula_columns_, reduced_alone_;

  // Of the open path.
  std::string path_;
  std::vector<Pinned> values_;
  Levels levels_;
  Names own_scalars_;
  Names counters_;  // if it is a `Log` level

  std::set<std::string> found_;
  std::map<std::string, bool> was_exact_;  // by each name with wildcards, in the first path that it found something in
  std::map<std::string, Names> lacking_;   // with the columns of the last path that lacks it
  std::map<std::string, std::pair<Meta, std::string>> units_;  // each column's first, and its path
};

}  // namespace datafs::detail
