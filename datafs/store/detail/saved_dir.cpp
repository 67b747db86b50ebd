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

}  // namespace

bool is_withheld(const Pinned& value) { return dynamic_cast<const Withheld*>(value.source.get()) != nullptr; }

SavedDir::SavedDir(Dir dir) : dir_(std::move(dir)) {
  const DirNode& node = Access::node(dir_);
  const std::lock_guard lock(Access::tree(dir_)->mutex);
  Access::tree(dir_)->saved_dirs.push_back(&node);
}

SavedDir::~SavedDir() {
  Tree& tree = *Access::tree(dir_);
  decltype(tree.unsaved) garbage;
  const std::lock_guard lock(tree.mutex);
  tree.saved_dirs.erase(std::ranges::find(tree.saved_dirs, &Access::node(dir_)));
  if (tree.saved_dirs.empty()) garbage.swap(tree.unsaved);
}

void SavedDir::wait_for_guards(Transaction& txn, std::thread::id finished) const {
  const DirNode& top = Access::node(dir_);
  for (const Guard& guard : Access::tree(dir_)->guards) {
    if (!holds(guard, finished) && is_within(guard.value, top)) txn.wait_to_pin(top, guard);
  }
}

Instant SavedDir::take(Transaction& txn, std::thread::id finished) {
  Tree& tree = *Access::tree(dir_);
  Instant now{.number = ++pins_};
  now.tree = txn.pin_with(txn.node(Access::node(dir_), ""), Pinned::all_levels, [&](ValueNode& value, Pinned& out) {
    const std::shared_ptr<Unsaved> earlier = tree.take_unsaved(value);
    if (earlier) txn.discard(earlier);
    if (value.editing && holds(tree.guard_on(value), finished)) {
      take_as_it_stands(value, out);
    } else if (!value.editing || tree.guard_on(value).is_passable) {
      out.array = txn.unedited(value);
      value.saved_rows = out.array.rows();
      value.keeping = Keeping::during_guard;
    } else {
      now.around.push_back(path_of(value));
      value.keeping = Keeping::until_saved;
      if (earlier) {
        out.array = earlier->elements;
        out.rewritten = earlier->rewritten;
      } else {
        out.source = std::make_shared<Withheld>(value.body.outline());
        ++now.withheld;
      }
    }
  });
  return now;
}

Instant SavedDir::pin_whole() {
  Instant now;
  transact(*Access::tree(dir_), [&](Transaction& txn) {
    wait_for_guards(txn, {});
    now = take(txn, {});
  });
  return now;
}

std::optional<Instant> SavedDir::pin_within(const AtGuards& guards) {
  std::optional<Instant> now;
  transact_within(*Access::tree(dir_), guards.patience, [&](Transaction& txn) {
    wait_for_guards(txn, guards.finished);
    now = take(txn, guards.finished);
  });
  return now;
}

std::optional<Instant> SavedDir::pin_if_unguarded() { return pin_within({}); }

Instant SavedDir::pin(const AtGuards& guards) {
  std::optional<Instant> now;
  try {
    now = pin_within(guards);
  } catch (const Error& error) {
    if (error.code() != Errc::guarded) throw;  // a guard that cannot end while this thread waits
  }
  if (!now) transact(*Access::tree(dir_), [&](Transaction& txn) { now = take(txn, guards.finished); });
  return std::move(*now);
}

}  // namespace datafs::detail
