#include "datafs/io/journal/tracker.hpp"

#include <algorithm>

#include "datafs/io/json/json.hpp"
#include "datafs/io/npy/layout.hpp"
#include "datafs/store/detail/saved_dir.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs::detail {
namespace {

std::size_t rows_of(const Pinned& node) {
  return node.is_directory() ? 0 : node.source ? node.outline().rows() : node.array.rows();
}

}  // namespace

// The rows from `kept` on, which follow the index.
void Tracker::add_rows(const Pinned& node, std::size_t kept, Changes& changes, std::string& index) {
  Pinned part = node;
  if (kept != 0) part = {.kind = node.kind, .array = node.elements().slice(kept, Array::no_row)};
  const std::uint64_t size = layout_size(part);
  index += fmt::format(R"(,"keep":{},"bytes":{})", kept, size);
  const SavedGaps missing = SavedGaps::of(gaps_of(part), range_allowance_);
  if (!missing.empty()) missing.append_json(index += R"(,"missing":)");
  changes.version = std::max(changes.version, missing.format_version());
  changes.pieces.push_back({size, [part = std::move(part)] { return layout_content(part); }});
}

void Tracker::number_all(const Pinned& node) {
  Known known{next_number_++, node.rewritten, rows_of(node), node.shared_meta};
  for (const Pinned& child : node.children) {
    known.children.emplace_back(next_number_, child.name);
    number_all(child);
  }
  known_.emplace(node.id, std::move(known));
}

std::uint64_t Tracker::compare(const Pinned& node, Changes& changes, std::string& index) {
  const auto found = known_.find(node.id);
  const bool is_new = found == known_.end();
  Known blank;
  Known& before = is_new ? blank : found->second;
  before.seen = round_;
  Known now{is_new ? next_number_++ : before.number, node.rewritten, rows_of(node), node.shared_meta, {}, round_};
  if (is_withheld(node)) {
    now.rewritten = before.rewritten;
    now.rows = before.rows;
  }

  std::vector<std::uint64_t> numbers;
  numbers.reserve(node.children.size());
  std::size_t kept = 0;
  for (const Pinned& child : node.children) {
    numbers.push_back(compare(child, changes, index));
    const bool in_place = kept + 1 == numbers.size() && kept < before.children.size();
    if (in_place && before.children[kept].first == numbers.back() && before.children[kept].second == child.name) ++kept;
  }
  const bool replaced = is_new || now.rewritten != before.rewritten;
  const bool new_content =
      replaced || now.rows != before.rows || kept != numbers.size() || kept != before.children.size();
  if (!new_content && now.meta == before.meta) return now.number;

  index += fmt::format(R"({}{{"node":{},"type":"{}")", changes.empty() ? "" : ",", now.number, to_string(node.kind));
  if (now.meta != before.meta) append_json(index += R"(,"meta":)", node.meta());
  if (node.is_directory()) {
    index += fmt::format(R"(,"keep":{},"children":[)", kept);
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      now.children.emplace_back(numbers[i], node.children[i].name);
      if (i < kept) continue;
      append_json_string(index += fmt::format("{}[{},", i == kept ? "" : ",", numbers[i]), node.children[i].name);
      index += ']';
    }
    index += ']';
  } else if (new_content) {
    add_rows(node, replaced ? 0 : before.rows, changes, index);
  }
  index += '}';
  return changes.known.emplace_back(node.id, std::move(now)).second.number;
}

Tracker::Changes Tracker::find_changes(const Pinned& now) {
  ++round_;
  Changes changes;
  changes.pieces.emplace_back();
  std::string index = "[";
  compare(now, changes, index);
  index += "]\n";
  changes.pieces.front() = {index.size(), [text = Bytes::copy(index)] { return content_of({text}); }};
  return changes;
}

void Tracker::accept(Changes changes) {
  for (auto& entry : changes.known) known_[entry.first] = std::move(entry.second);
  std::erase_if(known_, [&](const auto& entry) { return entry.second.seen != round_; });
}

}  // namespace datafs::detail
