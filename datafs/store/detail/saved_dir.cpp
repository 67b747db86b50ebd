#include "datafs/store/detail/saved_dir.hpp"

#include <algorithm>

#include "datafs/store/detail/transaction.hpp"

namespace datafs::detail {
namespace {

class Withheld final : public Source {
 public:
  explicit Withheld(const Array& outline) : outline_{outline.dtype(), outline.shape()} {}
  Outline outline() const override { return outline_; }
  Array elements() const override { fail(Errc::guarded, "it is under an edit guard"); }

 private:
  Outline outline_;
};

bool holds(const Guard& guard, std::thread::id thread) { return thread != std::thread::id() && guard.holder == thread; }

// A copy, since the guard can still be written through.
void take_as_it_stands(ValueNode& value, Pinned& out) {
  Builder copy(value.body.pin());
  copy.edit();
  copy.unmark_filled_rows();
  value.rewrite();
  out.rewritten = value.rewritten;
  out.array = copy.pin();
}

bool is_resting(const ValueNode& value, const WriteBudget& budget) {
  const auto found = budget.resting.find(value.id);
  return found != budget.resting.end() && value.may_lag && found->second == value.body.rows();
}

}  // namespace

bool is_withheld(const Pinned& value) { return dynamic_cast<const Withheld*>(value.source.get()) != nullptr; }

void withhold(Pinned& value, Instant& now) {
  value.source = std::make_shared<Withheld>(value.array);
  ++now.withheld;
}

SavedDir::SavedDir(Dir dir) : dir_(std::move(dir)) {
  const DirNode& node = Access::node(dir_);
  const std::lock_guard lock(Access::tree(dir_)->mutex);
  watch_ = &Access::tree(dir_)->watches.emplace_back();
  Access::tree(dir_)->saved_dirs.push_back(&node);
}

SavedDir::~SavedDir() {
  Tree& tree = *Access::tree(dir_);
  decltype(tree.unsaved) garbage;
  const std::lock_guard lock(tree.mutex);
  watch_->is_open = false;
  tree.saved_dirs.erase(std::ranges::find(tree.saved_dirs, &Access::node(dir_)));
  if (tree.saved_dirs.empty()) garbage.swap(tree.unsaved);
}

void SavedDir::wait_for_guards(Transaction& txn, std::thread::id finished) const {
  const DirNode& top = Access::node(dir_);
  for (const Guard& guard : Access::tree(dir_)->guards) {
    if (!holds(guard, finished) && is_within(guard.value, top)) txn.wait_to_pin(top, guard);
  }
}

void SavedDir::take_value(Transaction& txn, ValueNode& value, std::thread::id finished, Pinned& out, Instant& now) {
  Tree& tree = *Access::tree(dir_);
  const std::shared_ptr<Unsaved> earlier = tree.take_unsaved(value);
  if (earlier) txn.discard(earlier);
  if (value.editing && holds(tree.guard_on(value), finished)) {
    take_as_it_stands(value, out);
  } else if (!value.editing || tree.guard_on(value).is_passable) {
    if (!value.editing && !value.is_lent) value.body.make_headroom();
    out.array = txn.unedited(value);
    value.saved_rows = out.array.rows();
    value.keeping = Keeping::during_guard;
    if (value.watch == watch_) value.may_lag = true;
  } else {
    now.around.push_back(path_of(value));
    value.keeping = Keeping::until_saved;
    if (earlier) {
      out.array = earlier->elements;
      out.rewritten = earlier->rewritten;
      now.lags = now.lags || out.rewritten != value.rewritten || out.array.rows() != value.body.rows();
    } else {
      out.array = value.body.outline();
      withhold(out, now);
    }
  }
}

// Its values are locked.
void SavedDir::put_to_sleep(Transaction& txn, Node& node, bool with_children) {
  if (const Watch* other = node.watch; other != nullptr && other != watch_ && other->is_open) {
    watches_all_ = false;
  } else {
    node.watch = watch_;
    node.is_asleep = true;
    if (ValueNode* value = as_value(&node)) {
      value->body.close_room();
      if (value->body.size_of_parts() >= large_value_size) large_[value->id] = txn.share(node);
    }
  }
  const DirNode* dir = as_dir(&node);
  if (dir == nullptr) return;
  known_children_[dir] = dir->size();
  for (Node* child = dir->first(); with_children && child != nullptr; child = child->next)
    put_to_sleep(txn, *child, true);
}

// Returns false if nodes keep waking while it looks. Once it holds all those that are awake, nothing else has changed.
bool SavedDir::take_changed(Transaction& txn, std::thread::id finished, const WriteBudget& budget, Instant& now) {
  constexpr int most_tries = 4;
  for (int tries = 0; tries < most_tries; ++tries) {
    for (Node* node = watch_->woken.exchange(nullptr); node != nullptr; node = node->next_woken) awake_.push_back(node);
    std::vector<Pinned> changed(awake_.size());
    std::vector<Node*> added;
    PinnedValues values;
    for (std::size_t i = 0; i < awake_.size(); ++i) {
      txn.describe(*awake_[i], 0, changed[i], values);
      const DirNode* dir = as_dir(awake_[i]);
      if (dir == nullptr) continue;
      changed[i].children.resize(dir->size() - known_children_.at(dir));
      Node* child = dir->last();
      for (auto out = changed[i].children.rbegin(); out != changed[i].children.rend(); ++out, child = child->previous)
        txn.describe(*added.emplace_back(child), Pinned::all_levels, *out, values);
    }
    const std::vector<ValueNode*> sorted = in_locking_order(values);
    const ValueLocks locks(sorted);
    if (watch_->woken != nullptr) continue;

    now.number = ++pins_;
    now.added = watch_->backlog.added();
    std::vector<Node*> resting;
    for (const auto& [value, out] : values) {
      value->describe_history(*out);
      if (is_resting(*value, budget)) {
        out->kind = Kind::none;
        now.lags = true;
        resting.push_back(value);
      } else {
        take_value(txn, *value, finished, *out, now);
      }
    }
    for (Node* node : std::exchange(awake_, resting)) {
      if (std::ranges::count(resting, node) == 0) put_to_sleep(txn, *node, false);
    }
    for (Node* node : added) put_to_sleep(txn, *node, true);
    std::erase_if(changed, [](const Pinned& node) { return node.kind == Kind::none; });
    now.changed = std::move(changed);
    return true;
  }
  return false;
}

Instant SavedDir::take(Transaction& txn, std::thread::id finished, const WriteBudget& budget) {
  Instant now;
  const bool knows_the_rest = budget.since == pins_ && watches_all_ && !watch_->is_rearranged;
  if (knows_the_rest && take_changed(txn, finished, budget, now)) return now;

  Node& top = txn.node(Access::node(dir_), "");
  PinnedValues values;
  txn.describe(top, Pinned::all_levels, now.tree, values);
  const std::vector<ValueNode*> sorted = in_locking_order(values);
  const ValueLocks locks(sorted);
  now.number = ++pins_;
  now.added = watch_->backlog.added();
  watch_->is_rearranged = true;  // until all is in order again
  std::vector<Node*> resting;
  for (const auto& [value, out] : values) {
    value->describe_history(*out);
    if (is_resting(*value, budget)) {
      out->array = value->body.outline();
      withhold(*out, now);
      resting.push_back(value);
    } else {
      take_value(txn, *value, finished, *out, now);
    }
  }
  watch_->woken = nullptr;
  watches_all_ = true;
  known_children_.clear();
  large_.clear();
  put_to_sleep(txn, top, true);
  std::erase_if(resting, [&](const Node* node) { return node->watch != watch_; });
  for (Node* node : resting) node->is_asleep = false;
  awake_ = std::move(resting);
  watch_->is_rearranged = false;
  return now;
}

Instant SavedDir::pin_whole() {
  Instant now;
  transact(*Access::tree(dir_), [&](Transaction& txn) {
    wait_for_guards(txn, {});
    now = take(txn, {}, {});
  });
  return now;
}

std::optional<Instant> SavedDir::pin_within(const AtGuards& guards, const WriteBudget& budget) {
  std::optional<Instant> now;
  transact_within(*Access::tree(dir_), guards.patience, [&](Transaction& txn) {
    wait_for_guards(txn, guards.finished);
    now = take(txn, guards.finished, budget);
  });
  return now;
}

std::optional<Instant> SavedDir::pin_if_unguarded(const WriteBudget& budget) { return pin_within({}, budget); }

Instant SavedDir::pin(const AtGuards& guards, const WriteBudget& budget) {
  std::optional<Instant> now;
  try {
    now = pin_within(guards, budget);
  } catch (const Error& error) {
    if (error.code() != Errc::guarded) throw;  // a guard that cannot end while this thread waits
  }
  if (!now)
    transact(*Access::tree(dir_), [&](Transaction& txn) { now = take(txn, guards.finished, {0, budget.resting}); });
  return std::move(*now);
}

// A block that other files back, or none, is exchanged for a new one. Most of what has been appended meanwhile is
// copied under no lock. Readers keep the old block.
SavedDir::Release SavedDir::let_go(std::uint64_t id, std::uint64_t rewritten, std::size_t part,
                                   const FileRanges& ranges, std::size_t step) {
  constexpr std::size_t most_copied_under_lock = std::size_t{1} << 20;
  std::shared_ptr<Node> node;
  if (const std::lock_guard lock(Access::tree(dir_)->mutex); large_.contains(id)) node = large_[id].lock();
  if (!node) return Release::later;
  ValueNode& value = *as_value(node.get());
  std::optional<Buffer> moved;
  for (;;) {
    Bytes now;
    {
      const std::lock_guard lock(value.body.lock);
      if (!value.is_ready() || value.rewritten != rewritten) return Release::later;
      now = value.body.part(part);
      if (moved && now.size() - moved->size() <= most_copied_under_lock) {
        if (value.is_lent) return Release::later;
        moved->append(now.view().substr(moved->size()));
        value.body.swap_part(part, *moved);
        return Release::done;
      }
    }
    if (!moved && Backing::extend(now, ranges, step)) return Release::done;
    if (!moved) moved = Backing::map(ranges, now.data(), step);
    if (!moved) return Release::refused;
    moved->append(now.view().substr(moved->size()));
  }
}

}  // namespace datafs::detail
