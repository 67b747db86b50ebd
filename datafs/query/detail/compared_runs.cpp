#include "datafs/query/detail/compared_runs.hpp"

#include <fmt/ranges.h>

#include "datafs/model/detail/roles.hpp"
#include "datafs/model/detail/run_names.hpp"
#include "datafs/query/detail/failures.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/runs.hpp"
#include "datafs/table/detail/select.hpp"

namespace datafs::detail {
namespace {

// Those in the path's file, and in the folders above it that do not hold all the paths.
Names usual_parameters_of(Files& files, const std::string& path, const std::vector<std::string>& paths) try {
  if (is_read_only_once(path)) return {};
  Pinned table = files.open_table(path, [](const std::string& /*name*/) { return false; });
  table.expand(1);
  Names found;
  for (Path place = path; !place.filename().empty(); place = place.parent_path()) {
    const auto is_below = [&](const std::string& other) { return other.starts_with(place.string() + '/'); };
    if (std::ranges::all_of(paths, is_below)) break;
    const SplitPath split = files.split(place.string());
    if (split.inner.empty() &&
        (split.is_folder || place.string().ends_with(".zip") || find_format(place.string()) != nullptr))
      found = union_of(found, usual_parameters(files, place.string(), table.meta()));
    for (const std::string_view name : parameter_directories()) {
      if (!split.inner.empty() && files.find(place.string() + '/' + std::string(name)))
        found = union_of(found, {std::string(name)});
    }
  }
  return found;
} catch (const Error&) {
  return {};  // the scan says why
}

[[noreturn]] void refuse_series(const std::string& sign) {
  fail(std::errc::invalid_argument,
       "{}, and the rows of a run are not independent; to take one value from each run, say Query::per_run "
       "'NAME=max(COLUMN)'",
       sign);
}

// A clock that falls within a run is a duration.
void refuse_steps_within_runs(const Table& rows, const Schema& schema, const Names& runs) {
  const GroupedRows order = rows_by_group(rows, runs);
  if (order.ranges.size() == rows.rows()) return;
  for (const Field& field : schema.fields) {
    const bool is_declared = field.role == Role::index && field.origin != Origin::convention;
    const bool counts = is_declared || is_counter_name(field.name) || suggests_a_counter(field.name);
    if (!is_real(field.type) || !field.cell.empty() || (!counts && !suggests_a_clock(field.name))) continue;
    if (count_settings(rows, union_of(runs, {field.name})) == order.ranges.size()) continue;
    const View<double> times(order.arranged(rows.column<double>(field.name)));
    const auto rises = [&](RowRange run) { return std::is_sorted(times.data() + run.begin, times.data() + run.end); };
    if (counts || std::ranges::all_of(order.ranges, rises))
      refuse_series(fmt::format("the rows go along '{}'", field.name));
  }
}

// Before all the rows are read.
void refuse_declared_series(const Table& batch, const Query& query, const Names& by) {
  Schema schema = batch.schema({query.runs, query.index});
  std::erase_if(schema.fields,
                [](const Field& field) { return field.role != Role::index || field.origin == Origin::convention; });
  Names runs = union_of(run_columns(batch, {query.runs, query.index}), by);
  std::erase_if(runs, [&](const std::string& name) { return !batch.contains(name); });
  if (!schema.fields.empty()) refuse_steps_within_runs(batch, schema, runs);
}

struct ScannedRuns {
  Table rows, left_out;
  std::string label;
  // The parameters that have changed in some run. `Query::runs` may name them, but they are no seeds.
  Names changed;
  // For each row, whether it is the summary of a run that has not finished.
  std::vector<bool> is_unfinished;
};

std::optional<IncompletePaths> named_incomplete(Files& files, const Query& query, const CompareQuery& compare) {
  if (compare.incomplete.empty()) return std::nullopt;
  const std::vector<bool> is_named = paths_matching(files, query.paths, compare.incomplete, "CompareQuery::incomplete");
  IncompletePaths paths;
  for (std::size_t position = 0; position < is_named.size(); ++position) {
    if (is_named[position]) paths.emplace(position, "");
  }
  return paths;
}

ScannedRuns scan_runs(Files& files, const Query& query, const CompareQuery& compare) {
  Scan scan(files, query,
            {.keys = compare.pair_by,
             .by = compare.by,
             .is_by_parameters = compare.by.empty(),
             .incomplete = named_incomplete(files, query, compare),
             .reduces = true});
  std::vector<Table> tables;
  Names changed;
  std::vector<bool> is_unfinished;
  std::set<std::string> keys(compare.by.begin(), compare.by.end());
  scan.run([&](Batch& batch) -> Consume {
    if (query.per_run.empty()) refuse_declared_series(batch.table, query, compare.by);
    return [&, table = copy_of_rows(batch.table), is_left_out = query.per_run.empty() && batch.left_out.rows() != 0] {
      tables.push_back(table);
      is_unfinished.insert(is_unfinished.end(), table.rows(), is_left_out);
      for (std::size_t c = 0; c < table.columns(); ++c) {
        if (declared_role(table.source(c)) == Role::parameter) keys.insert(table.source(c).name);
        if (has_changed_in_its_run(table.source(c))) changed = union_of(changed, {table.source(c).name});
      }
      return true;
    };
  });
  if (query.per_run.empty() && !scan.weight().empty())
    fail(std::errc::invalid_argument,
         "all runs weigh the same, so a weight needs Query::per_run; Query::weight 1 sets it aside");
  return {stack_keyed(tables, {keys.begin(), keys.end()}), stack(scan.left_out()), scan.label(), changed,
          is_unfinished};
}

bool can_be_key(const Field& field) { return field.cell.empty() && !is_complex(field.type); }

// In a table that declares no parameters, they are known by values that recur.
bool looks_like_a_setting(const Table& rows, const Field& field) {
  if (field.role != Role::measure || suggests_a_counter(field.name) || suggests_a_clock(field.name)) return false;
  if (rows.source(rows.position(field.name)).meta().contains("better")) return false;
  const std::size_t values = count_settings(rows, {field.name});
  return field.type == DType::string ? values < rows.rows() : 2 * values <= rows.rows();
}

// Of a table of results. Once the seeds and the settings tell all its rows apart, the other columns are results too.
Names undeclared_settings(const ComparedRuns& runs, const Schema& schema, const Names& paths) {
  const Names own = union_of(paths, runs.seeds);
  const bool seeds_recur = !runs.seeds.empty() && count_settings(runs.rows, runs.seeds) < runs.rows.rows();
  const bool may_stop = seeds_recur || !schema.names(Role::parameter).empty();
  Names known = union_of(own, runs.parameters), found;
  for (const Field& field : schema.fields) {
    if (may_stop && count_settings(runs.rows, known) == runs.rows.rows()) break;
    if (is_among(known, field.name) || is_among(runs.values, field.name) || !can_be_key(field)) continue;
    if (!looks_like_a_setting(runs.rows, field)) continue;
    known.push_back(field.name);
    found.push_back(field.name);
  }
  return found;
}

void check_rows_are_runs(const ComparedRuns& runs, const Schema& schema, const Names& paths) {
  const Names own = union_of(paths, runs.seeds), all = union_of(runs.parameters, own);
  refuse_steps_within_runs(runs.rows, schema, all);
  if (own.empty()) return;
  const GroupedRows order = rows_by_group(runs.rows, all);
  for (const auto [begin, end] : order.ranges) {
    if (end - begin > 1)
      refuse_series(fmt::format("{} rows have {}", end - begin, keys_text(runs.rows, all, order.row_at(begin))));
  }
}

Names values_among(const Names& columns, const Names& wanted) {
  Names values;
  for (const std::size_t position : select_columns(columns, wanted)) values.push_back(columns[position]);
  return values;
}

void check_values(const ComparedRuns& runs, const Schema& schema) {
  if (runs.values.empty()) fail(std::errc::invalid_argument, "there is no value to compare; Query::columns names one");
  for (const std::string& name : runs.values) {
    const Field& field = *schema.find(name);
    if (!is_real(field.type) || !field.cell.empty())
      throw Error(Errc::wrong_type, "compare", name, "it is not one real number for each run");
    if (is_among(runs.parameters, name)) throw Error(Errc::bad_name, "compare", name, "it is a key of the groups too");
  }
}

// `Query::per_run` counts its own gaps. In a table of results, a gap may be all that is left of a run that diverged.
void warn_of_lacking_values(const Files& files, const Query& query, const ComparedRuns& runs, const Names& paths,
                            const std::vector<bool>& is_unfinished) {
  static const Caveat run_has_gap = {"a run has no value, so its group's mean is that of the others", nullptr};
  const Names names = paths.empty() ? union_of(runs.parameters, runs.seeds) : paths;
  Warnings warnings;
  for (const std::string& name : runs.values) {
    const View<double> values = runs.rows.column<double>(name);
    for (std::size_t row = 0; row < values.size(); ++row) {
      const auto place = [&] { return fmt::format("'{}' at {}", name, keys_text(runs.rows, names, row)); };
      if (is_failed(values[row])) warnings.add(stat_has_failed, place);
      if (values.is_missing(row) && query.per_run.empty() && !is_unfinished[row]) warnings.add(run_has_gap, place);
    }
  }
  report(warnings, files);
}

// The marks are of the runs that lack a value, in their order.
Table marks_with_parameters(const ScannedRuns& scanned, const ComparedRuns& runs, const Names& results) {
  Table marks = scanned.left_out;
  if (marks.rows() == 0) return {};
  std::vector<Array> values;
  for (const std::string& name : results) values.push_back(runs.rows.column(name));
  const Table lacking = runs.rows.filter([&](std::size_t row) {
    return scanned.is_unfinished[row] ||
           std::ranges::any_of(values, [&](const Array& value) { return value.is_missing(row); });
  });
  for (const std::string& name : runs.parameters) marks = marks.with_column(name, lacking.column(name));
  return marks;
}

}  // namespace

Names first_usual_parameters(const Files& files, const std::vector<std::string>& paths) {
  constexpr std::size_t most_tried = 5;
  Files quiet = files.for_another_thread([](const std::string& /*message*/) {});
  Names found;
  for (std::size_t i = 0; found.empty() && i < std::min(paths.size(), most_tried); ++i)
    found = usual_parameters_of(quiet, paths[i], paths);
  return found;
}

bool is_seed(const Field& field) {
  if (field.role != Role::parameter) return field.role == Role::run;
  return is_seed_name(last_name_of_column(field.name)) && field.type != DType::string;
}

Names labels_of_runs(const ComparedRuns& runs, const Schema& schema, const Names& by) {
  const auto tell_apart = [&](const Names& names) { return count_settings(runs.rows, names) == runs.rows.rows(); };
  Names labels, others;
  for (const std::string& name : runs.parameters) {
    const Field* field = schema.find(name);
    const bool is_text = field != nullptr && field->type == DType::string;
    (is_text && !is_among(by, name) && tell_apart({name}) ? labels : others).push_back(name);
  }
  if (labels.empty() || tell_apart(others) || tell_apart(runs.seeds)) return {};
  return tell_apart(union_of(others, runs.seeds)) ? labels : Names();
}

std::size_t count_settings(const Table& rows, const Names& columns) {
  return find_groups(rows, columns).first_rows.size();
}

ComparedRuns compared_runs(Files& files, Query query, const CompareQuery& compare) {
  if (query.with.empty() && query.from_path.empty() && query.paths.size() > 1)
    query.with = first_usual_parameters(files, query.paths);
  const ScannedRuns scanned = scan_runs(files, query, compare);
  if (scanned.rows.rows() == 0) fail(std::errc::invalid_argument, "there are no runs to compare");
  const Schema schema = scanned.rows.schema({query.runs, query.index});
  const Names paths = query.paths.size() > 1 ? Names{scanned.label} : Names();

  ComparedRuns runs{.rows = scanned.rows, .parameters = compare.by};
  Names results;
  for (const Query::Calculation& value : query.per_run) results.push_back(value.name);
  runs.values =
      query.columns.empty() ? results : values_among(results.empty() ? runs.rows.names() : results, query.columns);
  for (const Field& field : schema.fields) {
    const bool is_taken = is_among(runs.parameters, field.name) || is_among(runs.values, field.name);
    if (is_taken || field.name == scanned.label || !can_be_key(field)) continue;
    const bool has_changed = is_among(scanned.changed, field.name);
    if ((is_seed(field) && !has_changed) || is_among(compare.pair_by, field.name)) {
      runs.seeds.push_back(field.name);
    } else if (field.role == Role::parameter || has_changed) {
      runs.parameters.push_back(field.name);
    }
  }
  if (query.per_run.empty()) {
    runs.parameters = union_of(runs.parameters, undeclared_settings(runs, schema, paths));
    check_rows_are_runs(runs, schema, paths);
  }
  if (runs.values.empty()) {
    for (const Field& field : schema.fields) {
      const bool is_number = is_real(field.type) && field.cell.empty();
      if (is_number && field.role == Role::measure && !is_among(union_of(runs.parameters, runs.seeds), field.name))
        runs.values.push_back(field.name);
    }
  }
  std::erase_if(runs.parameters, [&](const std::string& name) {
    const bool says_nothing = is_bookkeeping_name(last_name_of_column(name)) || count_settings(runs.rows, {name}) == 1;
    return says_nothing && !is_among(compare.by, name);
  });
  const Names labels = labels_of_runs(runs, schema, compare.by);
  std::erase_if(runs.parameters, [&](const std::string& name) { return is_among(labels, name); });
  check_values(runs, schema);
  warn_of_lacking_values(files, query, runs, paths, scanned.is_unfinished);
  runs.left_out = marks_with_parameters(scanned, runs, results);
  return runs;
}

}  // namespace datafs::detail
