#include "datafs/table/detail/partials.hpp"

#include <algorithm>
#include <array>

#include "datafs/stats/detail/sample.hpp"
#include "datafs/table/detail/keys.hpp"

namespace datafs::detail {
namespace {

constexpr std::array<double Moments::*, 5> moment_fields = {&Moments::count, &Moments::sum, &Moments::centre,
                                                            &Moments::offset, &Moments::squares};
// The result of all the rows is that of the parts' results.
constexpr std::array<std::string_view, 3> self_merging = {"min", "max", "sum"};

bool merges_itself(const Reducer& reducer) {
  return std::ranges::count(self_merging, reducer.definition().built_in) != 0;
}

std::string field_name(std::size_t field) { return fmt::format("moment{}", field); }

Shape shape_of_partials(const Table& partials, const std::string& column, std::size_t rows) {
  Shape shape = partials.source(partials.position(column + '/' + field_name(0))).outline().cell();
  shape.insert(shape.begin(), rows);
  return shape;
}

}  // namespace

std::vector<Pinned> key_values(const Table& table, const std::vector<std::string>& keys) {
  std::vector<Pinned> values;
  for (const std::string& key : keys) {
    values.push_back(Pinned::value(key, table.column(key)));
    values.back().shared_meta = table.source(table.position(key)).shared_meta;
  }
  return values;
}

std::vector<Reducer> moment_reducers(bool with_weights) {
  std::vector<Reducer> reducers;
  const auto of_real = [](DType input) { return is_real(input) ? std::optional(DType::float64) : std::nullopt; };
  const auto add = [&](double (*field)(const Moments&)) {
    reducers.push_back(
        define_reducer(field_name(reducers.size()),
                       {.result_type = of_real,
                        .reduce = [field](Sample& s) { return field(s.moments()); },
                        .from_moments = field,
                        .takes_failed = true,
                        .weighted = [field](Sample& s) { return field(s.moments_with_weights().moments); }}));
  };
  add([](const Moments& m) { return m.count; });
  add([](const Moments& m) { return m.sum; });
  add([](const Moments& m) { return m.centre; });
  add([](const Moments& m) { return m.offset; });
  add([](const Moments& m) { return m.squares; });
  const auto squared_weights = [](Sample& s) { return s.moments_with_weights().squared_weights; };
  if (with_weights)
    reducers.push_back(define_reducer(
        "squared_weights", {.result_type = of_real, .reduce = squared_weights, .weighted = squared_weights}));
  return reducers;
}

bool can_merge(const Reducer& reducer) {
  return reducer.definition().from_moments != nullptr || merges_itself(reducer);
}

Table partial_results(const Table& table, const GroupOptions& options) {
  if (options.columns.empty())
    return Table::of_values(key_values(table.take(find_groups(table, options.by).first_rows), options.by));
  std::vector<Reducer> reducers = moment_reducers();
  for (const std::string_view name : self_merging) {
    const auto is_it = [&](const Reducer& reducer) { return reducer.definition().built_in == name; };
    if (std::ranges::any_of(options.reducers, is_it)) reducers.emplace_back(name);
  }
  return group(table, {options.by, reducers, options.columns});
}

std::vector<std::string> columns_of_partials(const Table& partials) {
  const std::string marker = '/' + field_name(0);
  std::vector<std::string> columns;
  for (const std::string& name : partials.names()) {
    if (name.ends_with(marker)) columns.push_back(name.substr(0, name.size() - marker.size()));
  }
  return columns;
}

bool has_partials_of(const Table& partials, const std::string& column) {
  return partials.contains(column + '/' + field_name(0));
}

std::vector<Moments> moments_of_partials(const Table& partials, const std::string& column) {
  std::vector<Moments> all;
  for (std::size_t f = 0; f < moment_fields.size(); ++f) {
    const View<double> values = partials.column<double>(column + '/' + field_name(f));
    all.resize(values.size());
    for (std::size_t i = 0; i < all.size(); ++i) all[i].*moment_fields.at(f) = values[i];
  }
  // Those of parts that lack the column.
  std::ranges::replace_if(all, is_nan<double>, Moments(), &Moments::count);
  return all;
}

std::vector<WeightedMoments> weighted_moments_of_partials(const Table& partials, const std::string& column) {
  const std::string name = column + "/squared_weights";
  const View<double> squared = partials.contains(name) ? partials.column<double>(name) : View<double>();
  std::vector<WeightedMoments> all;
  for (const Moments& moments : moments_of_partials(partials, column))
    all.push_back({moments, squared.empty() || moments.count == 0 ? moments.count : squared[all.size()]});
  return all;
}

Table merged_partials(const Table& parts, const std::vector<std::string>& keys) {
  const Groups groups = find_groups(parts, keys);
  const std::vector<std::uint32_t> group_of = groups.all();
  const Array group_numbers = group_of;
  std::vector<Pinned> values = key_values(parts.take(groups.first_rows), keys);
  for (const std::string& column : columns_of_partials(parts)) {
    const Shape shape = shape_of_partials(parts, column, groups.first_rows.size());
    const std::size_t cell = count_of(Shape(shape.begin() + 1, shape.end()));
    const std::vector<Moments> each = moments_of_partials(parts, column);
    std::vector<Moments> merged(count_of(shape));
    for (std::size_t i = 0; i < each.size(); ++i) {
      Moments& total = merged[group_of[i / cell] * cell + i % cell];
      total = merge(total, each[i]);
    }
    for (std::size_t f = 0; f < moment_fields.size(); ++f) {
      std::vector<double> field(merged.size());
      std::ranges::transform(merged, field.begin(), moment_fields.at(f));
      values.push_back(Pinned::value(column + '/' + field_name(f), Array(std::move(field)).reshaped(shape)));
    }
    for (const std::string_view reducer : self_merging) {
      const std::string name = fmt::format("{}/{}", column, reducer);
      if (!parts.contains(name)) continue;
      const Table alone = Table({{"group", group_numbers}, {"part", parts.column(name)}});
      values.push_back(Pinned::value(name, group(alone, {{"group"}, {reducer}, {"part"}}).column(1)));
    }
  }
  return Table::of_values(std::move(values));
}

Table final_results(const Table& partials, const GroupOptions& options) {
  std::vector<Pinned> values = key_values(partials, options.by);
  for (const std::string& column : options.columns) {
    const std::vector<Moments> moments = moments_of_partials(partials, column);
    for (const Reducer& reducer : options.reducers) {
      Pinned& result = values.emplace_back(Pinned::value(column + '/' + reducer.name(), {}));
      if (merges_itself(reducer)) {
        result.array = partials.column(fmt::format("{}/{}", column, reducer.definition().built_in));
        continue;
      }
      Builder reduced(checked_result_type(reducer, DType::float64));
      for (const Moments& one : moments) reduced.push_item(reducer.definition().from_moments(one));
      result.array = reduced.pin().reshaped(shape_of_partials(partials, column, partials.rows()));
    }
  }
  return Table::of_values(std::move(values));
}

}  // namespace datafs::detail
