// The rows of a plot, which come in batches and are never all held.
#pragma once

#include <map>

#include "datafs/plot/detail/roles.hpp"

namespace datafs::detail {

class Numbering;
class RunSurvey;

struct PlotBatch {
  Table table;
  /// No run goes on from one path into the next.
  bool starts_path = true;
  /// If they were asked for, the columns that tell the runs of its path apart, as for `stats`.
  Names runs;
};

struct PlotRows {
  /// What each batch must have.
  struct Wanted {
    Names columns;
    bool runs = false;
    /// Whether the rows will be reduced to statistics.
    bool reduces = false;
    /// Those of `counted` that are values of frames, or that the parts of a run agree in, have gaps, but for one row of
    /// each step and group.
    Names counted, groups;
  };
  /// Is called in the order of the rows, and says whether to go on.
  using InOrder = std::function<bool()>;
  /// Is called for each batch, on any thread.
  using Reader = std::function<InOrder(const PlotBatch& batch)>;

  static constexpr std::size_t head_rows = 65536;
  /// How many rows of a table make a batch of a few MiB.
  static std::size_t rows_at_once(const Table& table);

  /// The first rows, with all the columns and their hints.
  Table head;
  /// Goes through the rows from the start, and says whether it got to the end.
  std::function<bool(const Wanted& wanted, const Reader& read)> scan;
  /// For a heat map, which picks its rows.
  std::function<Table()> whole;
  /// The column that weighs the rows, if any. One that is only declared weighs a run's rows against each other, and
  /// not the runs at one step.
  std::string weight;
  bool is_weight_asked_for = false;
  /// If the rows are statistics: the runs that they were made from, and how, such as "over source".
  std::shared_ptr<const RunSurvey> survey;
  std::string how;
  /// Whether each row stands for a whole run.
  bool are_runs = false;
  /// A column that `scan` gives if it is wanted, with the name of the state of each row's run. Empty if there is none.
  std::string states;
  /// If some paths are not drawn: the series of all the paths, given their keys. They settle colours and names.
  std::function<Numbering(const Names& keys)> all_series;

  const char* noun() const { return are_runs ? "runs" : "rows"; }
};

/// For `PlotRows::how`.
inline std::string how_interpolated(const std::string& x) { return "interpolated along " + x; }

/// As `PlotRows::Wanted::counted` says. The rows have the marks of their steps.
Table counted_once(const Table& rows, const PlotRows::Wanted& wanted);
PlotRows rows_of(const Table& table, const RoleOptions& roles = {});
/// Gives `read` one batch in slices of `PlotRows::rows_at_once`, and says whether it got to the end.
bool read_in_slices(const PlotBatch& batch, const PlotRows::Reader& read);
Plot plot_rows(const PlotRows& rows, const PlotOptions& options);

/// Empty if `name` is.
inline View<double> numbers_if_named(const Table& batch, const std::string& name) {
  return name.empty() ? View<double>() : batch.column<double>(name);
}

/// The rows of a batch that have the same keys.
struct Part {
  std::size_t row(std::size_t i) const { return rows.empty() ? i : rows[i]; }

  /// As text, so that a key is the same whatever type a file gives it.
  Names keys;
  std::size_t size = 0;
  /// Empty if they are all the rows.
  std::vector<std::size_t> rows;
};

/// In order of first appearance.
std::vector<Part> parts_of(const Table& batch, const Names& keys);

/// Whether x rises from each of its rows to the next.
bool rises_throughout(const Part& part, const View<double>& x);
/// Whether row `a` comes before row `b`. The first key counts most, and NaN comes last.
inline bool comes_before(std::span<const View<double>> keys, std::size_t a, std::size_t b) {
  for (const View<double>& key : keys) {
    if (key[a] < key[b] || key[b] < key[a]) return key[a] < key[b];
    if (is_nan(key[a]) != is_nan(key[b])) return is_nan(key[b]);
  }
  return false;
}
/// In each part, it begins with that part's number in `firsts` and goes up by `step`.
Array column_of_parts(const std::vector<Part>& parts, const std::vector<std::size_t>& firsts, std::size_t step);

/// Numbers the values of some keys in order of first appearance.
class Numbering {
 public:
  std::size_t number(const Names& keys);
  std::optional<std::size_t> find(const Names& keys) const;
  std::size_t size() const { return all_.size(); }
  const Names& keys(std::size_t number) const { return all_[number]; }
  /// The values of one key, without what all have in common if they are paths.
  Names texts(std::size_t key, bool are_paths) const;

 private:
  std::map<Names, std::size_t> numbers_;
  std::vector<Names> all_;
};

/// The values that the keys have in the rows.
Numbering keys_in(const PlotRows& rows, const Names& keys);

/// The place of each row among the categories of `x`.
View<double> places_of(const Table& batch, const std::string& x, Numbering& categories);

struct PlotSeries {
  std::size_t number = 0;
  std::string label;
  std::size_t style = 0;
  /// Whether there is no other, be it drawn or not; and how many styles they all take.
  bool is_alone = true;
  std::size_t styles = 1;
};

/// In the order of the legend. Runs of one path share their label and style if there are several paths.
std::vector<PlotSeries> named_series(const Numbering& found, const Table& head, const Roles& roles,
                                     const Names& legend);

}  // namespace datafs::detail
