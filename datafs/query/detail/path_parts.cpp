// `PathRows`: the parts of a run that lie in several paths, and the steps that its restarts have repeated.
#include <fmt/ranges.h>

#include "datafs/model/detail/roles.hpp"
#include "datafs/query/detail/path_rows.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/runs.hpp"

namespace datafs::detail {
namespace {

constexpr const char* tell_runs_apart = "Query::from_path can tell several runs apart";

// Outermost first.
Names index_of_parts(const Schema& schema) {
  Names index = undeclared_index(schema);
  if (index.empty()) index = schema.index;
  std::erase_if(index, [&](const std::string& name) { return schema.find(name)->role != Role::index; });
  if (index.empty()) fail(std::errc::invalid_argument, "no column is known to be the index, which Query::index names");
  return index;
}

std::vector<double> first_step(const Table& part, const Names& index) {
  std::vector<double> counts;
  for (const std::string& name : index) counts.push_back(part.slice(0, 1).column<double>(name)[0]);
  return counts;
}

// The scalars that all the parts have alike stay scalars.
std::vector<Pinned> end_to_end(const std::vector<Table>& parts) {
  const Table all = stack(parts);
  std::vector<Pinned> values;
  for (std::size_t c = 0; c < all.columns(); ++c) {
    Pinned& value = values.emplace_back(Pinned::value(all.source(c).name, all.column(c)));
    value.shared_meta = all.source(c).shared_meta;
    const auto has_it_as_scalar = [&](const Table& part) {
      return part.contains(value.name) && part.is_constant(part.position(value.name));
    };
    if (!std::ranges::all_of(parts, has_it_as_scalar)) continue;
    if (find_groups(all, {value.name}).first_rows.size() == 1) {
      value.array = value.array.slice(0, 1).reshaped({});
    } else if (declared_role(value) == Role::parameter) {
      fail(std::errc::invalid_argument, "they differ in '{}'; {}", value.name, tell_runs_apart);
    }
  }
  return values;
}

}  // namespace

std::vector<std::vector<std::size_t>> parts_of_runs(const Query& query, const std::vector<Pinned>& path_fields) {
  std::vector<Array> keys;
  for (const Pinned& field : path_fields) keys.push_back(field.array);
  const GroupedRows order = order_by_group(find_groups(keys, query.paths.size()));
  std::vector<std::vector<std::size_t>> others(query.paths.size());
  for (const RowRange run : order.ranges)
    others[order.rows[run.begin]].assign(order.rows.data() + run.begin, order.rows.data() + run.end);
  return others;
}

// The parts are put in the order of their first steps, as `part10` may sort before `part9`, and `run` after `run.2`.
void PathRows::open_parts(Files& files, ParameterCache& parameters) {
  std::vector<Table> parts;
  for (const std::size_t position : setup_.parts[position_]) {
    const Table part = Table::of_values(open(position, files, parameters), query_.short_columns).loaded();
    if (parts.empty() || part.rows() != 0) parts.push_back(part);
  }
  doing("join the parts of", path(), [&] {
    if (parts.size() > 1 && parts.front().rows() == 0) parts.erase(parts.begin());
    const Names index = parts.size() > 1 ? index_of_parts(parts.front().schema({query_.runs, query_.index})) : Names();
    const auto start_of = [&](const Table& part) { return first_step(part, index); };
    std::ranges::stable_sort(parts, {}, start_of);
    if (const auto twin = std::ranges::adjacent_find(parts, {}, start_of); twin != parts.end())
      fail(std::errc::invalid_argument, "two of them begin at {}; {}", keys_text(*twin, index, 0), tell_runs_apart);
    for (std::size_t i = 1; i < parts.size(); ++i)
      part_starts_.push_back((i == 1 ? 0 : part_starts_.back()) + parts[i - 1].rows());
    values_ = end_to_end(parts);
  });
}

// Before any expression, which must not see the abandoned rows.
void PathRows::settle_restarts() {
  using Choice = Query::Restarts;
  const bool is_asked = query_.restarts == Choice::later || !part_starts_.empty();
  const bool would_count_twice = plan_.reduces || plan_.aligned || !query_.per_run.empty();
  if (query_.restarts == Choice::keep || (!is_asked && !would_count_twice)) return;
  const Table known = columns_that_may_have_roles();
  const Schema roles = known.schema({query_.runs, query_.index});
  const Names index = is_asked && !roles.index.empty() ? index_of_parts(roles) : undeclared_index(roles);
  if (index.empty() && is_asked) index_of_parts(roles);  // which throws
  if (index.empty()) return;

  std::vector<Pinned> own;
  Warnings said_elsewhere;
  const auto is_of_its_rows = [&](const Pinned& value) {
    return is_readable(value, said_elsewhere) && !value.outline().shape.empty() &&
           !levels_.mismatch({index.back(), value.name});
  };
  std::ranges::copy_if(values_, std::back_inserter(own), is_of_its_rows);
  const Table table = Table::of_values(std::move(own));
  Names series = union_of(run_columns(known, {query_.runs, query_.index}), union_of(plan_.by, plan_.over));
  std::erase_if(series, [&](const std::string& name) {
    return !table.contains(name) || is_among(roles.index, name) || (is_asked && roles.find(name) == nullptr);
  });
  const Restarts restarts(table, index, series, part_starts_);
  if (!is_asked) return doing("reduce", path(), [&] { restarts.refuse(); });
  if (restarts.empty()) return;
  for (Pinned& value : values_) {
    if (!table.contains(value.name)) continue;
    value.array = restarts.later_rows(value.elements());
    value.source = nullptr;
  }
  findings_.abandoned_rows = restarts.abandoned_rows();
}

}  // namespace datafs::detail
