#include <algorithm>
#include <unordered_map>

#include "datafs/base/default_floats.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/table/compare.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/merge.hpp"
#include "datafs/table/detail/names.hpp"
#include "datafs/table/detail/number_text.hpp"

namespace datafs {
namespace {

// One path in each of the trees that has it.
struct Counterparts {
  std::string name;
  std::vector<std::pair<std::size_t, const Pinned*>> nodes;  // with the tree's position
};

std::vector<Counterparts> children_of(const Counterparts& dir) {
  std::vector<Counterparts> slots;
  std::unordered_map<std::string_view, std::size_t> positions;
  for (const auto& [tree, node] : dir.nodes) {
    for (const Pinned& child : node->children) {
      const auto [found, added] = positions.try_emplace(child.name, slots.size());
      if (added) slots.push_back({child.name, {}});
      Counterparts& slot = slots[found->second];
      if (!added && slot.nodes.front().second->kind != child.kind) {
        detail::fail(Errc::wrong_type, "'{}' is a {} in one run and a {} in another", child.name,
                     to_string(slot.nodes.front().second->kind), to_string(child.kind));
      }
      slot.nodes.emplace_back(tree, &child);
    }
  }
  return slots;
}

void add_columns(const Pinned& node, const std::string& name, std::vector<Pinned>& values) {
  for (const Pinned& child : node.children) add_columns(child, name + '/' + child.name, values);
  if (node.is_directory()) return;
  detail::check_not_hollow(node);
  values.emplace_back(node).name = name;
}

void declare_counters_below(Pinned& dir) {
  for (Pinned& child : dir.children) {
    detail::declare_counters(child, dir.meta());
    declare_counters_below(child);
  }
}

Pinned merge_directory(const Counterparts& dir, const Array& labels, const std::string& key) {
  std::vector<std::optional<std::size_t>> rows(labels.rows());
  for (const auto& [tree, node] : dir.nodes) rows[tree] = detail::own_rows(*node);
  std::vector<std::vector<Pinned>> values(labels.rows());
  std::vector<Pinned> others;
  for (const Counterparts& child : children_of(dir)) {
    const Kind kind = child.nodes.front().second->kind;
    if (kind == Kind::value || std::ranges::all_of(child.nodes, [&](const auto& it) {
          return detail::is_columns_of(*it.second, rows[it.first]);
        })) {
      for (const auto& [tree, node] : child.nodes) add_columns(*node, child.name, values[tree]);
    } else if (kind == Kind::directory) {
      others.push_back(merge_directory(child, labels, key));
    } else {  // a plain file becomes a directory of each run's copy
      Pinned& copies = others.emplace_back(Pinned{.name = child.name});
      detail::NameSet names;
      for (const auto& [tree, node] : child.nodes) {
        Pinned copy = *node;
        copy.name = element_text(labels, tree);
        names.add(copies, std::move(copy));
      }
    }
  }
  std::vector<Table> tables;
  tables.reserve(values.size());
  for (auto& columns : values) tables.push_back(Table::of_values(std::move(columns)));
  Pinned stacked =
      std::ranges::any_of(tables, &Table::columns) ? detail::stack_under(tables, labels, key).to_directory() : Pinned();
  Pinned merged{.name = dir.name};
  detail::NameSet names;
  for (auto* part : {&stacked.children, &others}) {
    for (Pinned& child : *part) names.add(merged, std::move(child));
  }
  Meta common;  // what all the runs agree on; a merged log cannot be resumed
  for (const auto& member : dir.nodes.front().second->meta().items()) {
    const auto agrees = [&](const auto& it) { return it.second->meta()[member.first] == member.second; };
    if (member.first != "log" && std::ranges::all_of(dir.nodes, agrees)) common.set(member.first, member.second);
  }
  merged.set_meta(std::move(common));
  return merged;
}

}  // namespace

std::optional<std::size_t> detail::own_rows(const Pinned& dir) {
  std::optional<std::size_t> rows;
  for (const Pinned& child : dir.children) {
    if (child.kind == Kind::value && !child.outline().shape.empty())
      rows = std::max(rows.value_or(0), child.outline().rows());
  }
  return rows;
}

bool detail::is_columns_of(const Pinned& node, std::optional<std::size_t> rows) {
  if (!node.is_directory())
    return node.kind == Kind::value && !node.outline().shape.empty() && node.outline().rows() == rows;
  return !node.children.empty() &&
         std::ranges::all_of(node.children, [&](const Pinned& child) { return is_columns_of(child, rows); });
}

Pinned merge(std::vector<Pinned> trees, const std::vector<std::string>& sources) {
  const detail::DefaultFloats floats;
  return detail::merge_under(std::move(trees), sources, "source");
}

Pinned detail::merge_under(std::vector<Pinned> trees, const Array& labels, const std::string& key) {
  if (trees.empty() || trees.size() != labels.rows())
    detail::fail(Errc::wrong_shape, "{} trees have {} sources", trees.size(), labels.rows());
  Counterparts top;
  for (Pinned& tree : trees) {
    tree = detail::as_directory(std::move(tree));
    tree.expand();
    declare_counters_below(tree);
    top.nodes.emplace_back(top.nodes.size(), &tree);
  }
  return merge_directory(top, labels, key);
}

}  // namespace datafs
