// What a row of a `Log` makes of a stat's rows below it. docs/tables.md defines it.
#pragma once

#include "datafs/stats/detail/sample.hpp"

namespace datafs::detail {

/// The hidden aggregate that says what a mean weighs: the count of the lowest rows below it, or their weights' sum.
inline constexpr std::string_view total_weight_name = "datafs.weight";
const Reducer& total_weight();

struct RowsBelow {
  /// The same of one element of the cell.
  RowsBelow element(std::size_t i) const;

  Array values;
  /// One for each row, or for each element. Without them, all weigh 1.
  std::optional<Array> weights;
  /// Of means, each one's own `err`.
  std::optional<Array> errors;
  /// Whether the values are means of lower rows. Only `mean` and `err` then heed the weights.
  bool are_means = false;
  /// Whether the weights count rows. One that is not known is then taken to be as the others.
  bool are_counted = false;
  /// Whether each row is an independent run.
  bool are_runs = false;
};

/// The aggregates of rows that have one element each.
class RollUp {
 public:
  /// `rows` must outlive it.
  explicit RollUp(const RowsBelow& rows) : rows_(rows), plain_(rows.values) {
    if (rows.weights) take_weights(*rows.weights);
  }

  Item reduce(const Reducer& reducer);
  Sample& sample() { return plain_; }

 private:
  void take_weights(const Array& given);
  bool weighs(const Reducer& reducer) const;
  Item of_series(const Reducer& reducer);
  Item error_between_runs(const Reducer& err);
  double error(const Reducer& err);
  double error_from_lower_errors();
  double sum_of_weights();

  const RowsBelow& rows_;
  Sample plain_;
  std::optional<View<double>> weights_;
  std::unique_ptr<Sample> weighted_;  // unless the weights change nothing
};

/// One row for each reducer. `found`, if given, is told of the caveats that hold for the first element that has any.
std::vector<Array> roll_up(const RowsBelow& rows, std::span<const Reducer> reducers,
                           const std::function<void(const Caveat&, std::string)>& found);

}  // namespace datafs::detail
