#include "datafs/query/detail/describe.hpp"

#include "datafs/model/detail/roles.hpp"
#include "datafs/query/detail/failures.hpp"
#include "datafs/query/detail/merged_summaries.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/table/detail/aggregator.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/frames.hpp"
#include "datafs/table/detail/names.hpp"
#include "datafs/table/detail/runs.hpp"

namespace datafs::detail {
namespace {

// The columns of a directory that tell runs apart, or weigh the rows of those beside and below them.
struct Neighbours {
  std::vector<Pinned> runs;
  std::optional<Pinned> weight;
  /// If there are parts, what the rows of a step agree in.
  std::vector<Pinned> steps;
};

Neighbours neighbours_in(const Pinned& dir, Neighbours above) {
  Neighbours own;
  for (const Pinned& child : dir.children) {
    if (child.kind != Kind::value || (child.meta().empty() && conventional_role(child.name) != Role::run)) continue;
    for (const Field& field : schema_of({&child, 1}).fields) {
      if (field.role == Role::weight) own.weight = child;
      if (!run_columns(Table::of_values({child})).empty()) own.runs.push_back(child);
    }
  }
  if (std::ranges::any_of(own.runs, tells_parts_apart)) {
    std::vector<Pinned> values;
    std::ranges::copy_if(dir.children, std::back_inserter(values), [](const Pinned& child) {
      Warnings said_elsewhere;
      return child.kind == Kind::value && is_readable(child, said_elsewhere);
    });
    for (const std::string& name : step_columns(Table::of_values(std::move(values))))
      declare(own.steps.emplace_back(*dir.find(name)), Role::index);
  }
  return own.runs.empty() && !own.weight ? std::move(above) : std::move(own);
}

// A name such as `trainer/global_step` makes a directory, whose series the columns `above` it may tell apart.
void refuse_restarts(const Pinned& dir, const std::string& prefix, const std::vector<Pinned>& above) {
  const auto may_be_index = [](const Pinned& child) { return child.kind == Kind::value && may_be_steps(child.name); };
  if (std::ranges::none_of(dir.children, may_be_index)) return;
  std::vector<Pinned> columns;
  Warnings said_elsewhere;
  std::ranges::copy_if(dir.children, std::back_inserter(columns), [&](const Pinned& child) {
    return child.kind == Kind::value && is_readable(child, said_elsewhere);
  });
  const std::size_t rows = Table::of_values(columns).rows();
  for (const Pinned& other : above) {
    const bool fits = is_readable(other, said_elsewhere) && other.outline().rows() == rows;
    if (fits && !may_be_steps(other.name) && dir.find(other.name) == nullptr) columns.push_back(other);
  }
  const Table table = Table::of_values(std::move(columns));
  const Schema schema = table.schema();
  const Names runs = run_columns(table);
  Restarts(table, undeclared_index(table, schema), runs).refuse(prefix);
  for (const StepIndex& guess : guessed_indexes(table, schema)) Restarts(table, guess, runs).refuse(prefix);
}

void count_frames_once(Pinned& dir) {
  for (Pinned& child : dir.children) {
    if (child.kind != Kind::value || !is_per_frame(child)) continue;
    const std::string frames = frames_of(child);
    std::vector<Pinned> columns = {child};
    std::ranges::copy_if(dir.children, std::back_inserter(columns),
                         [&](const Pinned& other) { return other.name == frames || other.name == source_column; });
    const Table table = Table::of_values(std::move(columns));
    if (!frames.empty() && !table.contains(frames)) continue;
    child.array = once_per_frame(table, child.name, {frames});
    child.source = nullptr;
  }
}

// Directory by directory, each let go of before the next is opened.
void for_each_value(Pinned dir, const std::string& path, const std::string& prefix, const Neighbours& above,
                    const std::vector<Pinned>& values_above, Warnings& warnings,
                    const std::function<void(const Pinned&, const Neighbours&)>& use) {
  dir.expand(1);
  doing("reduce", path, [&] { refuse_restarts(dir, prefix, values_above); });
  std::vector<Pinned> values;
  if (std::ranges::any_of(dir.children, &Pinned::is_directory))
    std::ranges::copy_if(dir.children, std::back_inserter(values),
                         [](const Pinned& child) { return child.kind == Kind::value; });
  const Neighbours neighbours = neighbours_in(dir, above);
  count_frames_once(dir);
  leave_out_merged_summaries(dir.children, {}, path, warnings);
  for (Pinned& listed : dir.children) {
    Pinned child = std::move(listed);
    child.expand(1);
    if (is_hidden(child.meta())) continue;
    const bool is_weight = neighbours.weight && neighbours.weight->name == child.name;
    child.name = prefix + column_name(child);
    if (child.is_directory()) {
      const std::string below = child.name + '/';
      for_each_value(std::move(child), path, below, neighbours, values, warnings, use);
    } else if (child.kind == Kind::value) {
      use(child, is_weight ? Neighbours{.runs = neighbours.runs, .steps = neighbours.steps} : neighbours);
    }
  }
}

Aggregated described(const Pinned& value, const Neighbours& neighbours, const StatsQuery& stats, Warnings& warnings) {
  const auto applies = [&](const Reducer& it) { return it.result_type(value.outline().dtype).has_value(); };
  if (!std::ranges::all_of(stats.reducers, applies)) return {};
  GroupOptions options{.reducers = stats.reducers};
  std::vector<Pinned> columns = {value};
  const auto add = [&](Pinned other, const std::string& name) {
    const bool fits = !value.outline().shape.empty() && other.outline().rows() == value.outline().rows();
    other.name = name;
    if (fits) columns.push_back(std::move(other));
    return fits;
  };
  const bool needs_runs = any_is_of_runs(stats.reducers) || std::ranges::any_of(neighbours.runs, tells_parts_apart);
  for (const Pinned& run : needs_runs ? neighbours.runs : std::vector<Pinned>()) {
    const std::string name = fmt::format("({})", run.name);
    if (add(run, name) && !tells_parts_apart(run)) options.runs.push_back(name);
  }
  for (const Pinned& step : columns.size() > 1 ? neighbours.steps : std::vector<Pinned>())
    add(step, fmt::format("({})", step.name));
  if (neighbours.weight && add(*neighbours.weight, calculated_weight)) options.weight = calculated_weight;
  if (columns.size() > 1) options.columns = {value.name};
  Aggregated results = aggregate_table(Table::of_values(std::move(columns)), options, warnings);
  for (const Aggregated::Column& column : results.columns) {
    if (std::ranges::any_of(column.results, count_failed))
      warnings.add(stat_has_failed, [&] { return fmt::format("'{}'", column.name); });
  }
  return results;
}

bool takes_one_path_whole(const Query& query) {
  const bool adds = !query.join.path.empty() || !query.calc.empty() || !query.with.empty() || !query.from_path.empty();
  const bool drops = !query.where.empty() || !query.columns.empty() || drops_first_rows(query) ||
                     !query.per_run.empty() || !query.total.empty() || query.unfinished;
  const bool has_roles =
      !query.runs.empty() || !query.index.empty() || !query.weight.empty() || query.restarts != Query::Restarts::refuse;
  return query.paths.size() == 1 && !adds && !drops && !has_roles && query.short_columns == ShortColumns::pad;
}

}  // namespace

std::optional<Table> describe_tree(Files& files, const Query& query, const StatsQuery& stats) {
  if (!stats.by.empty() || !takes_one_path_whole(query) || any_studies_series(stats.reducers)) return std::nullopt;
  Pinned top = files.open(query.paths.front(), OpenAs::table);
  refuse_plain_file(top);
  Aggregated all;
  Warnings warnings;
  std::size_t done = 0;
  const auto add = [&](const Pinned& value, const Neighbours& neighbours) {
    if (query.progress) query.progress(++done, 0);
    check_not_hollow(value);
    Aggregated own = described(query.flatten ? flattened(value) : value, neighbours, stats, warnings);
    std::ranges::move(own.columns, std::back_inserter(all.columns));
  };
  if (top.is_directory()) {
    for_each_value(std::move(top), query.paths.front(), "", {}, {}, warnings,
                   [&](const Pinned& value, const Neighbours& neighbours) {
                     if (is_readable(value, warnings)) add(value, neighbours);
                   });
  } else {
    add(top, {});
  }
  report(warnings, files);
  return all.tall(stats.reducers);
}

}  // namespace datafs::detail
