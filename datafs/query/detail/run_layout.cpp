// `RunsReader`: which tables and parameters the runs have, and which table is shown.
#include "datafs/query/detail/run_layout.hpp"

#include <algorithm>
#include <cmath>

#include "datafs/catalog/detail/parameters.hpp"
#include "datafs/model/detail/names.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/model/detail/run_names.hpp"
#include "datafs/query/runs.hpp"

namespace datafs {

using namespace detail;

namespace {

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

}  // namespace

std::vector<std::string> detail::parents_of(std::vector<std::string> paths) {
  for (std::string& path : paths) path = Path(path).parent_path().string();
  return paths;
}

std::vector<std::string> detail::shared_among(std::vector<std::string> folders) {
  while (folders.size() > 1 && std::set(folders.begin(), folders.end()).size() == folders.size()) {
    std::vector<std::string> above = parents_of(folders);
    if (above == folders) break;
    folders = std::move(above);
  }
  return folders;
}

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
    const auto is_there = [&](const char* extension) {
      return std::filesystem::exists(split.on_disk / (split.inner.front() + extension), ignored);
    };
    table.is_in_archive = !split.inner.empty() && (is_there(".npz") || is_there(".zip"));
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

}  // namespace datafs
