#include "datafs/table/detail/interpolation.hpp"

#include <algorithm>
#include <numeric>

#include "datafs/model/detail/roles.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/rounded_keys.hpp"
#include "datafs/table/detail/units.hpp"

namespace datafs::detail {
namespace {

// As for keys, so that a clock that has summed its way to 0.9999999999999999 reaches 1.
bool is_same_place(double a, double b) {
  constexpr double beyond_rounding = 1e-6;
  return a == b || (std::abs(a - b) <= beyond_rounding * std::abs(b) && without_rounding(a) == without_rounding(b));
}

bool lies_before(double a, double b) { return a < b && !is_same_place(a, b); }

template <class T>
T on_line(double x0, T y0, double x1, T y1, double x) {
  if (y0 == y1) return y0;
  const T y = std::isinf(std::abs(y0)) ? y0 + y1 : (y1 - y0) / (x1 - x0) * (x - x0) + y0;
  return is_nan(y) ? T(failed_number<double>) : y;
}

// The rows of one series that have a value of one column.
template <class T>
struct KnownPoints {
  std::vector<double> x;
  std::vector<T> y;

  // The places rise. `write` is given the position and the value of those that lie within the ends.
  void at(std::span<const double> places, const auto& write) const {
    std::size_t next = 0;
    for (std::size_t p = 0; p < places.size(); ++p) {
      while (next < x.size() && x[next] < places[p]) ++next;
      if (next < x.size() && is_same_place(x[next], places[p])) {
        write(p, y[next]);
      } else if (next != 0 && is_same_place(x[next - 1], places[p])) {
        write(p, y[next - 1]);
      } else if (next != 0 && next < x.size()) {
        write(p, on_line(x[next - 1], y[next - 1], x[next], y[next], places[p]));
      }
    }
  }
};

View<double> numbers_to_go_along(const Table& table, const std::string& name) {
  const Array column = table.column(name);
  if (table.rows() == 0 || is_all_missing(column)) return View<double>(Array::blank(DType::float64, table.rows()));
  if (!is_real(column.dtype()) || !column.cell().empty())
    fail(Errc::wrong_type, "'{}' must have one real number in each row to be interpolated along", name);
  return View<double>(column.astype(DType::float64));
}

class Interpolator {
 public:
  struct Series {
    /// Those that have an x, in its order.
    std::vector<std::size_t> rows;
    /// Where it is wanted, in rising order.
    std::span<const double> places;
  };

  Interpolator(const Table& table, Interpolation how)
      : table_(table), how_(std::move(how)), x_(numbers_to_go_along(table, how_.x)) {
    find_series();
    if (!how_.outer.empty() && !std::ranges::all_of(series, [&](const Series& one) { return rises(one); })) {
      how_.keys = union_of(how_.keys, how_.outer);
      find_series();
    }
    for (Series& one : series) put_in_order(one);
  }

  bool is_before_start(const Series& one, double place) const { return lies_before(place, x_[one.rows.front()]); }
  bool is_after_end(const Series& one, double place) const { return lies_before(x_[one.rows.back()], place); }

  /// A row for each place of each series.
  Table result() const {
    check_size();
    const Schema schema = table_.schema();
    std::vector<Pinned> values;
    for (std::size_t c = 0; c < table_.columns(); ++c) {
      const Pinned& source = table_.source(c);
      values.emplace_back(Pinned::value(source.name, column(c, schema.find(source.name)))).shared_meta =
          source.shared_meta;
    }
    return Table::of_values(std::move(values));
  }

  std::vector<Series> series;

 private:
  void find_series() {
    const GroupedRows order = rows_by_group(table_, how_.keys);
    series.clear();
    for (const RowRange range : order.ranges) {
      Series one;
      one.rows.reserve(range.end - range.begin);
      for (std::size_t i = range.begin; i < range.end; ++i) {
        if (std::isfinite(x_[order.row_at(i)])) one.rows.push_back(order.row_at(i));
      }
      if (!one.rows.empty()) series.push_back(std::move(one));
    }
  }

  auto x_of_row() const {
    return [x = x_.data()](std::size_t row) { return x[row]; };
  }
  bool rises(const Series& one) const { return std::ranges::is_sorted(one.rows, {}, x_of_row()); }

  // One that falls throughout, as a temperature may, is as good as one that rises.
  void put_in_order(Series& one) const {
    const auto turn = std::ranges::is_sorted_until(one.rows, {}, x_of_row());
    if (turn == one.rows.end()) return;
    if (!how_.averages && !std::ranges::is_sorted(one.rows, std::greater(), x_of_row()))
      refuse(fmt::format("'{}' goes back", how_.x), *turn);
    std::ranges::stable_sort(one.rows, {}, x_of_row());
  }

  [[noreturn]] void refuse(const std::string& cause, std::size_t row) const {
    fail(std::errc::invalid_argument, "{} at {}; {}", cause, keys_text(table_, union_of(how_.keys, {how_.x}), row),
         how_.advice);
  }

  std::size_t places() const {
    std::size_t count = 0;
    for (const Series& one : series) count += one.places.size();
    return count;
  }

  void check_size() const {
    constexpr std::size_t most_numbers = 250'000'000, most_growth = 4;
    std::size_t width = 0;
    for (std::size_t c = 0; c < table_.columns(); ++c)
      width += table_.is_constant(c) ? 0 : count_of(table_.source(c).outline().cell());
    if (places() > most_numbers / std::max<std::size_t>(width, 1) && places() > most_growth * table_.rows())
      fail(Errc::too_large, "the grid makes {} rows out of {}; take a coarser one", places(), table_.rows());
  }

  bool is_held(const Field& field) const {
    if (field.type == DType::string || field.type == DType::boolean || is_among(how_.held, field.name)) return true;
    const bool is_clock = field.origin == Origin::convention && !is_counter_name(field.name);
    return field.role == Role::parameter || (field.role == Role::index && is_integer(field.type) && !is_clock);
  }

  Array column(std::size_t c, const Field* field) const {
    const std::string& name = table_.source(c).name;
    if (name == how_.x) return column_of_places(table_.source(c).outline().dtype);
    if (table_.is_constant(c)) return table_.source(c).elements();
    const Array values = table_.column(c);
    if (is_among(how_.keys, name)) return column_of_keys(values);
    if (field == nullptr || is_held(*field)) return held(values);
    if (is_complex(values.dtype())) return interpolated<std::complex<double>>(values, name);
    return interpolated<double>(values, name);
  }

  Array column_of_places(DType own_type) const {
    std::vector<double> all;
    all.reserve(places());
    for (const Series& one : series) all.insert(all.end(), one.places.begin(), one.places.end());
    const bool are_whole = std::ranges::all_of(all, [](double place) { return place == std::floor(place); });
    const Array numbers(std::move(all));
    return is_integer(own_type) && are_whole ? converted_or_kept(numbers, own_type) : numbers;
  }

  static Array converted_or_kept(const Array& numbers, DType dtype) {
    return part_as(numbers, dtype, {}).value_or(numbers);
  }

  Array column_of_keys(const Array& values) const {
    std::vector<std::size_t> rows;
    for (const Series& one : series) rows.insert(rows.end(), one.places.size(), one.rows.front());
    return values.take(rows);
  }

  Array held(const Array& values) const {
    std::vector<std::size_t> rows;
    for (const Series& one : series) {
      std::size_t latest = Array::no_row;
      auto next = one.rows.begin();
      for (const double place : one.places) {
        for (; next != one.rows.end() && !lies_before(place, x_[*next]); ++next) {
          if (!values.is_missing(*next)) latest = *next;
        }
        rows.push_back(latest);
      }
    }
    return values.take(rows);
  }

  template <class T>
  Array interpolated(const Array& stored, const std::string& name) const {
    const View<T> values(stored.astype(dtype_of<T>));
    const std::size_t width = values.cell_size();
    std::vector<T> result(places() * width, T(std::numeric_limits<double>::quiet_NaN()));
    KnownPoints<T> known;
    std::size_t first = 0;
    for (const Series& one : series) {
      for (std::size_t element = 0; element < width; ++element) {
        gather(known, one, name, [&](std::size_t row) { return values[row * width + element]; });
        known.at(one.places, [&](std::size_t p, T y) { result[(first + p) * width + element] = y; });
      }
      first += one.places.size();
    }
    Shape shape = values.shape();
    shape.front() = first;
    return Array(std::move(result)).reshaped(shape);
  }

  template <class T>
  void gather(KnownPoints<T>& known, const Series& one, const std::string& name, const auto& value_at) const {
    known.x.clear();
    known.y.clear();
    double ties = 1;
    for (const std::size_t row : one.rows) {
      const T y = value_at(row);
      if (is_gap(y)) continue;
      if (known.x.empty() || known.x.back() != x_[row]) {
        known.x.push_back(x_[row]);
        known.y.push_back(y);
        ties = 1;
        continue;
      }
      T& mean = known.y.back();
      const bool is_the_same = y == mean || (is_failed(y) && is_failed(mean));
      if (!is_the_same && !how_.averages) refuse(fmt::format("'{}' has several values", name), row);
      mean = on_line(0, mean, ++ties, y, 1);
    }
  }

  const Table& table_;
  Interpolation how_;
  View<double> x_;
};

// For each row of `places`, the number of the series that has its keys, or `Array::no_row`.
std::vector<std::size_t> series_of_places(const Table& first_rows, const Names& keys, const Table& places) {
  if (!keys.empty()) return matching_rows(places, first_rows, keys);
  std::vector<std::size_t> numbers(places.rows(), first_rows.rows() == 0 ? Array::no_row : 0);
  return numbers;
}

bool one_begins_the_other(const std::vector<double>& a, const std::vector<double>& b) {
  return std::equal(a.begin(), a.begin() + std::min(std::ssize(a), std::ssize(b)), b.begin());
}

// Whether many of the steps are of one run alone, where the two lie over each other.
bool take_turns(const std::vector<double>& a, const std::vector<double>& b) {
  constexpr double least_share = 0.4;
  if (one_begins_the_other(a, b)) return false;
  const double low = std::max(a.front(), b.front()), high = std::min(a.back(), b.back());
  if (low >= high) return false;
  const auto overlap = [&](const std::vector<double>& steps) {
    return std::span(std::ranges::lower_bound(steps, low), std::ranges::upper_bound(steps, high));
  };
  const std::span<const double> of_a = overlap(a), of_b = overlap(b);
  const auto shared = std::ranges::count_if(of_a, [&](double step) { return std::ranges::binary_search(of_b, step); });
  const auto lone = std::ssize(of_a) + std::ssize(of_b) - 2 * shared;
  return lone > 1 && static_cast<double>(lone) >= least_share * static_cast<double>(lone + shared);
}

}  // namespace

Table onto_grid(const Table& table, const Interpolation& how, const GridOfSeries& grid) {
  Interpolator interpolator(table, how);
  for (Interpolator::Series& one : interpolator.series) {
    const std::span<const double> all = grid(one.rows.front());
    one.places = {std::ranges::partition_point(all, [&](double x) { return interpolator.is_before_start(one, x); }),
                  std::ranges::partition_point(all, [&](double x) { return !interpolator.is_after_end(one, x); })};
  }
  return interpolator.result();
}

InterpolatedRows at_places(const Table& table, const Interpolation& how, const Table& places) {
  const Pinned wanted = value_of_column(places, places.position(how.x));
  const Pinned own = value_of_column(table, table.position(how.x));
  if (const auto why = why_incomparable(wanted.meta(), own.meta()))
    fail(Errc::wrong_type, "the key '{}' does not compare: {}", how.x, *why);
  const Table in_their_unit = table.with_column(how.x, in_unit(own, wanted.meta()).elements());
  Interpolator interpolator(in_their_unit, how);
  std::vector<Interpolator::Series>& series = interpolator.series;

  std::vector<std::size_t> first_rows;
  first_rows.reserve(series.size());
  for (const Interpolator::Series& one : series) first_rows.push_back(one.rows.front());
  const std::vector<std::size_t> series_of = series_of_places(table.take(first_rows), how.keys, places);
  const View<double> x = numbers_to_go_along(places, how.x);
  std::vector<std::size_t> order(places.rows());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::size_t row) {
    if (series_of[row] == Array::no_row || !std::isfinite(x[row])) return true;
    const Interpolator::Series& one = series[series_of[row]];
    return interpolator.is_before_start(one, x[row]) || interpolator.is_after_end(one, x[row]);
  });
  std::ranges::sort(order, {}, [&](std::size_t row) { return std::pair(series_of[row], x[row]); });

  InterpolatedRows found{.rows = std::vector<std::size_t>(places.rows(), Array::no_row)};
  std::vector<double> sorted(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) {
    found.rows[order[i]] = i;
    sorted[i] = x[order[i]];
    std::span<const double>& so_far = series[series_of[order[i]]].places;
    so_far = std::span(sorted).subspan(i - so_far.size(), so_far.size() + 1);
  }
  found.table = interpolator.result();
  return found;
}

void Alignment::add_run(const Names& group, std::vector<double> steps) {
  Earlier& earlier = earlier_[group];
  if (one_begins_the_other(steps, earlier.latest) && steps.size() <= earlier.latest.size()) return;
  std::erase_if(steps, [](double step) { return !std::isfinite(step); });
  std::ranges::transform(steps, steps.begin(), without_rounding);
  std::ranges::sort(steps);
  steps.erase(std::unique(steps.begin(), steps.end()), steps.end());
  if (steps.size() < 2) return;
  steps_differ_ = steps_differ_ || take_turns(earlier.longest, steps) || take_turns(earlier.latest, steps);
  if (steps.size() > earlier.longest.size()) earlier.longest = steps;
  earlier.latest = std::move(steps);
}

}  // namespace datafs::detail
