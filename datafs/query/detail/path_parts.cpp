// `PathRows`: the parts of a run that lie in several paths, and the steps that its restarts have repeated.
#include <fmt/ranges.h>

#include <numeric>

#include "datafs/io/disk/natural_order.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/query/detail/path_rows.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/runs.hpp"

namespace datafs::detail {
namespace {

constexpr const char* tell_runs_apart = "Query::from_path can tell several runs apart";

StepIndex index_of_parts(const Table& table, const Schema& schema) {
  StepIndex index = undeclared_index(table, schema);
  if (index.names.empty()) index = {schema.index, std::ranges::none_of(schema.index, suggests_a_counter)};
  std::erase_if(index.names, [&](const std::string& name) { return schema.find(name)->role == Role::run; });
  if (index.names.empty())
    fail(std::errc::invalid_argument, "no column is known to be the index, which Query::index names");
  return index;
}

// `part10` may sort before `part9`, and `run` after `run.2`. Stacking gives the steps one unit and one origin.
std::vector<Table> in_order_of_first_steps(const std::vector<Table>& parts, const Names& index) {
  std::vector<Table> first_rows;
  first_rows.reserve(parts.size());
  for (const Table& part : parts) first_rows.push_back(part.slice(0, 1).select(index));
  const Table starts = stack(first_rows);
  std::vector<View<double>> counters;
  for (const std::string& name : index) counters.push_back(starts.column<double>(name));
  const auto start_of = [&](std::size_t part) {
    std::vector<double> counts(counters.size());
    std::ranges::transform(counters, counts.begin(), [&](const View<double>& counter) { return counter[part]; });
    return counts;
  };
  std::vector<std::size_t> order(parts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, start_of);
  if (const auto twin = std::ranges::adjacent_find(order, {}, start_of); twin != order.end())
    fail(std::errc::invalid_argument, "two of them begin at {}; {}", keys_text(starts, index, *twin), tell_runs_apart);
  std::vector<Table> sorted(parts.size());
  std::ranges::transform(order, sorted.begin(), [&](std::size_t part) { return parts[part]; });
  return sorted;
}

// By name. A part that has only one frame or block lacks such a column.
std::map<std::string, Pinned> numbered_columns(const std::vector<Table>& parts) {
  std::map<std::string, Pinned> found;
  for (const Table& part : parts) {
    for (std::size_t c = 0; c < part.columns(); ++c) {
      if (is_numbered_by_reader(part.source(c))) found.emplace(part.source(c).name, part.source(c));
    }
  }
  return found;
}

// A reader numbers from 1 in each file. The first run of a part goes on with the last of the part before.
Pinned counted_on(const std::vector<Table>& parts, Pinned column) {
  const std::int64_t shared = conventional_role(column.name) == Role::run ? 1 : 0;
  std::vector<std::int64_t> numbers;
  for (const Table& part : parts) {
    const std::int64_t before = numbers.empty() ? 0 : numbers.back() - shared;
    if (!part.contains(column.name)) {
      numbers.insert(numbers.end(), part.rows(), before + 1);
      continue;
    }
    for (const std::int64_t own : part.column<std::int64_t>(column.name)) numbers.push_back(before + own);
  }
  column.array = std::move(numbers);
  column.source = nullptr;
  return column;
}

// The scalars that all the parts have alike stay scalars.
std::vector<Pinned> end_to_end(const std::vector<Table>& parts) {
  const Table all = stack(parts);
  const std::map<std::string, Pinned> numbered = numbered_columns(parts);
  std::vector<Pinned> values;
  for (std::size_t c = 0; c < all.columns(); ++c) {
    Pinned& value = values.emplace_back(Pinned::value(all.source(c).name, all.column(c)));
    value.shared_meta = all.source(c).shared_meta;
    if (const auto found = numbered.find(value.name); found != numbered.end()) value = counted_on(parts, found->second);
    if (is_per_frame(value) && !numbered.empty()) {
      Meta meta = value.meta();
      meta.set(per_frame_key, numbered.begin()->first);
      value.set_meta(std::move(meta));
    }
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
  keys.reserve(path_fields.size());
  for (const Pinned& field : path_fields) keys.push_back(field.array);
  const GroupedRows order = order_by_group(find_groups(keys, query.paths.size()));
  std::vector<std::vector<std::size_t>> others(query.paths.size());
  for (const RowRange run : order.ranges)
    others[order.rows[run.begin]].assign(order.rows.data() + run.begin, order.rows.data() + run.end);
  return others;
}

std::string source_of_rows(const ScanSetup& setup, std::size_t position) {
  const std::string& path = setup.query.paths[position];
  const std::size_t parts = setup.query.parts ? setup.parts[position].size() : 1;
  return parts > 1 ? fmt::format("{} and {} more", path, parts - 1) : path;
}

// Runs that log at the ends of episodes also begin at different steps, but all near the start.
void refuse_chain_of_parts(std::vector<StepSpan> spans, const Query& query) {
  constexpr double least_share_before = 0.1;
  std::ranges::stable_sort(spans, {}, &StepSpan::first);
  const auto breaks_chain = [](const StepSpan& earlier, const StepSpan& later) {
    return later.first > earlier.last ||
           later.first - earlier.first <= least_share_before * (earlier.last - earlier.first);
  };
  if (std::ranges::adjacent_find(spans, breaks_chain) != spans.end()) return;
  fail(std::errc::invalid_argument,
       "the paths look like the parts of one run, as {} begins at {}, which {} has reached; if they are, say "
       "Query::parts, and if each is a run, Query::runs source",
       query.paths[spans[1].path], spans[1].first, query.paths[spans[0].path]);
}

void PathRows::find_span() {
  const Table known = columns_that_may_have_roles();
  const Schema roles = known.schema({query_.runs, query_.index});
  if (roles.index.empty()) return;
  const Field& field = *roles.find(roles.index.front());
  const Table index = Table::of_values({known.source(known.position(field.name))});
  const bool is_declared = field.role == Role::index && field.origin == Origin::declaration;
  if (!is_declared || !is_real(field.type) || !field.cell.empty() || index.rows() == 0) return;
  const auto at = [&](std::size_t row) { return index.slice(row, row + 1).column<double>(field.name)[0]; };
  const StepSpan span{at(0), at(index.rows() - 1), position_};
  if (span.first <= span.last) findings_.span = span;
}

// Parts whose frames only the reader numbers stay in the natural order of their paths.
void PathRows::open_parts(Files& files, ParameterCache& parameters) {
  std::vector<std::size_t> positions = setup_.parts[position_];
  std::ranges::stable_sort(positions, comes_naturally_before,
                           [&](std::size_t position) -> const std::string& { return query_.paths[position]; });
  std::vector<Table> parts;
  for (const std::size_t position : positions) {
    const Table part = Table::of_values(open(position, files, parameters), query_.short_columns).loaded();
    if (parts.empty() || part.rows() != 0) parts.push_back(part);
  }
  doing("join the parts of", path(), [&] {
    if (parts.size() > 1 && parts.front().rows() == 0) parts.erase(parts.begin());
    if (parts.size() > 1) {
      const Table& longest = *std::ranges::max_element(parts, {}, &Table::rows);
      const Names index = index_of_parts(longest, longest.schema({query_.runs, query_.index})).names;
      if (!is_numbered_by_reader(longest.source(longest.position(index.front()))))
        parts = in_order_of_first_steps(parts, index);
    }
    for (std::size_t i = 1; i < parts.size(); ++i)
      part_starts_.push_back((i == 1 ? 0 : part_starts_.back()) + parts[i - 1].rows());
    values_ = end_to_end(parts);
  });
}

Table PathRows::rows_along(const std::string& index) const {
  std::vector<Pinned> own;
  Warnings said_elsewhere;
  std::ranges::copy_if(values_, std::back_inserter(own), [&](const Pinned& value) {
    return is_readable(value, said_elsewhere) && !value.outline().shape.empty() &&
           !levels_.mismatch({index, value.name});
  });
  return Table::of_values(std::move(own));
}

// Before any expression, which must not see the abandoned rows.
void PathRows::settle_restarts() {
  using Choice = Query::Restarts;
  const bool is_asked = query_.restarts == Choice::later || !part_starts_.empty();
  const bool would_count_twice = plan_.reduces || plan_.aligned || !query_.per_run.empty() || !query_.total.empty();
  if (query_.restarts == Choice::keep || (!is_asked && !would_count_twice)) return;
  const Table known = columns_that_may_have_roles(true);
  const Schema roles = known.schema({query_.runs, query_.index});
  const auto series_in = [&](const Table& table) {
    Names keys = union_of(run_columns(known, {query_.runs, query_.index}), union_of(plan_.by, plan_.over));
    std::erase_if(keys, [&](const std::string& key) {
      if (!table.contains(key)) return true;
      const Pinned& column = table.source(table.position(key));
      const bool is_block = is_numbered_by_reader(column) && declared_role(column) != Role::index;
      return !is_block && (is_among(roles.index, key) || (!is_among(query_.runs, key) && suggests_a_clock(key)));
    });
    return keys;
  };
  for (const StepIndex& guess : guessed_indexes(known, roles)) {
    const Table table = rows_along(guess.names.back());
    doing("reduce", path(), [&] { Restarts(table, guess, series_in(table)).refuse(); });
  }
  const StepIndex index = is_asked ? index_of_parts(known, roles) : undeclared_index(known, roles);
  if (index.names.empty()) return;
  const Table table = rows_along(index.names.back());
  const Restarts restarts(table, index, series_in(table), part_starts_);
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
