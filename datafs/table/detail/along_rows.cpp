#include "datafs/table/detail/along_rows.hpp"

#include <algorithm>
#include <array>

#include "datafs/table/detail/operators.hpp"
#include "datafs/table/detail/spool.hpp"

namespace datafs::detail {
namespace {

Array differences(std::span<const Array> arguments, const GroupedRows& order) {
  const Array& x = arguments[0];
  LargeArray before(x.dtype(), x.shape());
  const std::size_t row_size = x.cell_size() * item_size(x.dtype());
  std::string missing(x.rows() / 8 + 1, '\0');  // a bit for each row
  for (const RowRange run : order.ranges) {
    for (std::size_t i = run.begin; i < run.end; ++i) {
      const std::size_t row = order.row_at(i);
      char* const out = before.data() + row * row_size;
      if (i != run.begin && !x.gaps().has(order.row_at(i - 1))) {
        std::copy_n(x.bytes().data() + order.row_at(i - 1) * row_size, row_size, out);
        continue;
      }
      fill_missing(x.dtype(), out, x.cell_size());
      if (!has_nan(x.dtype())) missing[row / 8] = static_cast<char>(missing[row / 8] | 1 << row % 8);
    }
  }
  return apply_function("-", std::array{x, before.array().with_gaps(RowMarks::from_bytes(missing))});
}

// Calls `each(length, at)` for every run and element of the cell. `at(i)` is where that series has its number i.
template <class Each>
void for_each_series(const Array& x, const GroupedRows& order, Each each) {
  for (const RowRange run : order.ranges) {
    for (std::size_t element = 0; element < x.cell_size(); ++element)
      each(run.end - run.begin, [&](std::size_t i) { return order.row_at(run.begin + i) * x.cell_size() + element; });
  }
}

Array running_sums(std::span<const Array> arguments, const GroupedRows& order) {
  const Array& x = arguments[0];
  if (is_float(x.dtype())) {
    const View<double> terms(converted_in_parts(x, DType::float64));
    LargeArray sums(DType::float64, x.shape());
    for_each_series(x, order, [&](std::size_t length, auto at) {
      long double sum = 0;
      for (std::size_t i = 0; i < length; ++i) {
        const double term = terms[at(i)];
        sums.data<double>()[at(i)] = is_gap(term) ? term : static_cast<double>(sum += term);
      }
    });
    return sums.array();
  }
  const View<std::int64_t> whole(converted_in_parts(x, DType::int64));  // missing rows hold 0
  LargeArray sums(DType::int64, x.shape());
  for_each_series(x, order, [&](std::size_t length, auto at) {
    std::int64_t sum = 0;
    for (std::size_t i = 0; i < length; ++i) {
      if (__builtin_add_overflow(sum, whole[at(i)], &sum))
        fail(Errc::too_large, "the sum does not fit in int64; multiply by 1.0 to use floats");
      sums.data<std::int64_t>()[at(i)] = x.is_missing(at(i) / x.cell_size()) ? 0 : sum;
    }
  });
  return sums.array().with_gaps(x.gaps());
}

struct Tally {
  Tally with(double x) const { return is_gap(x) ? *this : Tally{sum + x, count + 1}; }
  long double sum = 0;
  std::size_t count = 0;
};

// A window is the end of one block of its own length and the start of the next. So nothing is ever subtracted, and a
// huge or infinite value leaves no trace once it has passed.
Array rolling_means(std::span<const Array> arguments, const GroupedRows& order) {
  const Array& length_given = arguments[1];
  if (!length_given.is_scalar() || !is_integer(length_given.dtype()) || length_given.is_missing(0) ||
      length_given.as<double>() < 1)
    fail(Errc::wrong_type, "the window must be one whole number from 1 up");
  const auto window = length_given.as<std::size_t>();
  const View<double> x(converted_in_parts(arguments[0], DType::float64));
  LargeArray all(DType::float64, x.shape());
  double* const means = all.data<double>();
  std::fill_n(means, x.size(), std::numeric_limits<double>::quiet_NaN());
  std::vector<Tally> ends(std::min(window, x.rows()) + 1);  // of the block before, from each place on
  for_each_series(x, order, [&](std::size_t length, auto at) {
    Tally start;
    for (std::size_t i = 0; i < length; ++i) {
      const std::size_t place = i % window;
      if (place == 0 && i != 0) {
        for (std::size_t k = window; k-- > 0;) ends[k] = ends[k + 1].with(x[at(i - window + k)]);
        start = {};
      }
      start = start.with(x[at(i)]);
      if (i + 1 < window || is_gap(x[at(i)])) continue;
      means[at(i)] = static_cast<double>((ends[place + 1].sum + start.sum) / (ends[place + 1].count + start.count));
    }
  });
  return all.array();
}

struct RowFunction {
  std::string_view name;
  std::size_t arguments;
  Array (*apply)(std::span<const Array>, const GroupedRows&);
};

constexpr std::array<RowFunction, 3> row_functions = {
    {{"diff", 1, differences}, {"cumsum", 1, running_sums}, {"rolling_mean", 2, rolling_means}}};

}  // namespace

bool goes_along_rows(std::string_view name, std::size_t arguments) {
  const auto* found = std::ranges::find(row_functions, name, &RowFunction::name);
  return found != row_functions.end() && found->arguments == arguments;
}

Array apply_along_rows(std::string_view name, std::span<const Array> arguments, const GroupedRows& order) {
  return in_function(name, [&] {
    if (!is_real(arguments[0].dtype()))
      fail(Errc::wrong_type, "it takes real numbers, not {}", to_string(arguments[0].dtype()));
    return std::ranges::find(row_functions, name, &RowFunction::name)->apply(arguments, order);
  });
}

}  // namespace datafs::detail
