#include "datafs/log/detail/roll_up.hpp"

#include <algorithm>
#include <numeric>

#include "datafs/base/default_floats.hpp"
#include "datafs/stats/detail/parallel.hpp"

namespace datafs::detail {
namespace {

View<double> with_unknown_counts_filled(const View<double>& counts) {
  const Moments known = moments_of(counts);
  if (known.count == static_cast<double>(counts.size())) return counts;
  std::vector<double> filled(counts.begin(), counts.end());
  std::ranges::replace_if(filled, is_gap<double>, known.count == 0 ? 1 : known.mean());
  return View<double>(std::move(filled));
}

bool are_alike_and_positive(const View<double>& weights) {
  return std::ranges::all_of(weights, [&](double weight) { return weight > 0 && weight == weights.front(); });
}

std::vector<std::size_t> all_rows_but_the_first(const Array& array) {
  std::vector<std::size_t> rows(std::max<std::size_t>(array.rows(), 1) - 1);
  std::iota(rows.begin(), rows.end(), 1);
  return rows;
}

// A complex mean is that of its parts, and their variances add up.
Item of_complex_parts(std::string_view built_in, double real, double imaginary) {
  if (built_in == "mean") return std::complex(real, imaginary);
  if (is_failed(real) || is_failed(imaginary)) return failed_number<double>;
  return built_in.starts_with("var") ? real + imaginary : std::hypot(real, imaginary);
}

Item reduce_with_weights(const Reducer& reducer, const Array& values, const std::vector<std::size_t>& run_starts,
                         const Array& weights) {
  if (!is_complex(values.dtype())) return Sample(values, run_starts, weights).reduce(reducer);
  const auto of_part = [&](bool imaginary) {
    return std::get<double>(Sample(complex_part(values, imaginary), run_starts, weights).reduce(reducer));
  };
  return of_complex_parts(reducer.definition().built_in, of_part(false), of_part(true));
}

}  // namespace

const Reducer& total_weight() {
  static const Reducer reducer = define_reducer(
      std::string(total_weight_name),
      {.result_type = [](DType) { return std::optional(DType::float64); }, .built_in = total_weight_name});
  return reducer;
}

RowsBelow RowsBelow::element(std::size_t i) const {
  RowsBelow one = *this;
  one.values = column_of(values, i);
  if (weights) one.weights = column_of(*weights, i);
  if (errors) one.errors = column_of(*errors, i);
  return one;
}

void RollUp::take_weights(const Array& given) {
  const View<double> weights(given.astype(DType::float64));
  weights_ = rows_.are_counted ? with_unknown_counts_filled(weights) : weights;
  if (!are_alike_and_positive(*weights_))
    weighted_ = std::make_unique<Sample>(rows_.values, std::vector<std::size_t>(), *weights_);
}

bool RollUp::weighs(const Reducer& reducer) const {
  const ReducerDefinition& definition = reducer.definition();
  if (!weighted_ || !definition.weighted) return false;
  if (rows_.are_means) return definition.built_in == "mean" || definition.built_in == "err";
  return definition.built_in != "mode" && !(is_complex(rows_.values.dtype()) && definition.built_in == "zero_ratio");
}

Item RollUp::reduce(const Reducer& reducer) {
  const std::string_view built_in = reducer.definition().built_in;
  if (built_in == total_weight_name) return sum_of_weights();
  if (built_in == "err" && (rows_.are_runs || rows_.errors)) return error(reducer);
  return of_series(reducer);
}

Item RollUp::of_series(const Reducer& reducer) {
  if (!weighs(reducer)) return plain_.reduce(reducer);
  if (is_complex(rows_.values.dtype())) return reduce_with_weights(reducer, rows_.values, {}, *weights_);
  return weighted_->reduce(reducer);
}

Item RollUp::error_between_runs(const Reducer& err) {
  static const Reducer sem("sem");
  if (!weighted_) return plain_.reduce(sem);
  return reduce_with_weights(err, rows_.values, all_rows_but_the_first(rows_.values), *weights_);
}

// A few means say little by their spread, and short blocks little by their own errors.
double RollUp::error(const Reducer& err) {
  const double from_spread = std::get<double>(rows_.are_runs ? error_between_runs(err) : of_series(err));
  if (!rows_.errors || is_failed(from_spread)) return from_spread;
  return std::fmax(from_spread, error_from_lower_errors());
}

// A mean of one row has no error of its own, and adds nothing.
double RollUp::error_from_lower_errors() {
  const View<double> errors(rows_.errors->astype(DType::float64));
  std::optional<double> squares;
  for (std::size_t row = 0; row < std::min(errors.rows(), rows_.values.rows()); ++row) {
    const double part = errors[row] * (weights_ ? (*weights_)[row] : 1);
    if (!is_nan(part)) squares = squares.value_or(0) + part * part;
  }
  return squares ? std::sqrt(*squares) / sum_of_weights() : std::numeric_limits<double>::quiet_NaN();
}

double RollUp::sum_of_weights() {
  if (!weights_) return static_cast<double>(plain_.count());
  const bool has_gaps = plain_.count() != rows_.values.rows();
  double sum = 0;
  for (std::size_t row = 0; row < weights_->rows(); ++row) {
    if (has_gaps && rows_.values.is_missing(row)) continue;
    if (!((*weights_)[row] >= 0)) return failed_number<double>;
    sum += (*weights_)[row];
  }
  return sum;
}

std::vector<Array> roll_up(const RowsBelow& rows, std::span<const Reducer> reducers,
                           const std::function<void(const Caveat&, std::string)>& found) {
  const DefaultFloats floats;
  const std::size_t elements = rows.values.cell_size();
  const auto builders = [&] {
    std::vector<Builder> made;
    for (const Reducer& reducer : reducers) made.emplace_back(checked_result_type(reducer, rows.values.dtype()));
    return made;
  };
  struct Part {
    std::vector<Builder> results;
    std::vector<std::pair<const Caveat*, std::string>> caveats;
  };
  std::vector<Part> parts(std::min(elements, std::clamp<std::size_t>(rows.values.size() >> 18, 1, 64)));
  parallel_for(parts.size(), [&](std::size_t task) {
    Part& part = parts[task] = {builders()};
    for (std::size_t i = elements * task / parts.size(); i < elements * (task + 1) / parts.size(); ++i) {
      const RowsBelow element = rows.element(i);
      RollUp aggregates(element);
      for (std::size_t r = 0; r < reducers.size(); ++r) part.results[r].push_item(aggregates.reduce(reducers[r]));
      if (!found || !part.caveats.empty()) continue;
      find_caveats(aggregates.sample(), reducers, [&](const Caveat& caveat, std::string figures) {
        part.caveats.emplace_back(&caveat, std::move(figures));
      });
    }
  });
  const auto doubted = std::ranges::find_if(parts, [](const Part& part) { return !part.caveats.empty(); });
  if (doubted != parts.end()) {
    for (const auto& [caveat, figures] : doubted->caveats) found(*caveat, figures);
  }
  Shape shape = rows.values.cell();
  shape.insert(shape.begin(), 1);
  std::vector<Array> reduced;
  for (Builder& whole : builders()) {
    for (const Part& part : parts) whole.append(part.results[reduced.size()].pin());
    reduced.push_back(whole.pin().reshaped(shape));
  }
  return reduced;
}

}  // namespace datafs::detail
