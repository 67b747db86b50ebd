#include "datafs/io/journal/tracker.hpp"

#include <algorithm>

#include "datafs/store/detail/trees.hpp"

namespace datafs::detail {
namespace {

std::size_t rows_of(const Pinned& node) {
  if (node.is_directory()) return 0;
  return node.source ? node.outline().rows() : node.array.rows();
}

bool may_be_large(const Pinned& value) { return value.source || value.array.bytes().size() >= large_value_size; }

std::uint64_t size_in_pieces(const SavedNode& value) {
  if (!value.rows) return stored_numbers(*value.base, large_value_size).value_or(StoredNumbers()).size;
  std::uint64_t size = 0;
  for (const SavedPart& part : value.rows->parts) size += part.placed();
  return size;
}

}  // namespace

struct Tracker::Search {
  const SavedTree& saved;
  const std::shared_ptr<const PieceFiles>& files;
  Flush& flush;
  std::uint64_t next_number;
  std::size_t nodes;
  Found found;
};

Tracker::Tracker(const Pinned& now, const SavedTree& saved) { match(now, 0, saved); }

void Tracker::match(const Pinned& node, std::uint64_t number, const SavedTree& saved) {
  const SavedNode& on_disk = saved.node(number);
  if (node.kind != on_disk.kind) return;
  const bool has_same_meta = node.meta() == (on_disk.meta ? *on_disk.meta : Pinned().meta());
  known_[node.id] = {number, node.rewritten, rows_of(node), has_same_meta ? node.shared_meta : on_disk.meta};
  if (!node.is_directory()) {
    if (const std::uint64_t size = may_be_large(node) || on_disk.rows ? size_in_pieces(on_disk) : 0)
      placed_[node.id] = {.size = size};
    return;
  }
  std::unordered_map<std::string_view, std::uint64_t> numbers(on_disk.children.size());
  for (const auto& [child, name] : on_disk.children) numbers.emplace(name, child);
  for (const Pinned& child : node.children) {
    if (const auto found = numbers.find(child.name); found != numbers.end()) match(child, found->second, saved);
  }
}

const Tracker::Known* Tracker::find(std::uint64_t id) const {
  const auto found = known_.find(id);
  return found != known_.end() ? &found->second : nullptr;
}

bool Tracker::has_new_rows(const Pinned& value) const {
  const Known* known = find(value.id);
  return known == nullptr || known->rewritten != value.rewritten || known->rows != rows_of(value);
}

void Tracker::plan_rows(const Pinned& node, const Known* before, Update& update, Search& search) const {
  const std::uint64_t number = update.known.number;
  const Array now = node.elements();
  const bool is_append = before != nullptr && before->rewritten == node.rewritten;
  const SavedNode* saved = before != nullptr ? &search.saved.node(number) : nullptr;
  const PlanOptions options{is_append, number, placed_.size(), search.nodes};
  if (const auto added = is_append && saved->rows ? few_added_numbers(*saved->rows, now, options) : std::nullopt)
    return search.found.changes.rows(number, now.rows() - before->rows, *added);

  const auto placed = placed_.find(node.id);
  ValueOnDisk on_disk{.is_stated = saved != nullptr && saved->rows};
  if (saved != nullptr) on_disk.source = search.saved.source(number, search.files, 0);
  if (on_disk.source) on_disk.rows = on_disk.source->saved_rows();
  if (placed != placed_.end()) on_disk.rooms = placed->second.rooms;
  const ValuePlan plan = plan_value(on_disk, now, options, search.flush);
  search.found.changes.value(number, node.kind, plan.change);
  const bool gains_pieces =
      std::ranges::any_of(plan.change.parts, [](const auto& part) { return !part.pieces.empty(); });
  if (gains_pieces || (!is_append && placed != placed_.end() && Builder(now).size_of_parts() >= large_value_size)) {
    update.placed = std::make_unique<Placed>(Placed{plan.rooms, Builder(now).size_of_parts(), plan.overwrites, round_});
  } else {
    update.has_lost_pieces = !is_append;
  }
}

// With `has_gained`, the directory has only its new children. Returns whether anything differs.
bool Tracker::compare_children(const Pinned& dir, std::uint64_t number, bool is_new, bool has_gained, Search& search) {
  const NumberedChildren none;
  const NumberedChildren& before = is_new ? none : search.saved.node(number).children;
  NumberedChildren added;
  std::size_t kept = has_gained ? before.size() : 0;
  for (const Pinned& child : dir.children) {
    if (is_withheld(child) && !known_.contains(child.id)) {
      search.found.lags = true;
      continue;
    }
    const std::uint64_t own = compare(child, search);
    if (added.empty() && kept < before.size() && before[kept].first == own && before[kept].second == child.name) {
      ++kept;
    } else {
      added.emplace_back(own, child.name);
    }
  }
  if (!is_new && kept == before.size() && added.empty()) return false;
  search.found.changes.children(number, kept, added);
  return true;
}

// Notes the changes in and below `node`, and returns its number.
std::uint64_t Tracker::compare(const Pinned& node, Search& search, bool has_gained) {
  const auto entry = known_.find(node.id);
  Known* before = entry != known_.end() ? &entry->second : nullptr;
  Update update{node.id, before != nullptr ? *before : Known{search.next_number++}};
  Known& now = update.known;
  now.seen = round_;
  if (before != nullptr) before->seen = round_;

  bool differs = false;
  if (node.is_directory()) {
    differs = compare_children(node, now.number, before == nullptr, has_gained, search);
  } else if (is_withheld(node)) {
    search.found.lags = search.found.lags || has_new_rows(node);
  } else if (has_new_rows(node)) {
    plan_rows(node, before, update, search);
    now.rewritten = node.rewritten;
    now.rows = rows_of(node);
    differs = true;
  }
  if (now.meta != node.shared_meta) {
    now.meta = node.shared_meta;
    search.found.changes.meta(now.number, node.meta());
    differs = true;
  }
  const std::uint64_t number = now.number;
  if (differs) search.found.updates.push_back(std::move(update));
  return number;
}

Tracker::Found Tracker::find_changes(const Instant& now, const History& disk,
                                     const std::shared_ptr<const PieceFiles>& files, Flush& flush) {
  ++round_;
  std::size_t nodes = now.changed ? known_.size() : count_nodes(now.tree);
  for (const Pinned& node : now.changed ? std::span(*now.changed) : std::span<const Pinned>())
    nodes += count_nodes(node) - 1;
  Search search{disk.present(),     files, flush,
                disk.next_number(), nodes, {.is_of_whole_tree = !now.changed, .lags = now.lags}};
  if (!now.changed) {
    compare(now.tree, search);
    return std::move(search.found);
  }
  // In the order of their numbers, which makes the record shortest.
  std::vector<std::pair<std::uint64_t, const Pinned*>> changed;
  for (const Pinned& node : *now.changed) changed.emplace_back(known_.at(node.id).number, &node);
  std::ranges::sort(changed);
  for (const auto& [number, node] : changed) compare(*node, search, true);
  return std::move(search.found);
}

void Tracker::accept(const Found& found) {
  for (const Update& update : found.updates) {
    known_[update.id] = update.known;
    if (update.placed) placed_[update.id] = *update.placed;
    if (update.has_lost_pieces) placed_.erase(update.id);
  }
  if (!found.is_of_whole_tree) return;
  std::erase_if(known_, [&](const auto& entry) { return entry.second.seen != round_; });
  std::erase_if(placed_, [&](const auto& entry) { return !known_.contains(entry.first); });
}

}  // namespace datafs::detail
