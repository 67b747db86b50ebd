#include "datafs/table/detail/along_rows.hpp"

#include <algorithm>
#include <array>

#include "datafs/table/detail/operators.hpp"
#include "datafs/table/detail/spool.hpp"

namespace datafs::detail {
namespace {

// Calls `each(row, from)` for every row. `from` lies so many rows earlier in its run, or is `Array::no_row`.
template <class Each>
void for_each_earlier_row(const GroupedRows& order, std::int64_t rows, Each each) {
  for (const RowRange run : order.ranges) {
    for (std::size_t i = run.begin; i < run.end; ++i) {
      const std::size_t from = i - static_cast<std::size_t>(rows);  // which wraps round to beyond the run
      each(order.row_at(i), from >= run.begin && from < run.end ? order.row_at(from) : Array::no_row);
    }
  }
}

Array shifted(const Array& x, std::int64_t rows, const GroupedRows& order) {
  if (x.dtype() == DType::string) {
    std::vector<std::size_t> taken(x.rows());
    for_each_earlier_row(order, rows, [&](std::size_t row, std::size_t from) { taken[row] = from; });
    return x.take(taken);
  }
  LargeArray moved(x.dtype(), x.shape());
  const std::size_t row_size = x.cell_size() * item_size(x.dtype());
  std::string missing(x.rows() / 8 + 1, '\0');  // a bit for each row
  for_each_earlier_row(order, rows, [&](std::size_t row, std::size_t from) {
    char* const out = moved.data() + row * row_size;
    if (from != Array::no_row && !x.gaps().has(from)) {
      std::copy_n(x.bytes().data() + from * row_size, row_size, out);
      return;
    }
    fill_missing(x.dtype(), out, x.cell_size());
    if (!has_nan(x.dtype())) missing[row / 8] = static_cast<char>(missing[row / 8] | 1 << row % 8);
  });
  return moved.array().with_gaps(RowMarks::from_bytes(missing));
}

bool is_one_whole_number(const Array& x) { return x.is_scalar() && is_integer(x.dtype()) && !x.is_missing(0); }

Array lagged(std::span<const Array> arguments, const GroupedRows& order) {
  if (arguments.size() == 1) return shifted(arguments[0], 1, order);
  if (!is_one_whole_number(arguments[1])) fail(Errc::wrong_type, "the lag must be one whole number");
  return shifted(arguments[0], arguments[1].as<std::int64_t>(), order);
}

Array differences(std::span<const Array> arguments, const GroupedRows& order) {
  return apply_function("-", std::array{arguments[0], shifted(arguments[0], 1, order)});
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

// By trapezoids between the rows that have both numbers.
Array running_integrals(std::span<const Array> arguments, const GroupedRows& order) {
  if (!is_real(arguments[1].dtype()) || !arguments[1].cell().empty())
    fail(Errc::wrong_type, "its second argument must be one real number for each row");
  const Table both({{"y", arguments[0]}, {"x", arguments[1]}});
  const View<double> y(converted_in_parts(both.column("y"), DType::float64));
  const View<double> x(converted_in_parts(both.column("x"), DType::float64));
  LargeArray areas(DType::float64, y.shape());
  for_each_series(y, order, [&](std::size_t length, auto at) {
    long double area = 0, last_x = 0, last_y = 0;
    bool has_begun = false;
    for (std::size_t i = 0; i < length; ++i) {
      const double this_x = x[at(i) / y.cell_size()], this_y = y[at(i)];
      double& result = areas.data<double>()[at(i)];
      result = std::numeric_limits<double>::quiet_NaN();
      if (is_gap(this_x) || is_gap(this_y)) continue;
      if (std::exchange(has_begun, true)) area += (this_x - last_x) * (this_y + last_y) / 2;
      const bool has_failed = std::isnan(area) || is_nan(this_x) || is_nan(this_y);
      result = has_failed ? failed_number<double> : static_cast<double>(area);
      last_x = this_x;
      last_y = this_y;
    }
  });
  return areas.array();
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
  if (!is_one_whole_number(length_given) || length_given.as<double>() < 1)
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
  std::size_t least_arguments, most_arguments;
  Array (*apply)(std::span<const Array>, const GroupedRows&);
  bool takes_any_type = false;
};

constexpr std::array<RowFunction, 5> row_functions = {{{"diff", 1, 1, differences},
                                                       {"lag", 1, 2, lagged, true},
                                                       {"cumsum", 1, 1, running_sums},
                                                       {"integral", 2, 2, running_integrals},
                                                       {"rolling_mean", 2, 2, rolling_means}}};

}  // namespace

bool goes_along_rows(std::string_view name, std::size_t arguments) {
  const auto* found = std::ranges::find(row_functions, name, &RowFunction::name);
  return found != row_functions.end() && arguments >= found->least_arguments && arguments <= found->most_arguments;
}

Array apply_along_rows(std::string_view name, std::span<const Array> arguments, const GroupedRows& order) {
  return in_function(name, [&] {
    const RowFunction& function = *std::ranges::find(row_functions, name, &RowFunction::name);
    if (!function.takes_any_type && !is_real(arguments[0].dtype()))
      fail(Errc::wrong_type, "it takes real numbers, not {}", to_string(arguments[0].dtype()));
    return function.apply(arguments, order);
  });
}

Array total_of_run(std::string_view name, std::span<const Array> arguments, const GroupedRows& order) {
  if (order.ranges.size() > 1)
    fail(Errc::wrong_shape, "each part of the run has its own {}; name the parts with StatsQuery::by or Query::runs",
         name);
  const Array running = apply_along_rows(name, arguments, order);
  const View<double> numbers(running);
  std::vector<double> totals(running.cell_size(), std::numeric_limits<double>::quiet_NaN());
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (!is_gap(numbers[i])) totals[i % totals.size()] = numbers[i];
  }
  Shape shape = running.cell();
  if (!shape.empty()) shape.insert(shape.begin(), 1);
  return Array(std::move(totals)).reshaped(shape);
}

}  // namespace datafs::detail
