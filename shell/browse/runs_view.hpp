// The view of a folder of runs: which of them are chosen, how they are grouped, and the commands that this stands for.
#pragma once

#include "shell/browse/run_values.hpp"

namespace datafs::shell {

/// A key that groups runs by their names, without the last number.
inline constexpr const char* pattern_key = "name pattern";
inline constexpr const char* unlike_runs_message =
    "No runs are averaged, since some differ in neither a parameter nor a seed. Group by says which are alike.";

/// What is known of the globs that views of runs have made, so that nobody need look into each run to match them.
struct RunGlobs {
  /// How many files each has matched on disk.
  std::map<std::string, std::size_t> counts;
  /// The tables that each stands for.
  std::map<std::string, std::vector<std::string>> paths;
};

/// The call has the options `runs-where` and `runs-sort`; `pick` or `drop` for each run that was ticked or
/// unticked; `group` for each key, or empty for none; and those of `RunValues`.
class RunsView {
 public:
  /// `runs` has the columns that `values_query` adds.
  RunsView(std::string folder, const Runs& runs, const Call& call, Files& files, RunGlobs& globs);
  /// For `with_values_per_run`.
  static Call values_query(const Runs& runs, const Call& call);

  /// For the page.
  Meta describe() const;
  /// The operands and options of `datafs runs`, and of `datafs plot`.
  Call listing() const;
  Call plotting() const;
  /// Not if they depend on an option of rows that `datafs runs` lacks.
  bool listing_gives_its_values() const;
  /// Those of `datafs compare`. If they lack `better`, nothing says which way that is, and they are of `datafs stats`.
  Call ranking() const;
  /// Of the chosen runs' tables: one glob for each folder or name that is to be kept apart.
  std::vector<std::string> globs() const { return globs_of(Among::chosen); }
  /// The groups as keys of `--by`, for so many globs.
  std::vector<std::string> keys_for(std::size_t globs) const;
  /// The path of a run's table, or a glob of them, without the folder and the table.
  std::string run_of(std::string path) const;
  /// Why no runs are averaged, or which retries are, if the user has not chosen that; or else empty.
  std::string doubt() const;

 private:
  // Of the runs that have the table. Those that are `complete` or `incomplete` are chosen too.
  enum class Among { all, chosen, complete, incomplete };
  std::vector<std::string> globs_of(Among among) const;
  Among runs_with_values() const { return takes_unfinished() ? Among::chosen : Among::complete; }
  bool groups_by(const std::string& key) const;
  bool keeps_runs_apart() const;
  bool has_none_finished() const;
  bool takes_unfinished() const { return call_.has("unfinished") || has_none_finished(); }
  bool draws_values() const;
  std::string better() const;
  std::vector<std::string> shown_columns() const;
  Call of_runs(Among among) const;
  std::string glob_of(std::vector<std::string>& runs) const;

  std::string folder_;
  const Runs& runs_;
  const Call& call_;
  Files& files_;
  RunGlobs& globs_;
  RunValues values_;
  Table shown_;
  std::vector<bool> is_chosen_;  // for each row of that
  std::vector<std::string> groups_;
};

}  // namespace datafs::shell
