// The rows of a query's paths, in batches, read on all cores. Every query stands on this.
#pragma once

#include "datafs/query/detail/path_rows.hpp"
#include "datafs/stats/detail/pipeline.hpp"

namespace datafs::detail {

class Scan {
 public:
  /// Opens the first path, or else the one at `first`. The query must outlive it.
  Scan(Files& files, const Query& query, ScanPlan plan, std::size_t first = 0);

  /// The column that says which path a row is from. Empty if there is none.
  const std::string& label() const { return setup_.label; }
  /// Whether the first path has such a column.
  bool has(const std::string& name) const {
    return first_->has(name) || std::ranges::count(query_.per_run, name, &Query::Calculation::name) != 0;
  }
  /// The column of the batches that weighs their rows; empty if there is none. Unless `Query::weight` is given, there
  /// is one only for a plan that `reduces`.
  const std::string& weight() const { return weight_; }
  /// The positions of the paths that it reads: all, or the first part of each run.
  const std::vector<std::size_t>& positions() const { return positions_; }
  /// What the label says of the path at that position.
  std::string source_at(std::size_t position) const { return source_of_rows(setup_, position); }
  /// After `run`: the `Batch::left_out` that have rows.
  const std::vector<Table>& left_out() const { return left_out_; }
  /// Of the first path, before `run`.
  Schema schema() const { return first_->schema(); }
  /// It may still be changed before `run`.
  ScanPlan& plan() { return setup_.plan; }

  /// Calls `prepare` for each batch on any thread, and then what that returns in the order of the rows, until one
  /// says to stop. Then it gives the warnings. Throws for a name that no path had.
  void run(const std::function<Consume(Batch&)>& prepare);
  /// In place of `run`: that path as one batch, with its label, if it has one, under this name.
  Table first_path_alone(const std::string& label);

 private:
  std::size_t path_at(std::size_t job) const;
  Job job_of(const std::shared_ptr<PathRows>& rows, const std::function<Consume(Batch&)>& prepare);
  void judge_and_consume(const std::function<Job(std::size_t, std::size_t)>& open,
                         const std::function<void(std::size_t)>& progress);
  void take_in(const PathFindings& found, const std::string& path);
  void compare_steps(const RunSteps& steps);
  void check_units(const Pinned& column, const std::string& path);
  void check_names_were_found() const;
  bool has_found_all_names() const;

  Files& files_;
  const Query& query_;
  ScanSetup setup_;
  std::vector<std::size_t> positions_;
  std::shared_ptr<PathRows> first_;

  std::string weight_;
  std::optional<bool> is_weighted_;
  CounterRounds rounds_;
  Alignment alignment_;
  PooledSettings settings_;
  std::vector<Table> left_out_;
  Warnings warnings_;
  BurnIn burn_in_;
  std::size_t paths_read_ = 0;
  std::size_t abandoned_rows_ = 0;
  std::vector<StepSpan> spans_;
  std::vector<ScannedReach> reaches_;  // of each path, while they are judged
  struct Lacked {
    std::size_t paths = 0;
    std::vector<std::string> columns;  // of the last of them
  };
  std::map<std::string, Lacked> lacked_;
  // What the first path that has each of these has.
  std::map<std::string, bool> globs_;
  std::map<std::string, ParameterPlace> parameters_;
  std::map<std::string, std::pair<Meta, std::string>> units_;
};

/// For each path, whether one of the globs matches it. Throws, naming `option`, if they match any other path.
std::vector<bool> paths_matching(Files& files, const Names& paths, const Names& globs, std::string_view option);

/// For what is no fault.
void remark(const Files& files, const Query& query, const std::string& message);
void report(const Warnings& warnings, const Files& files);

}  // namespace datafs::detail
