#include "datafs/io/journal/history.hpp"

namespace datafs::detail {
namespace {

void add_restated(std::string& record, const SavedTree& tree, const EntryLabel& label) {
  ChangeEncoder changes;
  tree.restate(changes);
  changes.add_entry_to(record, label);
}

}  // namespace

History::History(SavedTree snapshot)
    : snapshot_(std::move(snapshot)), instants_{snapshot_}, next_number_(snapshot_.next_number()) {}

void History::apply_entry(const EntryLabel& label, const Bytes& changes, Time time) {
  constexpr std::size_t kept_checkpoints = 2;  // so that an MPI job finds one that all its ranks have
  auto& [present, checkpoints, last_whole] = instants_;
  if (!label.lags) last_whole.reset();
  if (label.lags && !last_whole) last_whole.emplace(present);
  if (label.is_from_snapshot) present = SavedTree(snapshot_);
  present.set_time(time);
  decode_changes(changes, present);
  next_number_ = std::max(next_number_, present.next_number());
  if (label.checkpoint == 0) return;
  while (!checkpoints.empty() && checkpoints.back().number >= label.checkpoint) checkpoints.pop_back();
  if (checkpoints.size() == kept_checkpoints) checkpoints.pop_front();
  checkpoints.push_back({label.checkpoint, present});
}

void History::apply(const Bytes& record, Time time) {
  decode_entries(record, [&](const EntryLabel& label, const Bytes& changes) { apply_entry(label, changes, time); });
}

std::string History::restated() const {
  std::string record;
  instants_.for_each([&](const SavedTree& tree, const EntryLabel& label) { add_restated(record, tree, label); });
  return record;
}

std::uint64_t History::restated_size() const {
  std::uint64_t size = 0;
  instants_.for_each([&](const SavedTree& tree, const EntryLabel&) { size += tree.sizes().restated; });
  return size;
}

std::string History::return_to(const SavedTree& tree, std::uint64_t checkpoint) {
  std::string record;
  add_restated(record, tree, {checkpoint, true});
  return record;
}

Instants<Pinned> History::pinned(const std::shared_ptr<const PieceFiles>& files, bool reads_all_rows) const {
  Instants<Pinned> all{present().pinned(files, reads_all_rows)};
  for (const auto& [number, tree] : instants_.checkpoints)
    all.checkpoints.push_back({number, tree.pinned(files, reads_all_rows)});
  if (instants_.last_whole) all.last_whole = instants_.last_whole->pinned(files, reads_all_rows);
  return all;
}

}  // namespace datafs::detail
