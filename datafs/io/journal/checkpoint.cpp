#include "datafs/io/journal/checkpoint.hpp"

#include <algorithm>

#include "datafs/store/detail/trees.hpp"

namespace datafs::detail {
namespace {

constexpr std::string_view checkpoints_key = "datafs.checkpoints";
constexpr std::string_view record_name = "record";

// Bytes that lie in the same places of a file need not be compared.
bool begins_with(const Bytes& whole, const Bytes& first) {
  if (first.size() > whole.size()) return false;
  const std::size_t same =
      whole.data() == first.data() ? first.size() : common_size(Backing::of(whole), Backing::of(first));
  return whole.view().substr(same).starts_with(first.view().substr(same));
}

bool begins_with(const Array& now, const Array& then) {
  if (now.dtype() != then.dtype() || now.cell() != then.cell() || then.rows() > now.rows()) return false;
  const Builder whole(now), first(then);
  return begins_with(whole.part(elements_part), first.part(elements_part)) &&
         begins_with(whole.part(text_part), first.part(text_part)) && now.gaps().slice(0, then.rows()) == then.gaps();
}

class CheckpointWriter {
 public:
  // The hidden directory and its record come after the snapshot's nodes, then its values, then any new directory.
  explicit CheckpointWriter(const Instants<Pinned>& instants)
      : hidden_{.name = std::string(checkpoints_name)}, first_value_(count_nodes(instants.present) + 2) {
    next_directory_ = first_value_;
    instants.for_each([&](const Pinned& tree, const EntryLabel&) { next_directory_ += count_nodes(tree); });
    hidden_.set_meta(Meta::Object{{std::string(checkpoints_key), true}, {"hidden", true}});
    hidden_.children.emplace_back();
    std::string record;
    instants.for_each([&](const Pinned& tree, const EntryLabel& label) {
      changes_ = {};
      if (&tree != &instants.present) add_directory(tree, &instants.present, 0);
      changes_.add_entry_to(record, label);
    });
    const Bytes bytes = Bytes::adopt(std::move(record));
    hidden_.children.front() = {.name = std::string(record_name),
                                .kind = Kind::file,
                                .array = Array::from_bytes(DType::uint8, {bytes.size()}, bytes)};
  }

  Pinned hidden() && { return std::move(hidden_); }

 private:
  struct Numbered {
    const Pinned* node = nullptr;
    std::uint64_t number = 0;
  };

  // `now` is null if the snapshot lacks the directory.
  void add_directory(const Pinned& then, const Pinned* now, std::uint64_t number) {
    std::unordered_map<std::string_view, Numbered> present;
    NumberedChildren before;
    std::uint64_t next = number + 1;
    for (const Pinned& child : now != nullptr ? std::span(now->children) : std::span<const Pinned>()) {
      present[child.name] = {&child, next};
      before.emplace_back(std::exchange(next, next + count_nodes(child)), child.name);
    }
    NumberedChildren children;
    for (const Pinned& child : then.children) {
      Numbered other = present[child.name];
      if (other.node != nullptr && other.node->kind != child.kind) other = {};
      if (child.is_directory() && other.node == nullptr) other.number = next_directory_++;
      if (child.is_directory()) add_directory(child, other.node, other.number);
      children.emplace_back(child.is_directory() ? other.number : add_value(child, other), child.name);
    }
    if (now == nullptr || children != before) {
      const auto added = std::ranges::mismatch(children, before).in1;
      changes_.children(number, static_cast<std::size_t>(added - children.begin()), {added, children.end()});
    }
    if (then.meta() != (now != nullptr ? now->meta() : Pinned().meta())) changes_.meta(number, then.meta());
  }

  // Returns the number of the node that stands for it.
  std::uint64_t add_value(const Pinned& then, const Numbered& now) {
    const Array first = now.node != nullptr ? then.elements() : Array();
    if (now.node == nullptr || !begins_with(now.node->elements(), first)) {
      const std::size_t index = hidden_.children.size() - 1;
      hidden_.children.emplace_back(then).name = std::to_string(index);
      return first_value_ + index;
    }
    if (then.outline() != now.node->outline()) changes_.value(now.number, then.kind, beginning_of_snapshot(first));
    if (then.meta() != now.node->meta()) changes_.meta(now.number, then.meta());
    return now.number;
  }

  Pinned hidden_;
  std::uint64_t first_value_;
  std::uint64_t next_directory_;
  ChangeEncoder changes_;
};

}  // namespace

Pinned snapshot_of(Instants<Pinned> instants) {
  if (instants.checkpoints.empty() && !instants.last_whole) return std::move(instants.present);
  Pinned hidden = CheckpointWriter(instants).hidden();
  instants.present.children.push_back(std::move(hidden));
  return std::move(instants.present);
}

bool has_checkpoints(Pinned& snapshot) {
  if (snapshot.children.empty() || snapshot.children.back().name != checkpoints_name) return false;
  snapshot.children.back().expand(1);
  return snapshot.children.back().meta().contains(checkpoints_key);
}

History history_of(Pinned snapshot) {
  SavedTree tree(snapshot);
  if (!has_checkpoints(snapshot)) return History(std::move(tree));
  const Pinned* record = snapshot.children.back().find(record_name);
  if (record == nullptr) fail(Errc::damaged, "its checkpoints have lost their record");
  tree.hide_last_child();
  History history(std::move(tree));
  history.apply(record->elements().bytes(), snapshot.modified);
  return history;
}

}  // namespace datafs::detail
