#pragma once

#include <optional>

#include "datafs/stats/detail/moments.hpp"
#include "datafs/stats/detail/series.hpp"
#include "datafs/stats/detail/warnings.hpp"
#include "datafs/stats/reducer.hpp"

namespace datafs::detail {

/// What a reducer sees: one element for each row. It keeps what several reducers share.
class Sample {
 public:
  /// `run_starts` are the rows, but for the first, at which a run begins. `weights` has a real number for each row.
  explicit Sample(Array column, std::vector<std::size_t> run_starts = {}, std::optional<Array> weights = {})
      : all_(std::move(column)), run_starts_(std::move(run_starts)), all_weights_(std::move(weights)) {}

  /// For runs that have parts: the number of each row's step within its run, or -1 for a row that is a step by itself.
  /// Reducers that follow a series then see the mean of each step.
  void take_steps_together(const Array& steps);
  /// Those means, or else this.
  Sample& of_steps() { return of_steps_ ? *of_steps_ : *this; }

  /// The way to call a reducer, which heeds failed numbers and weights.
  Item reduce(const Reducer& reducer);

  DType dtype() const { return all_.dtype(); }
  /// Missing rows included.
  const Array& all() const { return all_; }
  /// Without the gaps, but with the numbers that have failed.
  const Array& present();
  std::size_t count();
  /// For complex numbers, `squares` is the sum over both parts.
  const Moments& moments();
  /// What is present, as doubles; of complex numbers, the magnitudes.
  std::span<const double> values();
  /// As numpy's default.
  double quantile(double fraction);

  /// The weight of each of `values`.
  std::span<const double> weights();
  const WeightedMoments& moments_with_weights();
  Moments weighted_moments() { return moments_with_weights().effective(); }
  bool is_one_run() const { return run_starts_.empty(); }

  /// The rows of each run, missing ones included.
  std::vector<RowRange> run_rows() const;
  /// The row of the value that comes after `n` others in `rows`.
  std::optional<std::size_t> nth_present(RowRange rows, std::size_t n) const;
  /// `values`, in their runs.
  const RunSeries& series();
  double tau();

 private:
  Array all_;
  std::vector<std::size_t> run_starts_;
  std::optional<Array> all_weights_, weights_;
  std::optional<WeightedMoments> weighted_moments_;
  std::optional<RunSeries> series_;
  std::optional<double> tau_;
  std::optional<Array> present_;
  std::optional<Array> values_;
  std::optional<Moments> moments_;
  std::vector<double> scratch_;
  std::shared_ptr<Sample> of_steps_;
};

/// One element of each cell, as a column of its own.
Array column_of(const Array& array, std::size_t element);
/// `reducer.result_type`, or else `Errc::wrong_type`.
DType checked_result_type(const Reducer& reducer, DType input);

/// Throws if a weight is negative, or is missing in a row that has a value.
void check_weights(const Array& values, const Array& weights);

/// Calls `found` for each caveat of `reducers` that holds, with the figures that show it.
void find_caveats(Sample& sample, std::span<const Reducer> reducers,
                  const std::function<void(const Caveat&, std::string)>& found);

struct ReduceContext {
  /// The rows at which a run begins, in rising order. Each range begins one anyway.
  std::span<const std::size_t> run_starts;
  /// Gets the caveats that hold, if it is given.
  Warnings* warnings = nullptr;
  /// What a warning calls one element of the cell in one range.
  std::function<std::string(std::size_t range, std::size_t element)> name;
  /// If given, one for each row.
  std::optional<Array> weights;
  /// If given, one for each row, as for `Sample::take_steps_together`.
  std::optional<Array> steps;
};

/// For each reducer, one row for each range of rows.
std::vector<Array> reduce_ranges(const Array& array, std::span<const RowRange> ranges,
                                 std::span<const Reducer> reducers, const ReduceContext& context = {});
inline Reducer define_reducer(std::string name, ReducerDefinition definition) {
  return {std::move(definition), std::move(name)};
}

/// The real or the imaginary parts of a complex array, as float64.
Array complex_part(const Array& array, bool imaginary);

}  // namespace datafs::detail
