#include "datafs/query/runs.hpp"

#include <algorithm>
#include <set>

#include "datafs/catalog/detail/parameters.hpp"
#include "datafs/io/status.hpp"
#include "datafs/io/zip/zip.hpp"
#include "datafs/stats/detail/warnings.hpp"
#include "datafs/table/detail/runs.hpp"
#include "datafs/table/detail/steps.hpp"
#include "datafs/table/detail/units.hpp"

namespace datafs {

using namespace detail;

namespace {

bool is_series(const Pinned& node) { return node.kind == Kind::value && !node.outline().shape.empty(); }

// Each directory that has a series of its own is a table, with all below it.
void add_tables(Pinned dir, const Path& path, std::vector<std::pair<std::string, std::size_t>>& tables) {
  dir.expand(1);
  std::size_t rows = 0;
  for (const Pinned& child : dir.children) rows = std::max(rows, is_series(child) ? child.outline().rows() + 1 : 0);
  if (rows != 0) tables.emplace_back(path.string(), rows - 1);
  for (Pinned& child : dir.children) {
    if (child.name.starts_with('.') || child.meta().contains("hidden")) continue;
    if (child.is_directory() && (rows == 0 || path.empty())) add_tables(child, path / child.name, tables);
    if (child.kind == Kind::file && (child.name.ends_with(".jsonl") || child.name.ends_with(".ndjson")))
      tables.emplace_back((path / child.name).string(), 100);
  }
}

// Long enough to be a curve, and short enough to draw a thousand of.
double oddness_of_length(const std::pair<std::string, std::size_t>& table) {
  constexpr double usual_rows = 300;
  return std::abs(std::log(static_cast<double>(table.second + 1) / usual_rows));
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
    const Array tail = table.slice(begin, end).column(column);
    for (; end != begin; --end) {
      if (!tail.is_missing(end - 1 - begin)) return tail.take(std::vector{end - 1 - begin});
    }
  }
  return Array::blank(table.source(column).outline().dtype, 1);
}

std::string state_of(Files& files, const std::string& run) try {
  const std::optional<RunState> state = state_of_run(files, run);
  return state ? std::string(to_string(*state)) : "";
} catch (const Error&) {
  return "";  // its row says why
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

}  // namespace

RunsReader::RunsReader(std::string folder, RunsOptions options)
    : folder_(std::move(folder)), options_(std::move(options)) {}

// By the first run that has a table, and the first that has parameters: a job that has just started may have neither.
void RunsReader::choose_layout(Files& files, const std::vector<std::string>& runs) {
  constexpr std::size_t most_tried = 20;
  for (const std::string& run : std::span(runs).first(std::min(runs.size(), most_tried))) {
    const std::string path = (Path(folder_) / run).string();
    std::vector<std::pair<std::string, std::size_t>> tables;
    try {
      files.refresh(path);
      Files quiet = files.for_another_thread([](const std::string&) {});  // its row gives the warnings
      Pinned top = quiet.open(path, OpenAs::table);
      top.expand(1);
      if (options_.with.empty()) options_.with = usual_parameters(quiet, path, top.meta());
      if (tables_.empty()) add_tables(std::move(top), {}, tables);
      // A directory of columns that a reader has made, such as `train` of `train/loss`, has no path.
      std::erase_if(tables, [&](const auto& table) {
        const bool has_a_path = table.first.empty() || quiet.find((Path(path) / table.first).string());
        const auto has_it = [&](const std::string& name) { return (table.first + '/').starts_with(name + '/'); };
        return !has_a_path || std::ranges::any_of(options_.with, has_it);
      });
    } catch (const Error&) {
      continue;  // its row says why
    }
    for (const auto& [name, rows] : tables) tables_.push_back(name);
    if (!options_.table && !tables.empty()) options_.table = std::ranges::min(tables, {}, oddness_of_length).first;
    if (!tables_.empty() && (!options_.with.empty() || !files.split(path).is_folder)) break;
  }
  if (!tables_.empty()) rows_.clear();
}

const RunsReader::Row& RunsReader::row_of(Files& files, const std::string& run) {
  constexpr std::chrono::seconds patience(2);
  Row& row = rows_[run];
  const Path path = Path(folder_) / run;
  try {
    const std::uint64_t version = files.refresh(path.string(), patience);
    if (version == row.version) return row;
    row = {version};
    const std::string inner = options_.table.value_or("");
    const Table all =
        with_its_parameters(files, {.paths = {(inner.empty() ? path : path / inner).string()}, .with = options_.with});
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
      }
    }
    row.has_table = true;
  } catch (const Error& error) {
    row = {.version = row.version, .problem = error.what()};
  }
  return row;
}

Runs RunsReader::read(Files& files) {
  const std::vector<std::string> runs = doing("find runs in", folder_, [&] { return find_runs(files, folder_); });
  if (runs.empty())
    throw Error(make_error_code(std::errc::no_such_file_or_directory), "find runs in", folder_,
                find_run_file(folder_) ? "it is one run; name the folder that it is in"
                                       : "it is no folder that has snapshots, tables or the folders of runs");
  if (tables_.empty()) choose_layout(files, runs);
  Runs result{.tables = tables_, .chosen_table = options_.table.value_or(""), .with = options_.with};
  std::vector<Table> rows;
  std::vector<std::string> folders;
  std::vector<std::string> states;
  std::vector<std::string> problems;
  std::set<std::string> parameters;
  std::map<std::string, Meta> units;
  Warnings warnings;
  for (const std::string& run : runs) {
    if (options_.progress) options_.progress(rows.size(), runs.size());
    const Row& row = row_of(files, run);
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
    const auto has_failed = [](const Pinned& value) { return count_failed(value.array) != 0; };
    if (const auto failed = std::ranges::find_if(row.last_values, has_failed); failed != row.last_values.end())
      warnings.add(fmt::format("'{}' has failed", failed->name), run);
    folders.push_back(Path(run).parent_path().string());
    states.push_back(state_of(files, (Path(folder_) / run).string()));
    result.has_table.push_back(row.has_table);
    if (!row.has_table) problems.push_back(row.problem);
  }
  warnings.report([&](const std::string& message) { files.warn(message); });
  if (!problems.empty())
    files.warn(problems.front() +
               (problems.size() > 1 ? fmt::format("; nor can {} more runs be read", problems.size() - 1) : ""));

  const Table all = stack(rows);
  std::vector<Pinned> columns;
  const auto add_own = [&](std::string name, const std::vector<std::string>& texts) {
    while (all.contains(name)) name.insert(0, "_");
    columns.push_back(Pinned::value(name, texts));
  };
  add_own(source_column, runs);
  add_own("folder", folders);
  add_own("state", states);
  std::vector<std::string> others = all.names();
  std::erase(others, "");
  const auto last_values = std::stable_partition(others.begin(), others.end(),
                                                 [&](const std::string& name) { return parameters.contains(name); });
  const auto alike = std::stable_partition(others.begin(), last_values, [&](const std::string& name) {
    return result.changed.contains(name) || differs(all.column(name));
  });
  result.parameters.assign(others.begin(), last_values);
  result.differing = static_cast<std::size_t>(alike - others.begin());
  for (const std::string& name : others)
    columns.push_back(in_row_of_run(all.source(all.position(name)), all.column(name)));
  result.table = Table::of_values(std::move(columns));
  return result;
}

}  // namespace datafs
