// `RunsReader`: the rows of all the runs as one table.
#include "datafs/query/runs.hpp"

#include <algorithm>
#include <set>

#include "datafs/io/status.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/model/detail/run_names.hpp"
#include "datafs/query/detail/compared_runs.hpp"
#include "datafs/query/detail/incomplete_runs.hpp"
#include "datafs/query/detail/run_layout.hpp"
#include "datafs/query/detail/run_rows.hpp"
#include "datafs/stats/detail/warnings.hpp"
#include "datafs/table/detail/units.hpp"

namespace datafs {

using namespace detail;

namespace {

// A value whose unit cannot be converted to that of the first run gets a column of its own.
void set_apart_unlike_units(std::vector<Pinned>& values, std::map<std::string, Meta>& units) {
  for (Pinned& value : values) {
    if (has_unit(value.meta()) &&
        why_unconvertible(value.meta(), units.try_emplace(value.name, value.meta()).first->second))
      value.name += fmt::format(" [{}]", value.meta()["unit"].as<std::string>());
  }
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

std::string RunsReader::path_of(const std::string& run) const { return (Path(folder_) / run).string(); }

std::string RunsReader::table_of(const std::string& run) const {
  return options_.table.value_or("").empty() ? path_of(run) : (Path(path_of(run)) / *options_.table).string();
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
