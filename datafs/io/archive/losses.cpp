#include "datafs/io/archive/losses.hpp"

#include <fmt/ranges.h>

#include "datafs/model/detail/roles.hpp"
#include "datafs/table/detail/batches.hpp"
#include "datafs/table/detail/merge.hpp"

namespace datafs::detail {
namespace {

// No job writes a copy.
RunState state_of_copy(RunState state) { return state == RunState::running ? RunState::dead : state; }

bool has_failed_rows(const Pinned& value) {
  const Outline outline = value.outline();
  if (!has_nan(outline.dtype)) return false;
  if (!value.source || !value.source->reads_in_part() || outline.shape.empty())
    return count_failed(value.elements()) != 0;
  const std::size_t step = rows_in_a_batch(count_of(outline.cell()));
  for (std::size_t first = 0; first < outline.rows(); first += step) {
    if (count_failed(value.source->rows(first, std::min(first + step, outline.rows()))) != 0) return true;
  }
  return false;
}

}  // namespace

void declare_state(Pinned& dir, RunState state) {
  if (state == RunState::finished) return;
  dir.expand(1);
  Meta meta = dir.meta();
  meta.set(state_key, std::string(to_string(state)));
  dir.set_meta(std::move(meta));
}

void keep_states_as_metadata(std::vector<Pinned>& nodes, const std::vector<std::string>& paths,
                             const LoadOptions& options) {
  Files files = Files(options).for_another_thread([](const std::string&) {});
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (!nodes[i].is_directory()) continue;
    declare_state(nodes[i], state_of_copy(state_of_run(files, paths[i]).value_or(RunState::finished)));
  }
}

void add_state_to_tables(Pinned& dir, RunState state) {
  dir.expand(1);
  const std::optional<std::size_t> rows = own_rows(dir);
  bool has_it = false, has_values = false;
  for (Pinned& child : dir.children) {
    child.expand();
    has_it = has_it || (child.kind == Kind::value && child.meta().contains(state_key));
    has_values = has_values || child.kind == Kind::value;
    const bool is_parameters = std::ranges::count(parameter_directories(), child.name) != 0;
    if (child.is_directory() && !is_parameters && !is_columns_of(child, rows)) add_state_to_tables(child, state);
  }
  if (!has_values || has_it) return;
  const auto is_index = [](const Pinned& child) {
    return declared_role(child).value_or(conventional_role(child.name)) == Role::index;
  };
  const bool is_summary = !rows || (rows == 1 && std::ranges::none_of(dir.children, is_index));
  Pinned column = Pinned::value("state", std::string(to_string(state_of_copy(state))));
  while (dir.find(column.name) != nullptr) column.name.insert(0, "_");
  column.set_meta(Meta::Object{{std::string(state_key), is_summary ? Meta("summaries") : Meta(true)}});
  declare(column, Role::parameter);
  dir.children.push_back(std::move(column));
}

void warn_of_what_text_loses(Pinned node, const LoadOptions& options) {
  if (node.kind == Kind::file) return;
  const Table rows = table(std::move(node));
  const Files files(options);
  std::vector<std::string> failed;
  for (std::size_t c = 0; c < rows.columns(); ++c) {
    const Pinned& column = rows.source(c);
    if (has_failed_rows(column)) failed.push_back(column.name);
    if (declared_role(column) == Role::weight)
      files.warn(
          fmt::format("text does not keep that '{0}' weighs the rows; read it with Query::weight {0}", column.name));
  }
  if (!failed.empty())
    files.warn(fmt::format("'{}' has failed numbers, which are gaps in text; a .zip or .json keeps them",
                           fmt::join(failed, "', '")));
}

}  // namespace datafs::detail
