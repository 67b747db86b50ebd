// A folder of runs as one table: what `datafs runs` prints. docs/plots.md says what counts as a run.
#pragma once

#include <map>
#include <set>

#include "datafs/catalog/runs.hpp"
#include "datafs/query/compare.hpp"

namespace datafs {

namespace detail {
struct RunReach;
}

struct RunsOptions {
  /// The table within each run whose last values are shown. By default that of validation, or one of middling length.
  std::optional<std::string> table;
  /// As `Query::with`. By default a directory or file with a usual name, such as `params` or `config.json`.
  std::vector<std::string> with;
  Progress progress;
};

struct Runs {
  /// The places of the first columns of `table`.
  enum Place : std::size_t { source_place, folder_place, state_place, problem_place, first_parameter_place };

  /// The problem of a run that records no state, and has not come as far as most.
  static constexpr const char* incomplete = "incomplete";

  /// A run that went wrong.
  struct Problem {
    std::string run;
    /// `damaged`, `diverged`, `failed`, `dead`, `interrupted` or `incomplete`, as in the column `problem`.
    std::string kind;
    /// Such as "loss is NaN". It may be empty.
    std::string reason;
  };

  /// A column by which runs can be judged.
  struct Measure {
    std::string name;
    /// As it declares, or else as its name suggests. It stays `hinted` if neither speaks.
    CompareQuery::Better better = CompareQuery::Better::hinted;
    /// Whether it only says how far a run has come, as a counter, a clock and a learning rate do.
    bool is_progress = false;
  };

  /// A row for each run: its path, its folder, its state, its problem, its parameters and its last values.
  Table table;
  /// The names of the columns of parameters. Those that differ between runs come first, and are so many.
  std::vector<std::string> parameters;
  std::size_t differing = 0;
  /// The parameters that changed during some run, in whose row they are missing. They count as differing.
  std::set<std::string> changed;
  /// For each row, whether the run has the table, and the path of that.
  std::vector<bool> has_table;
  std::vector<std::string> paths;
  /// For each row, the folder that groups it. Where each run has a folder to itself, that is one further up.
  std::vector<std::string> shared_folders;
  std::vector<Problem> problems;
  /// The likeliest to say which run is best comes first.
  std::vector<Measure> measures;
  /// The tables that have been seen, and the one and the parameters that were read.
  std::vector<std::string> tables;
  std::string chosen_table;
  std::vector<std::string> with;

  const std::string& name_at(Place place) const { return table.source(place).name; }
};

/// Reads a folder of runs, and after that only those that have changed.
class RunsReader {
 public:
  explicit RunsReader(std::string folder, RunsOptions options = {});

  /// Give it the same `files` each time. A run that cannot be read keeps its row, with a problem or a warning. Throws
  /// `std::errc::no_such_file_or_directory` if there are no runs.
  Runs read(Files& files);

  /// Takes each of any tables for a run. `with` is as in `RunsOptions`.
  static Runs of_tables(Files& files, const std::vector<std::string>& paths, std::vector<std::string> with = {});

 private:
  struct Row {
    /// Of its run on disk, and whether the rest has been read from that, from an earlier one, or never.
    std::uint64_t version = 0;
    enum class Age { unread, outdated, current } age = Age::unread;
    std::vector<Pinned> parameters, last_values;
    std::vector<Runs::Measure> measures;
    std::vector<std::string> changed;
    /// The columns in which the parts of the run differ at its last step.
    std::vector<std::string> of_parts;
    bool has_table = false;
    std::optional<Error> error;
    /// Null if the table is there but cannot be read.
    std::shared_ptr<const detail::RunReach> reach;
    /// These may change while the run's files do not.
    std::string state, problem, reason;
  };
  std::string path_of(const std::string& run) const;
  std::string table_of(const std::string& run) const;
  void note_changes(Files& files, const std::vector<std::string>& runs);
  void learn_layout(Files& files, const std::vector<std::string>& runs, bool is_first);
  void learn_layout_of(Files& files, const std::string& path);
  void read_rows(Files& files, const std::vector<std::string>& runs);
  void read_row(Files& files, const std::string& run, Row& row) const;
  void judge_health(Files& files, const std::string& run, Row& row) const;
  Runs gather(Files& files, const std::vector<std::string>& runs, const std::vector<std::string>& folders);

  std::string folder_;
  RunsOptions options_;
  bool finds_parameters_;
  std::vector<std::string> tables_;
  std::map<std::string, Row> rows_;
};

/// A line for each kind of problem, such as "2 diverged: a.zip (loss is NaN), b.zip (loss is inf)".
std::vector<std::string> describe_problems(const Runs& runs);

/// Adds the values of `Query::per_run` before the last values, also for runs that have not finished. They are missing
/// for a file that holds several runs. The paths and parameters are those of `runs`.
Runs with_values_per_run(Files& files, Runs runs, Query query);

/// The columns in which runs must agree to be averaged unasked: enough parameters to tell the settings apart, and
/// the folder if that tells more than a date or a seed. If runs then differ in no seed, they include the source, so
/// none are averaged, unless those are a few retries among many seeds. `seeds` is as `Query::runs`.
std::vector<std::string> usual_keys(const Runs& runs, const std::vector<std::string>& seeds = {});
/// Names the retries that `usual_keys` averages like any other run. Empty if there are none.
std::string describe_retries(const Runs& runs, const std::vector<std::string>& seeds = {});

}  // namespace datafs
