#include "datafs/io/journal/tracker.hpp"

#include <algorithm>

namespace datafs::detail {
namespace {

// No store gives it.
constexpr std::uint64_t never_written = ~std::uint64_t{0};

std::size_t rows_of(const Pinned& node) {
  if (node.is_directory()) return 0;
  return node.source ? node.outline().rows() : node.array.rows();
}

// Text that has not been read counts without its characters.
bool is_large(const Pinned& node) {
  if (node.kind != Kind::value) return false;
  if (!node.source)
    return !node.array.is_scalar() && node.array.bytes().size() + node.array.text().size() >= large_value_size;
  const Outline outline = node.outline();
  return count_of(outline.shape) * item_size(outline.dtype) >= large_value_size;
}

std::size_t equal_at_front(const auto& a, const auto& b) {
  return static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
}

}  // namespace

bool has_large_values(const Pinned& tree) {
  return is_large(tree) || std::ranges::any_of(tree.children, has_large_values);
}

struct Tracker::Search {
  std::uint64_t room;
  Changes changes;
  std::vector<NodeChange> found;
};

Tracker::Tracker(const Pinned& snapshot, const Replay* written) { number_all(snapshot, written); }

Tracker::Tracker(const Pinned& now, const Replay& disk, const Pinned& disk_tree, bool is_loaded)
    : next_number_(disk.next_number()) {
  match(now, 0, disk, disk_tree, is_loaded);
}

void Tracker::number_all(const Pinned& node, const Replay* written) {
  Known known{next_number_++, node.rewritten, rows_of(node), node.shared_meta};
  if (const auto layout = written != nullptr ? written->node(known.number).large : nullptr)
    large_[node.id] = {node.rewritten, std::make_shared<SavedLarge>(SavedLarge{*layout})};
  for (const Pinned& child : node.children) {
    known.children.emplace_back(next_number_, child.name);
    number_all(child, written);
  }
  known_.emplace(node.id, std::move(known));
}

void Tracker::match(const Pinned& node, std::uint64_t number, const Replay& disk, const Pinned& on_disk,
                    bool is_loaded) {
  if (node.kind != on_disk.kind) return;
  const Replay::Node& saved = disk.node(number);
  Known known{number, is_loaded || node.is_directory() ? node.rewritten : never_written, rows_of(on_disk),
              node.meta() == on_disk.meta() ? node.shared_meta : on_disk.shared_meta, saved.children};
  const auto lies_in_a_file = [&](const LargePiece& piece) { return piece.is_in_snapshot == 0 || saved.large->stored; };
  if (saved.large) {
    // What the snapshot no longer holds as it lay is written again.
    const bool is_usable = std::ranges::all_of(saved.large->parts[0], lies_in_a_file);
    large_[node.id] = {known.rewritten,
                       std::make_shared<SavedLarge>(SavedLarge{is_usable ? *saved.large : LargeLayout()})};
  }
  std::unordered_map<std::string_view, std::size_t> positions;
  for (const Pinned& child : on_disk.children) positions.emplace(child.name, positions.size());
  for (const Pinned& child : node.children) {
    if (const auto found = positions.find(child.name); found != positions.end())
      match(child, saved.children[found->second].first, disk, on_disk.children[found->second], is_loaded);
  }
  known_.emplace(node.id, std::move(known));
}

std::shared_ptr<const SavedLarge> Tracker::plan_rows(const Pinned& node, NodeChange& change, bool is_replaced,
                                                     Search& search) const {
  const auto found = large_.find(node.id);
  if (!is_large(node) && (is_replaced || found == large_.end())) {
    change.rows =
        change.kept == 0 ? node : Pinned{.kind = node.kind, .array = node.elements().slice(change.kept, Array::no_row)};
    return nullptr;
  }
  const SavedLarge none;
  const SavedLarge& before = found != large_.end() ? *found->second.saved : none;
  auto after = std::make_shared<const SavedLarge>(
      plan_large(before, node.elements(), !is_replaced, change.number, files, search.room, search.changes.record));
  change.large = {after, &after->layout};
  for (std::size_t part = 0; part < Builder::parts && before.layout.is_stated; ++part)
    change.kept_pieces.at(part) = equal_at_front(before.layout.parts.at(part), after->layout.parts.at(part));
  return after;
}

std::uint64_t Tracker::compare(const Pinned& node, Search& search, bool has_gained) {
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

  NodeChange change{now.number, node.kind};
  if (now.meta != before.meta) change.meta = node.meta();
  const bool is_replaced = is_new || now.rewritten != before.rewritten;
  bool has_new_content = is_replaced || now.rows != before.rows;
  std::shared_ptr<const SavedLarge> large;
  if (node.is_directory()) {
    for (const Pinned& child : node.children) now.children.emplace_back(compare(child, search), child.name);
    change.kept = has_gained ? before.children.size() : equal_at_front(before.children, now.children);
    if (!has_gained)
      now.children.erase(now.children.begin(), now.children.begin() + static_cast<std::ptrdiff_t>(change.kept));
    change.children = now.children;
    has_new_content = is_replaced || change.kept != before.children.size() || !change.children.empty();
  } else if (has_new_content) {
    change.kept = is_replaced ? 0 : before.rows;
    large = plan_rows(node, change, is_replaced, search);
  }
  if (!has_new_content && !change.meta) return change.number;

  search.changes.known.push_back({node.id, std::move(now), change.kept, has_new_content, std::move(large)});
  return search.found.emplace_back(std::move(change)).number;
}

Tracker::Changes Tracker::find_changes(const Pinned& now, std::uint64_t room) {
  ++round_;
  Search search{room};
  compare(now, search);
  encode_record(search.found, range_allowance_, search.changes.record);
  return std::move(search.changes);
}

Tracker::Changes Tracker::find_changes(std::span<const Pinned> changed, std::uint64_t room) {
  Search search{room, {.is_of_whole_tree = false}};
  for (const Pinned& node : changed) compare(node, search, true);
  encode_record(search.found, range_allowance_, search.changes.record);
  return std::move(search.changes);
}

void Tracker::accept(Changes changes) {
  for (Changes::Update& update : changes.known) {
    Known& known = known_[update.id];
    NumberedChildren children = std::move(known.children);
    children.resize(std::min(children.size(), update.kept));
    std::ranges::move(update.known.children, std::back_inserter(children));
    known = std::move(update.known);
    known.children = std::move(children);
    if (update.large) {
      large_[update.id] = {known.rewritten, std::move(update.large)};
    } else if (update.has_new_content) {
      large_.erase(update.id);
    }
  }
  if (!changes.is_of_whole_tree) return;
  std::erase_if(known_, [&](const auto& entry) { return entry.second.seen != round_; });
  std::erase_if(large_, [&](const auto& entry) { return !known_.contains(entry.first); });
}

}  // namespace datafs::detail
