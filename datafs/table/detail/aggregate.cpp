#include "datafs/table/detail/aggregate.hpp"

#include <algorithm>
#include <numeric>

#include "datafs/model/detail/roles.hpp"
#include "datafs/stats/detail/parallel.hpp"
#include "datafs/stats/detail/series_reducers.hpp"
#include "datafs/table/detail/batches.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/keys.hpp"

namespace datafs::detail {
namespace {

enum class Need { moments, own_results, values, every_row };

Need need_of(const Reducer& reducer, DType dtype, bool is_weighted) {
  const ReducerDefinition& definition = reducer.definition();
  if (definition.caveat != nullptr || (is_weighted && definition.weighted)) return Need::values;
  if (is_err(reducer) && is_real(dtype)) return Need::moments;
  if (definition.merges_itself) return Need::own_results;
  if (takes_every_row(reducer)) return Need::every_row;
  const bool takes_moments = definition.from_moments != nullptr && (is_real(dtype) || definition.built_in == "count");
  return takes_moments ? Need::moments : Need::values;
}

bool any_needs(std::span<const Reducer> reducers, DType dtype, bool is_weighted, Need need) {
  return std::ranges::any_of(reducers,
                             [&](const Reducer& reducer) { return need_of(reducer, dtype, is_weighted) == need; });
}

std::size_t local_group(const LocalGroups& groups, std::size_t row) {
  if (groups.is_each_row) return row;
  return groups.of_row.empty() ? 0 : groups.of_row[row];
}

// Such as a clock in nanoseconds, whose spread a double would lose.
bool is_beyond_doubles(const Array& values) {
  constexpr std::int64_t limit = std::int64_t{1} << 52;
  if (values.empty() || (values.dtype() != DType::int64 && values.dtype() != DType::uint64)) return false;
  const auto [low, high] = block_bounds(values.numbers<std::int64_t>().data(), values.size());
  return high > limit || low < (values.dtype() == DType::uint64 ? 0 : -limit);
}

std::vector<Moments> moments_of_long_integers(const Array& values, const LocalGroups& groups) {
  const std::size_t cell = values.cell_size();
  std::vector<Moments> all(groups.count * cell);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values.gaps().has(i / cell)) continue;
    const long double x = values.dtype() == DType::uint64 ? static_cast<long double>(values.numbers<std::uint64_t>()[i])
                                                          : static_cast<long double>(values.numbers<std::int64_t>()[i]);
    Moments& total = all[local_group(groups, i / cell) * cell + i % cell];
    total = merge(total, moments_of_integer(x));
  }
  return all;
}

// Of text and complex numbers, only the count is wanted.
Array as_doubles(const Array& values) {
  if (is_real(values.dtype())) return values.astype(DType::float64);
  std::vector<double> marks(values.size());
  for (std::size_t i = 0; i < marks.size(); ++i) marks[i] = values.item(i).index() == 0 ? NAN : 0;
  return Array(std::move(marks)).reshaped(values.shape());
}

void prepare_moments(const Array& values, const LocalGroups& groups, Aggregate::Partial& partial) {
  const bool is_plain = values.cell().empty() && !groups.is_each_row;
  if (is_plain && groups.count == 1) {
    partial.moments = {Sample(is_real(values.dtype()) ? values : as_doubles(values)).moments()};
  } else if (is_beyond_doubles(values)) {
    partial.moments = moments_of_long_integers(values, groups);
  } else if (is_plain) {
    partial.moments = moments_by_group(as_doubles(values).numbers<double>(), groups.of_row, groups.count);
  } else {
    partial.doubles = as_doubles(values);
  }
}

// The row of each group that is to stay, given `replaces(new value, old value)`.
template <class T, class Replaces>
Array picked(const View<T>& x, std::span<const std::uint32_t> group_of_row, std::size_t groups, Replaces replaces) {
  std::vector<std::size_t> rows(groups, Array::no_row);
  for (std::size_t row = 0; row < x.rows(); ++row) {
    if (x.has_missing_rows() && x.gaps().has(row)) continue;
    if constexpr (std::is_floating_point_v<T>) {
      if (is_gap(x[row])) continue;
    }
    std::size_t& kept = rows[group_of_row[row]];
    if (kept == Array::no_row || replaces(x[row], x[kept])) kept = row;
  }
  return x.take(rows);
}

// Of a reducer that merges itself. Most of them pick a row, which needs no sorting by group.
Array reduced_by_group(const Array& values, std::span<const std::uint32_t> group_of_row, std::size_t groups,
                       const Reducer& reducer) {
  const std::string_view name = reducer.definition().built_in;
  return visit(values.dtype(), [&]<class T>(std::type_identity<T>) {
    if constexpr (!Complex<T>) {
      if (values.cell().empty() && name != "sum") {
        const bool is_min = name == "min", is_max = name == "max", is_last = name == "last";
        return picked(View<T>(values), group_of_row, groups, [=](const auto& later, const auto& kept) {
          return is_last || (is_min && later < kept) || (is_max && kept < later) ||
                 ((is_min || is_max) && is_failed(later));
        });
      }
    }
    const GroupedRows order = order_by_group(group_of_row, groups);
    return reduce_ranges(values.take(order.rows), order.ranges, {&reducer, 1}).front();
  });
}

Array own_results_of(const Array& values, const LocalGroups& groups, const Reducer& reducer) {
  constexpr std::size_t least_worth_reducing = 16;
  if (groups.is_each_row) return values;
  if (groups.count != 1) return reduced_by_group(values, groups.of_row, groups.count, reducer);
  if (values.rows() == 1 && values.cell_size() > least_worth_reducing) return values;
  const RowRange all{0, values.rows()};
  return reduce_ranges(values, {&all, 1}, {&reducer, 1}).front();
}

// The result of `first` or `last`, and where the parts differ in it.
void add_ends(const Array& values, const LocalGroups& groups, const Reducer& reducer, const std::optional<Steps>& steps,
              std::vector<Array>& results) {
  Steps::Ends ends;
  if (steps) ends = steps->ends(values, reducer.definition().built_in == "last", groups.of_row, groups.count);
  const Array found = steps ? values.take(ends.rows) : own_results_of(values, groups, reducer);
  std::vector<std::size_t> differ(found.rows(), Array::no_row);
  for (std::size_t g = 0; g < differ.size(); ++g) {
    if (!found.is_missing(g)) differ[g] = steps && ends.differ[g] ? 1 : 0;
  }
  results.push_back(found);
  results.push_back(Array(std::vector<std::int64_t>{0, 1}).take(differ));
}

std::vector<double> repeats_by_group(const Array& values, const Array& once, const LocalGroups& groups) {
  const std::size_t cell = values.cell_size();
  std::vector<double> repeats(groups.count * cell);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (once.item(i).index() == 0 && values.item(i).index() != 0)
      ++repeats[local_group(groups, i / cell) * cell + i % cell];
  }
  return repeats;
}

Array for_errors(const Array& values, const LocalGroups& groups, const Aggregate::Partial& partial) {
  if (partial.doubles) return *partial.doubles;
  const bool is_one_series = values.cell().empty() && groups.count == 1;
  if (!is_one_series || partial.moments.front().count == static_cast<double>(values.rows()))
    return values.astype(DType::float64);
  return Sample(values).present().astype(DType::float64);
}

}  // namespace

std::vector<std::uint32_t> expanded(std::span<const Stretch> stretches, std::size_t first) {
  std::vector<std::uint32_t> all;
  for (const Stretch& stretch : stretches) {
    all.resize(all.size() + stretch.size);
    std::iota(all.end() - stretch.size, all.end(), static_cast<std::uint32_t>(first + stretch.group));
  }
  return all;
}

Aggregate::Partial Aggregate::prepare(const Pinned& column, std::span<const Reducer> reducers,
                                      const LocalGroups& groups, const Rows& rows) {
  Partial partial{
      .name = column.name, .meta = column.shared_meta, .outline = column.outline(), .weights = rows.weights};
  const DType dtype = partial.outline.dtype;
  for (const Reducer& reducer : reducers) checked_result_type(reducer, dtype);
  const bool is_weighted = rows.weights != nullptr;
  const auto needs = [&](Need need) { return any_needs(reducers, dtype, is_weighted, need); };
  const bool is_global = rows.steps && rows.steps->are_of_global;
  if (needs(Need::every_row)) partial.held_rows = rows.keep();
  if (needs(Need::values) && !is_global) partial.held = partial.held_rows ? partial.held_rows : rows.keep();
  if (!needs(Need::moments) && !needs(Need::own_results) && !rows.steps) return partial;
  const Array all = partial.held ? partial.held->elements() : rows.read();
  const Array values = is_global ? rows.steps->once(all, groups.of_row) : all;
  if (needs(Need::values) && is_global) partial.held = rows.keep_others(values);
  if (needs(Need::moments)) prepare_moments(values, groups, partial);
  if (is_global && rows.groups_are_steps) partial.repeats = repeats_by_group(all, values, groups);
  for (const Reducer& reducer : reducers) {
    const Need need = need_of(reducer, dtype, is_weighted);
    if (rows.steps && !tells_parts_apart(column))
      check_last_rows(reducer, *rows.steps, all, groups.of_row, column.name);
    if (takes_an_end(reducer)) {
      add_ends(all, groups, reducer, rows.steps, partial.results);
    } else if (need == Need::own_results) {
      partial.results.push_back(own_results_of(all, groups, reducer));
    }
    if (need == Need::moments && is_err(reducer) && !rows.are_runs)
      partial.in_order = rows.have_parts ? values.astype(DType::float64) : for_errors(values, groups, partial);
  }
  return partial;
}

Aggregate::Aggregate(const Partial& first, std::span<const Reducer> reducers, std::shared_ptr<ScratchPool> pool)
    : name_(first.name),
      meta_(first.meta),
      reducers_(reducers),
      cell_(first.outline.cell()),
      dtype_(first.outline.dtype),
      is_weighted_(first.weights != nullptr),
      pool_(std::move(pool)),
      own_results_(first.results.size()) {}

void Aggregate::merge(const Partial& partial, const Placement& placement) {
  constexpr std::size_t worth_merging = std::size_t{1} << 16;
  if (partial.outline.cell() != cell_)
    fail(Errc::wrong_shape, "it has rows of shape {} and rows of shape {}", to_string(cell_),
         to_string(partial.outline.cell()));
  const auto needs_the_same = [&](const Reducer& it) {
    return need_of(it, dtype_, is_weighted_) == need_of(it, partial.outline.dtype, is_weighted_);
  };
  if (!std::ranges::all_of(reducers_, needs_the_same)) fail(Errc::wrong_type, "it is complex in some paths only");
  is_integer_ = is_integer_ && !has_nan(partial.outline.dtype);
  if (partial.doubles || !partial.moments.empty()) merge_moments(partial, placement);
  if (partial.in_order) merge_errors(*partial.in_order, placement);
  if (partial.held) held_.add(partial.held, partial.weights, placement.held);
  if (partial.held_rows) held_rows_.add(partial.held_rows, partial.weights, placement.held);
  if (!partial.repeats.empty()) merge_repeats(partial, placement);
  if (partial.results.empty()) return;
  for (std::size_t r = 0; r < own_results_.size(); ++r) own_results_[r].push_back(partial.results[r]);
  std::ranges::copy(expanded(placement.stretches), std::back_inserter(own_groups_));
  const std::size_t cell = std::max<std::size_t>(count_of(cell_), 1);
  const bool has_grown = own_groups_.size() > 4 * placement.groups + std::max<std::size_t>(worth_merging / cell, 4) ||
                         own_results_.front().size() > placement.groups + 256;
  if (has_grown) merge_own_results(placement.groups);
}

void Aggregate::merge_moments(const Partial& partial, const Placement& placement) {
  const std::size_t cell = count_of(cell_);
  moments_.resize(placement.groups * cell);
  if (!partial.doubles) {
    constexpr std::size_t ahead = 8;
    for (std::size_t s = 0; s < placement.stretches.size(); ++s) {
      if (s + ahead < placement.stretches.size()) moments_.fetch_ahead(placement.stretches[s + ahead].group * cell);
      const auto [row, group, size] = placement.stretches[s];
      for (std::size_t i = 0; i < size * cell; ++i) moments_.merge(group * cell + i, partial.moments[row * cell + i]);
    }
    return;
  }
  const std::span<const double> x = partial.doubles->numbers<double>();
  if (placement.local.is_each_row) {
    for (const auto [row, group, size] : placement.stretches)
      moments_.update(group * cell, x.subspan(row * cell, size * cell));
    return;
  }
  const std::vector<std::uint32_t> of_local = expanded(placement.stretches);
  for (std::size_t row = 0; row < partial.doubles->rows(); ++row)
    moments_.update(of_local[local_group(placement.local, row)] * cell, x.subspan(row * cell, cell));
}

void Aggregate::merge_repeats(const Partial& partial, const Placement& placement) {
  const std::size_t cell = count_of(cell_);
  repeats_.resize(placement.groups * cell);
  for (const auto [row, group, size] : placement.stretches) {
    for (std::size_t i = 0; i < size * cell; ++i) repeats_[group * cell + i] += partial.repeats[row * cell + i];
  }
}

void Aggregate::merge_errors(const Array& values, const Placement& placement) {
  const std::size_t cell = count_of(cell_);
  if (!errors_) errors_ = std::make_unique<GroupErrors>(pool_);
  errors_->begin_batch(placement.path, placement.series_of_path * cell);
  const std::span<const double> x = values.numbers<double>();
  const std::vector<std::uint32_t> groups = expanded(placement.stretches), series = expanded(placement.series);
  const bool has_parts = !placement.steps.empty();
  if (cell_.empty() && placement.local.count == 1 && !has_parts) return errors_->add(series.front(), groups.front(), x);
  for (std::size_t row = 0; row < values.rows(); ++row) {
    const std::size_t local = local_group(placement.local, row);
    for (std::size_t e = 0; e < cell; ++e) {
      const std::size_t own_series = series[local] * cell + e, group = groups[local] * cell + e;
      if (has_parts) {
        errors_->add_to_step(own_series, group, placement.steps[row], x[row * cell + e]);
      } else {
        errors_->add(own_series, group, x[row * cell + e]);
      }
    }
  }
}

// Counters and keys are no measurements.
void Aggregate::warn_of_short_series(std::size_t groups, const ReduceContext& context) const {
  if (context.warnings == nullptr || conventional_role(name_) != Role::measure || (meta_ && meta_->contains(role_key)))
    return;
  const std::size_t cell = count_of(cell_);
  for (std::size_t i = 0; i < groups * cell; ++i) {
    const std::optional<double> worth = errors_->of_group(i).too_few_values();
    if (!worth) continue;
    context.warnings->add(too_short_for_tau, [&] {
      return fmt::format("{} (worth {:.0f} independent rows)", context.name(i / cell, i % cell), *worth);
    });
  }
}

void Aggregate::merge_own_results(std::size_t groups) {
  auto results = own_results_.begin();
  for (const Reducer& reducer : reducers_) {
    if (need_of(reducer, dtype_, is_weighted_) != Need::own_results) continue;
    for (const auto end = results + (takes_an_end(reducer) ? 2 : 1); results != end; ++results)
      *results = {reduced_by_group(concatenate(*results), own_groups_, groups, reducer)};
  }
  own_groups_.resize(groups);
  std::iota(own_groups_.begin(), own_groups_.end(), 0);
}

// The column of the parts itself differs at every step, and is no reason to refuse the others.
Array Aggregate::checked_end(const Reducer& reducer, const Array& values, const Array& differ) const {
  const View<std::int64_t> ones(differ);  // missing rows hold 0
  if (std::ranges::count(ones, 1) == 0) return values;
  if (!tells_parts_apart({.name = name_, .shared_meta = meta_})) refuse_value_of_one_part(reducer.name(), name_);
  return Array::blank(values.dtype(), values.rows(), values.cell());
}

Array Aggregate::from_moments(const Reducer& reducer, std::size_t groups) const {
  Shape shape = cell_;
  shape.insert(shape.begin(), groups);
  const std::size_t size = count_of(shape);
  LargeArray results(DType::float64, shape);
  const auto of_moments = reducer.definition().from_moments;
  const RunErrors none;
  const std::size_t with_repeats = reducer.definition().built_in == "count" ? repeats_.size() : 0;
  const auto errors_of = [&](std::size_t i) -> const RunErrors& { return errors_ ? errors_->of_group(i) : none; };
  parallel_for((size + batch_rows - 1) / batch_rows, [&](std::size_t task) {
    for (std::size_t i = task * batch_rows; i < std::min((task + 1) * batch_rows, size); ++i) {
      Moments moments = moments_[i];
      if (is_integer_ && moments.count != 0 && std::abs(moments.sum) < 0x1p52) {  // the sum is exact
        moments.centre = moments.sum / moments.count;
        moments.offset = 0;
      }
      if (i < with_repeats) moments.count += repeats_[i];
      results.data<double>()[i] = of_moments != nullptr ? of_moments(moments) : errors_of(i).error(moments);
    }
  });
  return results.array().astype(checked_result_type(reducer, DType::float64));
}

std::vector<Array> Aggregate::finish(std::size_t groups, std::span<const std::uint32_t> group_of_series,
                                     const ReduceContext& context) {
  const auto from_held = [&](HeldValues& held, Need need) {
    std::vector<Reducer> chosen;
    std::ranges::copy_if(reducers_, std::back_inserter(chosen),
                         [&](const Reducer& reducer) { return need_of(reducer, dtype_, is_weighted_) == need; });
    if (chosen.empty()) return std::vector<Array>();
    return std::exchange(held, {}).reduce(chosen, groups, group_of_series, context);
  };
  const std::vector<Array> from_values = from_held(held_, Need::values);
  const std::vector<Array> from_rows = from_held(held_rows_, Need::every_row);
  if (!own_results_.empty()) merge_own_results(groups);
  if (any_needs(reducers_, dtype_, is_weighted_, Need::moments)) moments_.resize(groups * count_of(cell_));
  if (errors_) {
    errors_->finish();
    warn_of_short_series(groups, context);
  }
  std::vector<Array> results;
  auto next_from_values = from_values.begin(), next_from_rows = from_rows.begin();
  auto next_own = own_results_.begin();
  for (const Reducer& reducer : reducers_) {
    switch (need_of(reducer, dtype_, is_weighted_)) {
      case Need::moments: results.push_back(from_moments(reducer, groups)); break;
      case Need::own_results:
        results.push_back(next_own++->front());
        if (takes_an_end(reducer)) results.back() = checked_end(reducer, results.back(), next_own++->front());
        break;
      case Need::every_row: results.push_back(*next_from_rows++); break;
      case Need::values: results.push_back(*next_from_values++);
    }
  }
  moments_ = {};
  errors_ = nullptr;
  return results;
}

}  // namespace datafs::detail
