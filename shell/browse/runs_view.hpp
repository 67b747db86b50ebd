// The view of a folder of runs: which of them are chosen, how they are grouped, and the plot that this stands for.
#pragma once

#include "datafs/query/runs.hpp"
#include "shell/command.hpp"

namespace datafs::shell {

/// The call has the options `runs-where` and `runs-sort`; `pick` or `drop` for each run that was ticked or unticked;
/// and `group` for each key, or empty for none.
class RunsView {
 public:
  RunsView(std::string folder, const Runs& runs, const Call& call);

  /// For the page.
  Meta describe() const;
  /// The operands and options of `datafs runs`, and of `datafs plot`.
  Call listing() const;
  Call plotting(Files& files) const;
  /// Of the chosen runs' tables: one glob, or if `grouped` one for each folder or name that is to be kept apart.
  std::vector<std::string> globs(Files& files, bool grouped) const;
  /// Why no runs are averaged, if the user has not chosen that; or else empty.
  std::string doubt() const;

 private:
  std::vector<std::string> usual_groups() const;
  bool keeps_runs_apart() const;
  std::string glob_of(Files& files, const std::vector<std::string>& runs) const;

  std::string folder_;
  const Runs& runs_;
  const Call& call_;
  Table keyed_;  // all the runs, with the patterns of their names
  Table shown_;
  std::vector<bool> is_chosen_;  // for each row of that
  std::vector<std::string> groups_;
};

}  // namespace datafs::shell
