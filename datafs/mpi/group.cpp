// Each rank reduces its own rows to moments and extremes, which all ranks then merge in the same order.
#include <algorithm>

#include "datafs/base/default_floats.hpp"
#include "datafs/mpi/detail/team.hpp"
#include "datafs/stats/detail/sample.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/select.hpp"

namespace datafs::mpi {

using namespace detail;

namespace {

using Names = std::vector<std::string>;

constexpr std::array<double Moments::*, 5> fields = {&Moments::count, &Moments::sum, &Moments::centre, &Moments::offset,
                                                     &Moments::squares};

std::string field_name(std::size_t field) { return fmt::format("moment{}", field); }

std::vector<Reducer> partial_reducers() {
  std::vector<Reducer> reducers = {"min", "max"};
  for (std::size_t f = 0; f < fields.size(); ++f) {
    reducers.push_back(define_reducer(
        field_name(f), {[](DType input) { return is_real(input) ? std::optional(DType::float64) : std::nullopt; },
                        [f](Sample& sample) -> Item { return sample.moments().*fields.at(f); }}));
  }
  return reducers;
}

bool is_extreme(const Reducer& reducer) { return reducer.name() == "min" || reducer.name() == "max"; }

// A rank may lack a column that the others have, or have no table at all.
Names columns_here(const Table& table, const GroupOptions& options) {
  Names names;
  for (std::size_t c = 0; c < table.columns(); ++c) {
    const std::string& name = table.source(c).name;
    const bool named = std::ranges::count(options.columns, name) != 0;
    const bool wanted = options.columns.empty() || std::ranges::any_of(options.columns, [&](const std::string& one) {
                          return selects(one, name);
                        });
    if (named || (wanted && is_real(table.source(c).outline().dtype) && std::ranges::count(options.by, name) == 0))
      names.push_back(name);
  }
  return names;
}

Table partial_results(const Table& table, const GroupOptions& options) {
  for (const Reducer& reducer : options.reducers) {
    if (std::ranges::count(Names{"count", "mean", "sd", "sem", "var", "min", "max"}, reducer.name()) == 0)
      fail(std::errc::invalid_argument, "{} cannot be merged from each rank's; gather the rows", reducer.name());
  }
  const Names columns = columns_here(table, options);
  return columns.empty() ? Table() : datafs::group(table, {options.by, partial_reducers(), columns});
}

// For each group, each element of the cell.
std::vector<Moments> merged_moments(const Table& parts, const std::string& column, const Groups& groups) {
  std::vector<View<double>> values;
  values.reserve(fields.size());
  for (std::size_t f = 0; f < fields.size(); ++f) values.push_back(parts.column<double>(column + '/' + field_name(f)));
  const std::size_t cell = values.front().cell_size();
  const std::vector<std::uint32_t> group_of = groups.all();
  std::vector<Moments> merged(groups.first_rows.size() * cell);
  for (std::size_t i = 0; i < values.front().size(); ++i) {
    if (is_nan(values.front()[i])) continue;
    Moments part;
    for (std::size_t f = 0; f < fields.size(); ++f) part.*fields.at(f) = values[f][i];
    Moments& total = merged[group_of[i / cell] * cell + i % cell];
    total = detail::merge(total, part);
  }
  return merged;
}

Table merged_results(const Table& parts, const GroupOptions& options) {
  if (parts.columns() == 0) fail(Errc::wrong_type, "no rank has such a column of real numbers");
  const Groups groups = find_groups(parts, options.by);
  Row merged;
  for (const std::string& key : options.by) merged.emplace_back(key, parts.column(key).take(groups.first_rows));
  const std::string marker = '/' + field_name(0);
  Names columns;
  for (const std::string& name : parts.names()) {
    if (name.ends_with(marker)) columns.push_back(name.substr(0, name.size() - marker.size()));
  }
  for (const std::size_t c : select_columns(columns, options.columns.empty() ? columns : options.columns)) {
    const std::vector<Moments> moments = merged_moments(parts, columns[c], groups);
    Shape shape = parts.column(columns[c] + marker).cell();
    shape.insert(shape.begin(), groups.first_rows.size());
    for (const Reducer& reducer : options.reducers) {
      const std::string name = columns[c] + '/' + reducer.name();
      if (is_extreme(reducer)) {
        merged.emplace_back(name, datafs::group(parts, {options.by, {reducer}, {name}}).column(options.by.size()));
        continue;
      }
      Builder values(checked_result_type(reducer, DType::float64));
      for (const Moments& one : moments) {
        Sample sample(one);
        values.push_item(reducer.definition().reduce(sample));
      }
      merged.emplace_back(name, values.pin().reshaped(shape));
    }
  }
  return Table(merged);
}

}  // namespace

Table group(const Table& table, const GroupOptions& options, MPI_Comm communicator) {
  const DefaultFloats floats;
  return doing("reduce", "the ranks' rows", [&] {
    const Team team(communicator);
    Pinned columns;
    for (std::size_t c = 0; c < table.columns(); ++c) columns.children.push_back(table.source(c));
    team.check_agreement(columns);
    const std::vector<Pinned> all = team.share([&] { return partial_results(table, options).to_directory(); });
    Table merged;
    team.together([&] {
      std::vector<Table> parts;
      parts.reserve(all.size());
      for (const Pinned& one : all) parts.push_back(datafs::table(one));
      merged = merged_results(stack(parts), options);
    });
    return merged;
  });
}

}  // namespace datafs::mpi
