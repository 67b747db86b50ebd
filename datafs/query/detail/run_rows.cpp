// `RunsReader`: the parameters and last values of each run that is new or has changed.
#include "datafs/query/detail/run_rows.hpp"

#include <algorithm>
#include <mutex>

#include "datafs/io/zip/zip.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/model/detail/run_names.hpp"
#include "datafs/query/detail/incomplete_runs.hpp"
#include "datafs/query/detail/run_health.hpp"
#include "datafs/query/labels.hpp"
#include "datafs/stats/detail/pipeline.hpp"
#include "datafs/stats/threads.hpp"
#include "datafs/table/detail/runs.hpp"
#include "datafs/table/detail/steps.hpp"
#include "datafs/table/detail/units.hpp"
#include "datafs/table/detail/written_nan.hpp"
#include "datafs/table/expression.hpp"

namespace datafs {

using namespace detail;

namespace {

constexpr std::chrono::seconds patience_with_runs(2);

// The errors and the count of a mean would crowd the table.
bool has_last_value(const Schema& schema, const Field& field) {
  const bool counts_a_mean =
      field.name.ends_with("/count") && schema.find(field.name.substr(0, field.name.rfind('/')) + "/mean") != nullptr;
  return is_real(field.type) && field.cell.empty() && field.role != Role::error && !counts_a_mean;
}

// The last that is no gap. Most columns have one in their last rows, so it reads more only as it must.
Array last_value(const Table& table, std::size_t column) {
  constexpr std::size_t most_at_once = std::size_t{1} << 20;
  for (std::size_t end = table.rows(), size = 64; end != 0; size = std::min(16 * size, most_at_once)) {
    const std::size_t begin = end - std::min(end, size);
    Array tail = table.slice(begin, end).column(column);
    if (tail.dtype() == DType::float64 && std::ranges::any_of(tail.numbers<double>(), is_written_nan))
      tail = with_failed_end(table.column(column)).slice(begin, end);
    for (; end != begin; --end) {
      if (!tail.is_missing(end - 1 - begin)) return tail.take(std::vector{end - 1 - begin});
    }
  }
  return Array::blank(table.source(column).outline().dtype, 1);
}

Runs::Measure measure_of(const Field& field, const Meta& meta) {
  const Meta better = meta.contains("better") ? meta["better"] : Meta(suggested_better(field.name));
  const bool is_progress = field.role == Role::index || suggests_a_counter(field.name) ||
                           suggests_a_clock(field.name) || suggests_wall_time(field.name) ||
                           suggests_a_learning_rate(field.name);
  Runs::Measure measure{.name = field.name, .is_progress = is_progress};
  if (better == Meta("max")) measure.better = CompareQuery::Better::max;
  if (better == Meta("min")) measure.better = CompareQuery::Better::min;
  return measure;
}

// A run may lack some of them.
Table with_its_parameters(Files& files, Query query) try {
  return query_table(files, query);
} catch (const Error& error) {
  const auto lacked = std::ranges::find(query.with, error.path());
  if (lacked == query.with.end()) throw;
  query.with.erase(lacked);
  return with_its_parameters(files, std::move(query));
}

// Of a table in long form, the rows of validation or else of test. Its last rows tell whether it is one.
Table held_out_rows(const Table& table) {
  constexpr std::size_t most_looked_at = 4096;
  const auto is_text = [&](std::size_t c) {
    return !table.is_constant(c) && table.source(c).outline().dtype == DType::string;
  };
  bool has_text = false;
  for (std::size_t c = 0; c < table.columns(); ++c) has_text = has_text || is_text(c);
  if (!has_text) return table;
  const Schema schema = table.schema();
  Names measured;
  for (const Field& field : schema.fields) {
    if (field.role == Role::measure && has_last_value(schema, field)) measured.push_back(field.name);
  }
  const Table tail = table.slice(table.rows() - std::min(table.rows(), most_looked_at), table.rows());
  for (const RowLabel& label : labels_within_steps(tail, measured)) {
    if (label.has_held_out) return where(table, label.conditions.front());
  }
  return table;
}

// A run that lacks the table has not come far. Of one that cannot be read, nothing is known.
std::shared_ptr<const RunReach> reach_after(const Error& error) {
  return error.code() == std::errc::no_such_file_or_directory ? std::make_shared<RunReach>() : nullptr;
}

}  // namespace

Pinned detail::in_row_of_run(const Pinned& column, const Array& value) {
  Pinned cell = Pinned::value(column.name, value);
  label_with_unit(cell, column.meta());
  return cell;
}

bool detail::differs(const Array& column) {
  for (std::size_t row = 1; row < column.rows(); ++row) {
    if (column.item(row) != column.item(0)) return true;
  }
  return false;
}

void RunsReader::note_changes(Files& files, const std::vector<std::string>& runs) {
  for (const std::string& run : runs) {
    Row& row = rows_[run];
    try {
      const std::uint64_t version = files.refresh(path_of(run), patience_with_runs);
      if (std::exchange(row.version, version) != version && row.age == Row::Age::current) row.age = Row::Age::outdated;
    } catch (const Error& error) {
      row = {.age = Row::Age::current, .error = error, .reach = reach_after(error)};
    }
  }
}

// On all cores. The warnings come in the order of the runs.
void RunsReader::read_rows(Files& files, const std::vector<std::string>& runs) {
  struct Worker {
    std::optional<Files> files;
    std::size_t run = 0;
  };
  std::vector<Worker> workers(max_threads());
  std::mutex mutex;
  std::multimap<std::size_t, std::string> warnings;
  const auto read = [&](std::size_t r, std::size_t number) {
    Worker& worker = workers.at(number);
    worker.run = r;
    if (!worker.files) {
      worker.files = files.for_another_thread([&](const std::string& message) {
        const std::lock_guard lock(mutex);
        warnings.emplace(worker.run, message);
      });
    }
    Row& row = rows_.at(runs[r]);
    if (row.age != Row::Age::current) read_row(*worker.files, runs[r], row);
    judge_health(*worker.files, runs[r], row);
    return detail::Job{.prepare = [](std::size_t /*step*/) -> Consume { return [] { return true; }; }};
  };
  run_in_order(runs.size(), read, [&](std::size_t done) {
    if (options_.progress && done < runs.size()) options_.progress(done, runs.size());
  });
  for (const auto& warning : warnings) files.warn(warning.second);
}

// A zip's table has the state that queries go by.
void RunsReader::judge_health(Files& files, const std::string& run, Row& row) const {
  const std::string path = row.has_table && is_zip_name(run) ? table_of(run) : path_of(run);
  Health health = health_of(files, path, row.last_values, row.error);
  row.state = std::move(health.state);
  row.problem = std::move(health.problem);
  row.reason = std::move(health.reason);
}

void RunsReader::read_row(Files& files, const std::string& run, Row& row) const {
  try {
    row = {row.version, Row::Age::current};
    const Table whole = with_its_parameters(files, {.paths = {table_of(run)}, .with = options_.with});
    const Table all = held_out_rows(whole);
    const Schema schema = all.schema();
    const RunKeys keys = run_keys(all, run_columns(all));
    const auto steps = keys.has_parts() ? std::optional(StepSurvey(all, keys)) : std::nullopt;
    for (const Field& field : schema.fields) {
      const std::size_t c = all.position(field.name);
      const auto with_unit = [&](const Array& array) { return in_row_of_run(all.source(c), array); };
      if (all.is_constant(c)) {
        row.parameters.push_back(with_unit(all.source(c).elements().reshaped({1})));
      } else if (field.role == Role::parameter && field.cell.empty() && all.rows() != 0) {
        const Array values = all.column(c);
        const bool has_changed = differs(values);
        if (has_changed) row.changed.push_back(field.name);
        row.parameters.push_back(
            with_unit(has_changed ? Array::blank(field.type, 1) : values.take(std::vector<std::size_t>{0})));
      } else if (has_last_value(schema, field) && !tells_parts_apart(all.source(c))) {
        const std::optional<Array> last = steps ? steps->last_value(field.name) : last_value(all, c);
        if (!last) row.of_parts.push_back(field.name);
        row.last_values.push_back(with_unit(last.value_or(Array::blank(field.type, 1))));
        if (field.role == Role::measure || field.role == Role::index)
          row.measures.push_back(measure_of(field, all.source(c).meta()));
      }
    }
    const auto has_state = [&] { return !health_of(files, path_of(run), {}, {}).state.empty(); };
    row.reach = std::make_shared<RunReach>(reach_of(whole, schema, has_state));
    row.has_table = true;
  } catch (const Error& error) {
    row = {.version = row.version, .age = Row::Age::current, .error = error, .reach = reach_after(error)};
  }
}

}  // namespace datafs
