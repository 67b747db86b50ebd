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
      if (const auto missing = static_cast<std::size_t>(std::ranges::count_if(x, is_nan<T>)); missing != 0) {
        LargeArray kept(all.dtype(), {x.size() - missing});
        std::ranges::remove_copy_if(x, kept.data<T>(), is_nan<T>);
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
  both.squares += moments_of(complex_part(present(), true)).squares;
  return moments_.emplace(both);
}

std::span<const double> Sample::values() {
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
