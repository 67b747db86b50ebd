// Directories to tables and back.
#include <algorithm>
#include <unordered_set>

#include "datafs/base/text.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/store/detail/name.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/store/limits.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/names.hpp"
#include "datafs/table/detail/select.hpp"
#include "datafs/table/detail/units.hpp"
#include "datafs/table/table.hpp"

namespace datafs {
namespace {

void gather(Pinned& dir, const std::string& prefix, std::vector<Pinned>& values) {
  for (Pinned& child : dir.children) {
    detail::declare_counters(child, dir.meta());
    detail::inherit_unit(child, dir.meta());
    child.name = prefix + detail::column_name(child);
    if (child.is_directory()) {
      gather(child, child.name + '/', values);
    } else if (child.kind == Kind::value) {
      values.push_back(std::move(child));
    }
  }
}

// A directory that is being filled, with the names that it has given out.
struct OpenDirectory {
  Pinned* node;
  detail::NameSet names;
};

// Whether a column can go at its path without a clash, and without changing the order of the columns.
bool can_nest(const std::string& column, const std::vector<OpenDirectory>& open,
              const std::unordered_set<std::string>& all_columns) {
  const std::vector<std::string> names = Path(column).names();
  if (names.size() < 2 || names.size() > limits::depth / 2) return false;
  std::string prefix;
  bool in_open = true;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const bool last = i + 1 == names.size();
    prefix += (i == 0 ? "" : "/") + names[i];
    if (detail::legal_name(names[i]) != names[i] || (!last && all_columns.contains(prefix))) return false;
    if (!in_open || (!last && i + 1 < open.size() && open[i + 1].node->name == names[i])) continue;
    if (!open[i].names.is_free(names[i], last ? Kind::value : Kind::directory)) return false;
    in_open = false;
  }
  return prefix == column;
}

}  // namespace

Table table(const Dir& dir, const TableOptions& options) {
  Pinned node = dir.pin();
  if (node.is_directory()) detail::declare_counters(node, dir.meta(".."));
  return table(std::move(node), options);
}

void detail::refuse_plain_file(const Pinned& node) {
  if (node.kind == Kind::file)
    throw Error(Errc::wrong_type, "take numbers from", node.name, "it is a plain file, not a table");
}

void detail::check_not_hollow(const Pinned& value) {
  const Outline outline = value.outline();
  if (count_of(outline.shape) != 0 || std::max(outline.rows(), count_of(outline.cell())) <= limits::hollow_extent)
    return;
  throw Error(Errc::too_large, "make a table of", value.name,
              fmt::format("its shape {} has no elements, but more than {} rows or columns", to_string(outline.shape),
                          limits::hollow_extent));
}

std::vector<Pinned> detail::column_values(Pinned node, const Filter& keep) {
  refuse_plain_file(node);
  if (!node.is_directory()) return {std::move(node)};
  prune(node, [&](const Path& path, const Pinned& child) {
    return !is_hidden(child.meta()) && (!keep || keep(path, child));
  });
  std::vector<Pinned> values;
  gather(node, "", values);
  return values;
}

Table table(Pinned node, const TableOptions& options) {
  std::vector<Pinned> values = detail::column_values(std::move(node), options.keep);
  if (options.columns.empty()) return Table::of_values(std::move(values), options.short_columns);
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const Pinned& value : values) names.push_back(value.name);
  std::vector<Pinned> selected;
  for (const std::size_t i : detail::select_columns(names, options.columns)) selected.push_back(std::move(values[i]));
  return Table::of_values(std::move(selected), options.short_columns);
}

Pinned Table::to_directory() const {
  const std::vector<std::string> all = names();
  const std::unordered_set<std::string> all_columns(all.begin(), all.end());
  Pinned top;
  std::vector<OpenDirectory> open = {{&top, {}}};
  for (std::size_t i = 0; i < columns(); ++i) {
    const std::vector<std::string> path =
        can_nest(all[i], open, all_columns) ? Path(all[i]).names() : std::vector{all[i]};
    std::size_t depth = 1;
    while (depth < std::min(open.size(), path.size()) && open[depth].node->name == path[depth - 1]) ++depth;
    open.resize(depth);
    for (; depth < path.size(); ++depth) {
      open.push_back({&open.back().names.add(*open.back().node, {.name = path[depth - 1]}), {}});
    }
    Pinned value{.name = path.back(), .kind = Kind::value, .source = whole_source(i)};
    if (!value.source || !value.source->reads_in_part()) value = Pinned::value(path.back(), column(i));
    value.shared_meta = source(i).shared_meta;
    open.back().names.add(*open.back().node, std::move(value));
  }
  return top;
}

}  // namespace datafs
