#include "datafs/stats/detail/sample.hpp"

#include <algorithm>

#include "datafs/stats/detail/large_array.hpp"
#include "datafs/stats/detail/quantiles.hpp"
#include "datafs/store/convert.hpp"

namespace datafs::detail {
namespace {

Array without_missing(const Array& all) {
  if (all.has_missing_rows()) {
    Builder kept(all.dtype());
    const RowMarks& gaps = all.gaps();
    std::size_t begin = 0;
    for (RowRange gap = gaps.range_from(0); gap.begin < gaps.end(); gap = gaps.range_from(gap.end))
      kept.append(all.slice(std::exchange(begin, gap.end), gap.begin));
    kept.append(all.slice(begin, all.rows()));
    return kept.pin();
  }
  return visit(all.dtype(), [&]<class T>(std::type_identity<T>) {
    if constexpr (has_nan(dtype_of<T>)) {
      const auto x = all.numbers<T>();
      if (const auto missing = static_cast<std::size_t>(std::ranges::count_if(x, is_gap<T>)); missing != 0) {
        LargeArray kept(all.dtype(), {x.size() - missing});
        std::ranges::remove_copy_if(x, kept.data<T>(), is_gap<T>);
        return kept.array();
      }
    }
    return all;
  });
}

template <class Map>
Array map_complex(const Array& array, Map map) {
  const View<std::complex<double>> z(array.astype(DType::complex128));
  std::vector<double> mapped(z.size());
  std::ranges::transform(z, mapped.begin(), map);
  return mapped;
}

}  // namespace

Array complex_part(const Array& array, bool imaginary) {
  return map_complex(array, [&](std::complex<double> z) { return imaginary ? z.imag() : z.real(); });
}

// A step weighs as much as its rows do, so that the mean of the steps is that of the rows.
void Sample::take_steps_together(const Array& steps) {
  if (dtype() == DType::string) return;
  const View<std::int64_t> numbers(steps.astype(DType::int64));
  std::vector<std::size_t> places(all_.rows()), starts;
  std::size_t size = 0;
  for (const RowRange run : run_rows()) {
    const std::size_t first = size;
    if (run.begin != 0) starts.push_back(first);
    for (std::size_t row = run.begin; row < run.end; ++row) {
      places[row] = numbers[row] < 0 ? size : first + static_cast<std::size_t>(numbers[row]);
      size = std::max(size, places[row] + 1);
    }
  }
  const View<double> row_weights(all_weights_ ? all_weights_->astype(DType::float64) : Array(1.0));
  std::vector<double> weights;
  const auto means_of = [&](const Array& values) {
    const View<double> x(values.astype(DType::float64));
    std::vector<double> means(size, std::numeric_limits<double>::quiet_NaN());
    weights.assign(size, 0);
    for (std::size_t row = 0; row < x.size(); ++row) {
      if (all_.is_missing(row)) continue;
      const double weight = row_weights[all_weights_ ? row : 0], total = weights[places[row]] += weight;
      double& mean = means[places[row]];
      if (is_gap(mean) || is_failed(x[row])) {
        mean = x[row];
      } else if (weight != 0 && is_finite(mean)) {
        mean += (x[row] - mean) * weight / total;
      }
    }
    return means;
  };
  if (is_complex(dtype())) {
    const std::vector<double> real = means_of(complex_part(all_, false)),
                              imaginary = means_of(complex_part(all_, true));
    std::vector<std::complex<double>> means(size);
    std::ranges::transform(real, imaginary, means.begin(), [](double a, double b) { return std::complex(a, b); });
    of_steps_ = std::make_shared<Sample>(std::move(means), std::move(starts));
    return;
  }
  const Array means = means_of(all_);
  const double most = weights.empty() ? 0 : std::ranges::max(weights);
  const bool are_alike =
      !all_weights_ && std::ranges::all_of(weights, [&](double it) { return it == 0 || it == most; });
  of_steps_ = std::make_shared<Sample>(means, std::move(starts), are_alike ? std::optional<Array>() : Array(weights));
}

Item Sample::reduce(const Reducer& reducer) {
  const ReducerDefinition& definition = reducer.definition();
  if (of_steps_ && definition.of_runs) return of_steps_->reduce(reducer);
  const bool weighs = all_weights_ && definition.weighted;
  const bool has_failed =
      !definition.takes_failed && has_nan(dtype()) && moments().has_failed() && count_failed(all_) != 0;
  if (has_failed || (weighs && weighted_moments().has_failed()))
    return has_nan(checked_result_type(reducer, dtype())) ? Item(failed_number<double>) : Item();
  return weighs ? definition.weighted(*this) : definition.reduce(*this);
}

std::span<const double> Sample::weights() {
  if (weights_) return weights_->numbers<double>();
  const View<double> given(converted_in_parts(all_weights_.value_or(Array()), DType::float64));
  if (given.rows() != all_.rows()) fail(Errc::wrong_shape, "it has {} rows, but {} weights", all_.rows(), given.rows());
  if (count() == all_.rows()) return weights_.emplace(given).numbers<double>();
  LargeArray kept(DType::float64, {count()});
  for (std::size_t row = 0, i = 0; row < all_.rows(); ++row) {
    if (!all_.is_missing(row)) kept.data<double>()[i++] = given[row];
  }
  return weights_.emplace(kept.array()).numbers<double>();
}

// A weight that is missing or negative fails them.
const WeightedMoments& Sample::moments_with_weights() {
  if (weighted_moments_) return *weighted_moments_;
  if (!is_real(dtype())) fail(Errc::wrong_type, "only real numbers can be weighted, not {}", to_string(dtype()));
  const std::span<const double> x = values(), w = weights();
  Moments m{.centre = is_finite(moments().mean()) ? moments().mean() : 0};
  double squared = 0, moved = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (!(w[i] >= 0)) return weighted_moments_.emplace(WeightedMoments{{.count = 1, .sum = failed_number<double>}, 1});
    m.count += w[i];
    squared += w[i] * w[i];
    moved += w[i] == 0 ? 0 : w[i] * (x[i] - m.centre);
  }
  if (m.count == 0) return weighted_moments_.emplace();
  m.offset = moved / m.count;
  m.sum = m.count * (m.centre + m.offset);
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double deviation = x[i] - m.centre - m.offset;
    m.squares += w[i] == 0 ? 0 : w[i] * deviation * deviation;
  }
  return weighted_moments_.emplace(WeightedMoments{m, squared});
}

const Array& Sample::present() {
  if (!present_) present_ = without_missing(all_);
  return *present_;
}

std::size_t Sample::count() {
  return moments_ || is_float(dtype()) ? static_cast<std::size_t>(moments().count) : present().rows();
}

const Moments& Sample::moments() {
  if (moments_) return *moments_;
  if (!is_complex(dtype())) return moments_.emplace(moments_of(all_.has_missing_rows() ? present() : all_));
  Moments both = moments_of(complex_part(present(), false));
  const Moments imaginary = moments_of(complex_part(present(), true));
  both.squares += imaginary.squares;
  if (imaginary.has_failed()) both.sum = imaginary.sum;
  return moments_.emplace(both);
}

std::span<const double> Sample::values() {
  if (dtype() == DType::float64 && moments_ && moments_->count == static_cast<double>(all_.rows()))
    return all_.numbers<double>();
  if (!values_) {
    values_ = is_complex(dtype()) ? map_complex(present(), [](std::complex<double> z) { return std::abs(z); })
                                  : converted_in_parts(present(), DType::float64);
  }
  return values_->numbers<double>();
}

double Sample::quantile(double fraction) {
  constexpr std::size_t piece = std::size_t{1} << 16, most_copied = 4 * piece;
  if (all_.rows() > most_copied) {
    const auto part = [&](std::size_t i) { return all_.slice(i * piece, (i + 1) * piece); };
    return quantile_of_pieces((all_.rows() + piece - 1) / piece, part, fraction);
  }
  if (scratch_.empty()) scratch_.assign(values().begin(), values().end());
  return quantile_in_place(scratch_, fraction);
}

std::vector<RowRange> Sample::run_rows() const {
  std::vector<RowRange> runs = {{0, all_.rows()}};
  for (const std::size_t start : run_starts_) {
    runs.back().end = start;
    runs.push_back({start, all_.rows()});
  }
  return runs;
}

std::optional<std::size_t> Sample::nth_present(RowRange rows, std::size_t n) const {
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    if (!all_.is_missing(row) && n-- == 0) return row;
  }
  return std::nullopt;
}

const RunSeries& Sample::series() {
  if (series_) return *series_;
  RunSeries series{values()};
  const bool has_gaps = series.values.size() != all_.rows();
  std::size_t begin = 0;
  for (const RowRange rows : run_rows()) {
    std::size_t end = begin + (rows.end - rows.begin);
    for (std::size_t row = rows.begin; has_gaps && row < rows.end; ++row) end -= all_.is_missing(row) ? 1 : 0;
    if (end != begin) series.runs.push_back({std::exchange(begin, end), end});
  }
  return series_.emplace(std::move(series));
}

double Sample::tau() {
  if (!tau_) tau_ = correlation_time(series(), moments().mean(), std::sqrt(moments().variance(1)));
  return *tau_;
}

}  // namespace datafs::detail
