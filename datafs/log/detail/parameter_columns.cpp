#include "datafs/log/detail/parameter_columns.hpp"

#include <algorithm>

#include "datafs/log/detail/parameter_record.hpp"
#include "datafs/log/detail/recorded_level.hpp"
#include "datafs/model/schema.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/scalars.hpp"

namespace datafs::detail {
namespace {

// A parameter that a log can have recorded.
struct NearParameter {
  std::string up;  // from the log to the directory that has the parameters' own
  Path name;       // from there
  Path path;       // from the top
  Pinned scalar;
};

bool holds_a_log(const Pinned& node) {
  return node.is_directory() && (node.meta().contains("log") || std::ranges::any_of(node.children, holds_a_log));
}

void add_parameters_of(const Pinned& dir, const Path& path, std::vector<NearParameter>& near) {
  for (const std::string_view name : parameter_directories()) {
    const Pinned* parameters = dir.find(name);
    if (parameters == nullptr || !parameters->is_directory()) continue;
    for (Pinned& scalar : scalars_in(*parameters))
      near.push_back({"", Path(name) / scalar.name, path / name / scalar.name, std::move(scalar)});
  }
}

void add_to_level(Pinned& level, const Path& name, Pinned column) {
  const Pinned* counter = level.find(level.name);
  if (counter == nullptr) return;
  if (column.outline().shape.empty()) column.array = repeated(column.array, counter->outline().rows());
  column.name = name.filename();
  declare(column, Role::parameter);
  Pinned* place = node_made_at(level, name);
  if (place != nullptr && place->is_directory() && place->children.empty()) *place = std::move(column);
}

void add_columns_to_log(Pinned& log, const std::vector<NearParameter>& near, std::vector<Path>& changed) {
  std::vector<std::pair<std::string, RecordedLevel>> levels;
  for (const Meta& name : log.meta()["log"]["levels"].list())
    levels.emplace_back(name.as<std::string>(), RecordedLevel(log, name.as<std::string>()));
  for (const NearParameter& parameter : near) {
    const std::string recorded = parameter.up + parameter.name.string();
    if (levels.empty() || !levels.back().second.has(recorded)) continue;
    std::vector<Pinned> columns;
    columns.reserve(levels.size());
    for (const auto& [name, level] : levels) columns.push_back(level.parameter(recorded, parameter.scalar));
    const auto is_as_now = [&](const Pinned& column) {
      return column.outline().shape.empty() && are_same_setting(column.array, parameter.scalar.array);
    };
    if (std::ranges::all_of(columns, is_as_now)) continue;
    for (std::size_t i = 0; i < levels.size(); ++i)
      add_to_level(*node_made_at(log, levels[i].first), parameter.name, std::move(columns[i]));
    changed.push_back(parameter.path);
  }
  std::erase_if(log.children, [](const Pinned& child) { return child.name == parameter_changes_name; });
}

void add_columns_below(Pinned& dir, const Path& path, std::vector<NearParameter> near, std::vector<Path>& changed) {
  for (NearParameter& parameter : near) parameter.up += "../";
  add_parameters_of(dir, path, near);
  if (dir.meta().contains("log")) add_columns_to_log(dir, near, changed);
  for (Pinned& child : dir.children) {
    if (holds_a_log(child)) add_columns_below(child, path / child.name, near, changed);
  }
}

// Its place is found without making one, since a parameter may also be metadata.
void make_missing(Pinned& top, const Path& path) {
  const Pinned* value = &top;
  for (const std::string& name : path.names()) value = value != nullptr ? value->find(name) : nullptr;
  if (value == nullptr) return;
  const Outline outline = value->outline();
  Pinned& node = *node_made_at(top, path);
  node.array = Array::blank(outline.dtype, outline.rows(), outline.cell()).reshaped(outline.shape);
  node.source = nullptr;
}

}  // namespace

Pinned with_changed_parameters_as_columns(Pinned run) {
  run.expand();
  std::vector<Path> changed;
  if (holds_a_log(run)) add_columns_below(run, {}, {}, changed);
  for (const Path& path : changed) make_missing(run, path);
  return run;
}

}  // namespace datafs::detail
