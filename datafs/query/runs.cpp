#include "datafs/query/runs.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <set>

#include "datafs/catalog/detail/parameters.hpp"
#include "datafs/io/status.hpp"
#include "datafs/io/zip/zip.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/model/detail/run_names.hpp"
#include "datafs/query/detail/compared_runs.hpp"
#include "datafs/query/detail/failures.hpp"
#include "datafs/query/detail/incomplete_runs.hpp"
#include "datafs/query/labels.hpp"
#include "datafs/stats/detail/pipeline.hpp"
#include "datafs/stats/detail/warnings.hpp"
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

bool is_series(const Pinned& node) { return node.kind == Kind::value && !node.outline().shape.empty(); }

struct TableOfRun {
  std::string name;
  std::size_t rows = 0;
  bool has_steps = false;
  // As in `preds.npz`, within the folder of a run.
  bool is_in_archive = false;
};

// Each directory that has a series of its own is a table, with all below it.
void add_tables(Pinned dir, const Path& path, std::vector<TableOfRun>& tables) {
  dir.expand(1);
  std::size_t rows = 0;
  for (const Pinned& child : dir.children) rows = std::max(rows, is_series(child) ? child.outline().rows() + 1 : 0);
  const auto counts = [](const Pinned& child) { return is_series(child) && suggests_a_counter(child.name); };
  if (rows != 0) tables.push_back({path.string(), rows - 1, std::ranges::any_of(dir.children, counts)});
  for (Pinned& child : dir.children) {
    if (child.name.starts_with('.') || child.meta().contains("hidden")) continue;
    if (child.is_directory() && (rows == 0 || path.empty())) add_tables(child, path / child.name, tables);
    if (child.kind == Kind::file && (child.name.ends_with(".jsonl") || child.name.ends_with(".ndjson")))
      tables.push_back({(path / child.name).string(), 100, child.name.find_first_of("_-") == std::string::npos});
  }
}

// The best is a curve of validation. Next is one long enough to be a curve, and short enough to draw a thousand of.
auto unlikeliness_to_be_shown(const TableOfRun& table) {
  constexpr double usual_rows = 300;
  const bool is_validation = table.has_steps && table.rows > 1 && place_of_phase(table.name) == 0;
  return std::tuple(table.is_in_archive, !is_validation,
                    std::abs(std::log(static_cast<double>(table.rows + 1) / usual_rows)));
}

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

bool says_it_is_damaged(const Error& error) { return error.code() == Errc::damaged || error.code() == Errc::malformed; }

// Such as "loss is NaN", of the first last value that has failed or is infinite.
std::string sign_of_divergence(const std::vector<Pinned>& last_values) {
  for (const Pinned& value : last_values) {
    if (count_failed(value.array) != 0) return value.name + " is NaN";
    const Item item = value.array.item(0);
    if (const auto* x = std::get_if<double>(&item); x != nullptr && std::isinf(*x))
      return fmt::format("{} is {}", value.name, *x);
  }
  return "";
}

struct Health {
  std::string state, problem, reason;
};

Health health_of(Files& files, const std::string& path, const std::vector<Pinned>& last_values,
                 const std::optional<Error>& error_of_table) try {
  const std::optional<RunState> state = state_of_run(files, path);
  const std::string name = state ? std::string(to_string(*state)) : "";
  if (error_of_table && error_of_table->code() == Errc::damaged) return {name, "damaged", error_of_table->reason()};
  if (const std::string sign = sign_of_divergence(last_values); !sign.empty()) return {name, "diverged", sign};
  if (!state || state == RunState::finished || state == RunState::running) return {name};
  const auto file = find_run_file(files.split(path).on_disk);
  return {name, name, file ? run_status(*file).message : ""};
} catch (const Error& error) {
  return says_it_is_damaged(error) ? Health{"", "damaged", error.reason()} : Health();
}

std::vector<std::string> parents_of(std::vector<std::string> paths) {
  for (std::string& path : paths) path = Path(path).parent_path().string();
  return paths;
}

// Where each run has a folder to itself, that folder is only its name.
std::vector<std::string> shared_among(std::vector<std::string> folders) {
  while (folders.size() > 1 && std::set(folders.begin(), folders.end()).size() == folders.size()) {
    std::vector<std::string> above = parents_of(folders);
    if (above == folders) break;
    folders = std::move(above);
  }
  return folders;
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

Pinned in_row_of_run(const Pinned& column, const Array& value) {
  Pinned cell = Pinned::value(column.name, value);
  label_with_unit(cell, column.meta());
  return cell;
}

// A value whose unit cannot be converted to that of the first run gets a column of its own.
void set_apart_unlike_units(std::vector<Pinned>& values, std::map<std::string, Meta>& units) {
  for (Pinned& value : values) {
    if (has_unit(value.meta()) &&
        why_unconvertible(value.meta(), units.try_emplace(value.name, value.meta()).first->second))
      value.name += fmt::format(" [{}]", value.meta()["unit"].as<std::string>());
  }
}

bool differs(const Array& column) {
  for (std::size_t row = 1; row < column.rows(); ++row) {
    if (column.item(row) != column.item(0)) return true;
  }
  return false;
}

// What ends alike in all of several runs says nothing of which is best.
void sort_likeliest_first(std::vector<Runs::Measure>& measures, const Table& last_values) {
  std::set<std::string> alike;
  for (const Runs::Measure& measure : measures) {
    if (!last_values.contains(measure.name)) continue;
    const Array column = last_values.column(measure.name);
    std::vector<std::size_t> rows;
    for (std::size_t row = 0; row < column.rows(); ++row) {
      if (!column.is_missing(row)) rows.push_back(row);
    }
    if (rows.size() > 1 && !differs(column.take(rows))) alike.insert(measure.name);
  }
  std::ranges::stable_sort(measures, {}, [&](const Runs::Measure& measure) {
    const bool is_alike = alike.contains(measure.name);
    return std::tuple(measure.better == CompareQuery::Better::hinted || is_alike, measure.is_progress, is_alike,
                      place_of_phase(measure.name));
  });
}

}  // namespace

RunsReader::RunsReader(std::string folder, RunsOptions options)
    : folder_(std::move(folder)), options_(std::move(options)), finds_parameters_(options_.with.empty()) {}

void RunsReader::learn_layout_of(Files& files, const std::string& path) {
  Files quiet = files.for_another_thread([](const std::string&) {});  // its row gives the warnings
  Pinned top = quiet.open(path, OpenAs::table);
  top.expand(1);
  if (finds_parameters_) options_.with = union_of(options_.with, usual_parameters(quiet, path, top.meta()));
  std::vector<TableOfRun> tables;
  add_tables(std::move(top), {}, tables);
  // A directory of columns that a reader has made, such as `train` of `train/loss`, has no path.
  std::erase_if(tables, [&](const auto& table) {
    const bool has_a_path = table.name.empty() || quiet.find((Path(path) / table.name).string());
    const auto has_it = [&](const std::string& name) { return (table.name + '/').starts_with(name + '/'); };
    return !has_a_path || std::ranges::any_of(options_.with, has_it);
  });
  for (TableOfRun& table : tables) {
    const SplitPath split = quiet.split((Path(path) / table.name).string());
    std::error_code ignored;
    table.is_in_archive =
        !split.inner.empty() && std::filesystem::exists(split.on_disk / (split.inner.front() + ".npz"), ignored);
    if (!is_among(tables_, table.name)) tables_.push_back(table.name);
  }
  if (!options_.table && !tables.empty()) options_.table = std::ranges::min(tables, {}, unlikeliness_to_be_shown).name;
}

// At first it looks at one run of each folder, and at more while it knows of no table or no parameters: a job that has
// just started may have neither. Later it looks at each run that is new or has changed.
void RunsReader::learn_layout(Files& files, const std::vector<std::string>& runs, bool is_first) {
  constexpr std::size_t most_at_first = 20;
  const auto before = std::pair(options_.table, options_.with);
  const std::vector<std::string> folders = shared_among(parents_of(runs));
  std::set<std::string> folders_seen;
  std::size_t tried = 0;
  for (std::size_t r = 0; r < runs.size() && tried < most_at_first; ++r) {
    const Row::Age age = rows_.at(runs[r]).age;
    if (age == Row::Age::current) continue;
    const std::string path = path_of(runs[r]);
    const bool is_known = !tables_.empty() && (!options_.with.empty() || is_table_file(path));
    if (is_first && !folders_seen.insert(folders[r]).second && is_known) continue;
    if (is_first) ++tried;
    try {
      if (age == Row::Age::unread || !(is_known && is_table_file(path))) learn_layout_of(files, path);
    } catch (const Error&) {
      continue;  // its row says why
    }
  }
  if (before == std::pair(options_.table, options_.with)) return;
  for (auto& [run, row] : rows_) row.age = row.version != 0 ? Row::Age::unread : row.age;
}

std::string RunsReader::path_of(const std::string& run) const { return (Path(folder_) / run).string(); }

std::string RunsReader::table_of(const std::string& run) const {
  return options_.table.value_or("").empty() ? path_of(run) : (Path(path_of(run)) / *options_.table).string();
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

Runs RunsReader::read(Files& files) {
  const std::vector<std::string> runs = doing("find runs in", folder_, [&] { return find_runs(files, folder_); });
  if (runs.empty())
    throw Error(make_error_code(std::errc::no_such_file_or_directory), "find runs in", folder_,
                find_run_file(folder_) ? "it is one run; name the folder that it is in"
                                       : "it is no folder that has snapshots, tables or the folders of runs");
  const bool is_first = rows_.empty();
  note_changes(files, runs);
  learn_layout(files, runs, is_first);
  read_rows(files, runs);
  return gather(files, runs, parents_of(runs));
}

Runs RunsReader::of_tables(Files& files, const std::vector<std::string>& paths, std::vector<std::string> with) {
  if (paths.empty()) fail(std::errc::invalid_argument, "a query needs at least one path");
  if (with.empty()) with = first_usual_parameters(files, paths);
  std::vector<std::string> on_disk;
  on_disk.reserve(paths.size());
  for (const std::string& path : paths) on_disk.push_back(files.split(path).on_disk.string());
  RunsReader reader("", {.with = std::move(with)});
  const std::set<std::string> distinct(paths.begin(), paths.end());
  reader.note_changes(files, paths);
  reader.read_rows(files, {distinct.begin(), distinct.end()});
  return reader.gather(files, paths, parents_of(on_disk));
}

Runs RunsReader::gather(Files& files, const std::vector<std::string>& runs, const std::vector<std::string>& folders) {
  Runs result{.shared_folders = shared_among(folders),
              .tables = tables_,
              .chosen_table = options_.table.value_or(""),
              .with = options_.with};
  std::vector<Table> rows;
  std::vector<std::string> states, problems, reasons;
  std::vector<const RunReach*> reaches;
  std::set<std::string> measures;
  std::set<std::string> parameters;
  std::map<std::string, Meta> units;
  Warnings warnings;
  for (const std::string& run : runs) {
    const Row& row = rows_.at(run);
    // The number of the row gives one to a run that has nothing else.
    std::vector<Pinned> values = {Pinned::value("", std::vector{rows.size()})};
    values.insert(values.end(), row.parameters.begin(), row.parameters.end());
    values.insert(values.end(), row.last_values.begin(), row.last_values.end());
    set_apart_unlike_units(values, units);
    for (const Pinned& parameter : std::span(values).subspan(1, row.parameters.size()))
      parameters.insert(parameter.name);
    rows.push_back(Table::of_values(std::move(values)));
    for (const std::string& name : row.changed) {
      warnings.add(fmt::format("'{}' has no one value, as it changed", name), run);
      result.changed.insert(name);
    }
    for (const std::string& name : row.of_parts) {
      warnings.add(fmt::format("'{0}' has no one last value (for the sum, query the table with Query::total {0}), "
                               "since ranks or other parts differ",
                               name),
                   run);
    }
    for (const Runs::Measure& measure : row.measures) {
      if (measures.insert(measure.name).second) result.measures.push_back(measure);
    }
    states.push_back(row.state);
    problems.push_back(row.problem);
    reasons.push_back(row.reason);
    reaches.push_back(row.reach.get());
    result.has_table.push_back(row.has_table);
    result.paths.push_back(table_of(run));
  }
  warnings.report([&](const std::string& message) { files.warn(message); });
  std::erase_if(result.measures, [&](const Runs::Measure& measure) { return parameters.contains(measure.name); });

  const Table all = stack(rows);
  sort_likeliest_first(result.measures, all);
  std::vector<Pinned> columns;
  const auto add_own = [&](std::string name, const std::vector<std::string>& texts) {
    while (all.contains(name)) name.insert(0, "_");
    columns.push_back(Pinned::value(name, texts));
  };
  add_own(source_column, runs);
  add_own("folder", folders);
  add_own("state", states);
  add_own("problem", problems);
  std::vector<std::string> others = all.names();
  std::erase(others, "");
  const auto last_values = std::stable_partition(others.begin(), others.end(),
                                                 [&](const std::string& name) { return parameters.contains(name); });
  const Table readable = all.filter([&](std::size_t row) -> bool { return result.has_table[row]; });
  const auto alike = std::stable_partition(others.begin(), last_values, [&](const std::string& name) {
    return result.changed.contains(name) || differs(readable.column(name));
  });
  result.parameters.assign(others.begin(), last_values);
  result.differing = static_cast<std::size_t>(alike - others.begin());
  for (const std::string& name : others)
    columns.push_back(in_row_of_run(all.source(all.position(name)), all.column(name)));
  result.table = Table::of_values(columns);

  const Names incomplete = reasons_of_incomplete_runs(result, reaches);
  Names unread;
  for (std::size_t r = 0; r < runs.size(); ++r) {
    if (!incomplete[r].empty()) {
      problems[r] = Runs::incomplete;
      reasons[r] = incomplete[r];
    }
    if (!problems[r].empty()) result.problems.push_back({runs[r], problems[r], reasons[r]});
    const std::optional<Error>& error = rows_.at(runs[r]).error;
    if (error && problems[r] != "damaged" && incomplete[r].empty()) unread.emplace_back(error->what());
  }
  if (!unread.empty())
    files.warn(unread.front() +
               (unread.size() > 1 ? fmt::format("; nor can {} more runs be read", unread.size() - 1) : ""));
  columns[Runs::problem_place] = Pinned::value(result.name_at(Runs::problem_place), problems);
  result.table = Table::of_values(std::move(columns));
  return result;
}

CompareQuery with_incomplete_runs(const Files& files, const Query& query, CompareQuery compare) {
  const bool judges = !query.per_run.empty() && !query.unfinished && !query.parts && compare.incomplete.empty();
  const auto can_be_judged = [](const std::string& path) { return is_table_file(path) && !is_read_only_once(path); };
  if (!judges || query.paths.size() < 3 || !std::ranges::all_of(query.paths, can_be_judged)) return compare;
  Files quiet = files.for_another_thread([](const std::string& /*message*/) {});
  Runs runs = RunsReader::of_tables(quiet, query.paths, query.with);
  std::erase_if(runs.problems, [](const Runs::Problem& problem) { return problem.kind != Runs::incomplete; });
  for (const Runs::Problem& problem : runs.problems) compare.incomplete.push_back(problem.run);
  for (const std::string& line : describe_problems(runs)) files.warn(line);
  return compare;
}

std::vector<std::string> describe_problems(const Runs& runs) {
  constexpr std::size_t most_named = 5;
  std::map<std::string, std::vector<std::string>> of_kind;
  for (const auto& [run, kind, reason] : runs.problems)
    of_kind[kind].push_back(reason.empty() ? run : fmt::format("{} ({})", run, reason));
  std::vector<std::string> lines;
  for (const auto& [kind, named] : of_kind) {
    const std::size_t shown = std::min(named.size(), most_named);
    lines.push_back(fmt::format("{} {}: {}{}", named.size(), kind, fmt::join(std::span(named).first(shown), ", "),
                                shown < named.size() ? fmt::format(" and {} more", named.size() - shown) : ""));
  }
  return lines;
}

Runs with_values_per_run(Files& files, Runs runs, Query query) {
  query.paths.clear();
  for (std::size_t row = 0; row < runs.paths.size(); ++row) {
    if (runs.has_table[row]) query.paths.push_back(runs.paths[row]);
  }
  if (query.per_run.empty() || query.paths.empty()) return runs;
  query.with = runs.with;
  query.with_source = query.unfinished = true;
  query.sort.clear();
  query.columns.clear();
  const Table values = query_table(files, query);
  const View<std::string> sources(values.column(0));
  std::map<std::string_view, std::size_t> row_of_path;
  for (std::size_t row = 0; row < values.rows(); ++row) {
    if (const auto [place, is_new] = row_of_path.emplace(sources[row], row); !is_new) place->second = Array::no_row;
  }
  std::vector<std::size_t> rows;
  for (const std::string& path : runs.paths)
    rows.push_back(row_of_path.contains(path) ? row_of_path[path] : Array::no_row);

  std::vector<Pinned> columns;
  for (std::size_t c = 0; c < runs.table.columns(); ++c) columns.push_back(runs.table.source(c));
  std::size_t place = Runs::first_parameter_place + runs.parameters.size();
  for (const Query::Calculation& value : query.per_run) {
    if (runs.table.contains(value.name) &&
        runs.table.position(value.name) < Runs::first_parameter_place + runs.parameters.size())
      fail(Errc::bad_name, "Query::per_run needs another name than '{}', which is a column already", value.name);
    std::erase_if(columns, [&](const Pinned& column) { return column.name == value.name; });
    columns.insert(columns.begin() + static_cast<std::ptrdiff_t>(place++),
                   Pinned::value(value.name, values.column(value.name).take(rows)));
  }
  runs.table = Table::of_values(std::move(columns));
  return runs;
}

}  // namespace datafs
