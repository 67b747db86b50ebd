// A folder of runs as one table: what `datafs runs` prints. docs/plots.md says what counts as a run.
#pragma once

#include <map>
#include <set>

#include "datafs/catalog/runs.hpp"
#include "datafs/query/query.hpp"

namespace datafs {

struct RunsOptions {
  /// The table within each run whose last values are shown. By default one of middling length.
  std::optional<std::string> table;
  /// As `Query::with`. By default a directory or file with a usual name, such as `params` or `config.json`.
  std::vector<std::string> with;
  Progress progress;
};

struct Runs {
  /// A row for each run: its path, its folder, its state, its parameters and its last values.
  Table table;
  /// The names of the columns of parameters. Those that differ between runs come first, and are so many.
  std::vector<std::string> parameters;
  std::size_t differing = 0;
  /// The parameters that changed during some run, in whose row they are missing. They count as differing.
  std::set<std::string> changed;
  /// For each row, whether the run has the table.
  std::vector<bool> has_table;
  /// The tables of the first run, and the one and the parameters that were read.
  std::vector<std::string> tables;
  std::string chosen_table;
  std::vector<std::string> with;
};

/// Reads a folder of runs, and after that only those that have changed.
class RunsReader {
 public:
  explicit RunsReader(std::string folder, RunsOptions options = {});

  /// Give it the same `files` each time. A run that cannot be read keeps its row, with a warning. Throws
  /// `std::errc::no_such_file_or_directory` if there are no runs.
  Runs read(Files& files);

 private:
  struct Row {
    std::uint64_t version = 0;
    std::vector<Pinned> parameters, last_values;
    std::vector<std::string> changed;
    /// The columns in which the parts of the run differ at its last step.
    std::vector<std::string> of_parts;
    bool has_table = false;
    std::string problem;
  };
  void choose_layout(Files& files, const std::vector<std::string>& runs);
  const Row& row_of(Files& files, const std::string& run);

  std::string folder_;
  RunsOptions options_;
  std::vector<std::string> tables_;
  std::map<std::string, Row> rows_;
};

}  // namespace datafs
