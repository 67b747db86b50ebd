#include "datafs/io/journal/tracker.hpp"

#include "datafs/store/detail/saved_dir.hpp"

namespace datafs::detail {
namespace {

std::size_t rows_of(const Pinned& node) {
  if (node.is_directory()) return 0;
  return node.source ? node.outline().rows() : node.array.rows();
}

}  // namespace

void Tracker::number_all(const Pinned& node) {
  Known known{next_number_++, node.rewritten, rows_of(node), node.shared_meta};
  for (const Pinned& child : node.children) {
    known.children.emplace_back(next_number_, child.name);
    number_all(child);
  }
  known_.emplace(node.id, std::move(known));
}

std::size_t Tracker::children_in_place(const Known& before, const NodeChange& change) {
  std::size_t count = 0;
  for (const auto& [number, name] : before.children) {
    if (count == change.child_numbers.size()) break;
    if (number != change.child_numbers[count] || name != change.node->children[count].name) break;
    ++count;
  }
  return count;
}

std::uint64_t Tracker::compare(const Pinned& node, std::vector<NodeChange>& found, Changes& changes) {
  const auto entry = known_.find(node.id);
  const bool is_new = entry == known_.end();
  Known blank;
  Known& before = is_new ? blank : entry->second;
  before.seen = round_;
  Known now{is_new ? next_number_++ : before.number, node.rewritten, rows_of(node), node.shared_meta, {}, round_};
  if (is_withheld(node)) {
    now.rewritten = before.rewritten;
    now.rows = before.rows;
  }

  NodeChange change{.node = &node, .number = now.number, .has_new_meta = now.meta != before.meta};
  const bool is_replaced = is_new || now.rewritten != before.rewritten;
  if (node.is_directory()) {
    change.child_numbers.reserve(node.children.size());
    for (const Pinned& child : node.children) change.child_numbers.push_back(compare(child, found, changes));
    change.kept = children_in_place(before, change);
    const bool has_same_children = change.kept == node.children.size() && change.kept == before.children.size();
    change.has_new_content = is_replaced || !has_same_children;
  } else {
    change.kept = is_replaced ? 0 : before.rows;
    change.has_new_content = is_replaced || now.rows != before.rows;
  }
  if (!change.has_new_content && !change.has_new_meta) return change.number;

  for (std::size_t i = 0; i < node.children.size(); ++i)
    now.children.emplace_back(change.child_numbers[i], node.children[i].name);
  changes.known.emplace_back(node.id, std::move(now));
  found.push_back(std::move(change));
  return found.back().number;
}

Tracker::Changes Tracker::find_changes(const Pinned& now) {
  ++round_;
  Changes changes;
  std::vector<NodeChange> found;
  compare(now, found, changes);
  changes.record = encode_record(found, range_allowance_);
  return changes;
}

void Tracker::accept(Changes changes) {
  for (auto& entry : changes.known) known_[entry.first] = std::move(entry.second);
  std::erase_if(known_, [&](const auto& entry) { return entry.second.seen != round_; });
}

}  // namespace datafs::detail
