#include "datafs/live/held_writes.hpp"

#include <algorithm>
#include <mutex>
#include <set>

#include "datafs/io/ranks/marks.hpp"
#include "datafs/live/steering.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs::detail {
namespace {

std::uint64_t tree_of(const Dir& dir) { return dir.status("/").id; }

// Nothing if `path` does not lie in `top`.
std::optional<Path> path_within(const Path& top, const Path& path) {
  const std::vector<std::string> above = top.names(), names = path.names();
  const auto [end_of_above, rest] = std::ranges::mismatch(above, names);
  if (end_of_above != above.end()) return std::nullopt;
  Path within;
  std::for_each(rest, names.end(), [&](const std::string& name) { within /= name; });
  return within;
}

bool is_a_ranks_own(const Pinned& node) {
  return node.kind == Kind::value && (node.is_series || node.meta().contains(block_key));
}

[[noreturn]] void refuse_while_steered(const Path& path) {
  fail(std::errc::operation_not_permitted,
       "'{}' is in a job that is steered, whose values and files can only be written over in place", path);
}

}  // namespace

// Those of the process. A tree is known by the id of its root.
class WriteRegistry {
 public:
  static WriteRegistry& get() {
    static auto* const registry = new WriteRegistry;  // a mount may outlive the statics
    return *registry;
  }

  void add(HeldWrites& writes) {
    const std::lock_guard lock(mutex_);
    holders_.push_back(&writes);
  }
  void remove(HeldWrites& writes) {
    const std::lock_guard lock(mutex_);
    std::erase(holders_, &writes);
  }

  bool is_held(const Dir& dir, const std::string& name) {
    const std::lock_guard lock(mutex_);
    return holder_of(dir, name) != nullptr;
  }

  // `written` have absolute paths, and replace whatever was held at or below `name`.
  void hold(const Dir& dir, const std::string& name, const std::vector<Change>& written) {
    const std::lock_guard lock(mutex_);
    HeldWrites* holder = holder_of(dir, name);
    if (holder == nullptr) fail(std::errc::operation_canceled, "the job has ended meanwhile");
    if (!holder->accepts_) fail(std::errc::operation_not_permitted, "a job is steered through the mount of rank 0");
    const Path top = holder->dir_.path(), replaced = dir.path() / name;
    std::map<Path, Pinned> fresh;
    for (const Change& change : written) {
      const std::optional<Path> within = path_within(top, change.path);
      if (!within) fail(std::errc::operation_not_permitted, "'{}' is outside the job; write it by itself", change.path);
      fresh[*within] = change.now;
    }
    std::erase_if(holder->held_, [&](const auto& held) { return path_within(replaced, top / held.first).has_value(); });
    holder->held_.merge(fresh);
    holder->may_have_writes_ = true;
  }

  void note(const Dir& dir, const Path& path) {
    const std::uint64_t tree = tree_of(dir);
    const Path absolute = dir.path() / path;
    const std::lock_guard lock(mutex_);
    written_[tree].insert(absolute);
    for (HeldWrites* holder : holders_) holder->may_have_writes_ = true;  // it may have begun during the write
  }

  std::map<Path, Pinned> take(HeldWrites& holder) {
    const std::lock_guard lock(mutex_);
    holder.may_have_writes_ = false;
    std::map<Path, Pinned> all = std::exchange(holder.held_, {});
    const Path top = holder.dir_.path();
    std::erase_if(written_[holder.tree_], [&](const Path& path) {
      const std::optional<Path> within = path_within(top, path);
      const Kind kind = within ? kind_at(holder.dir_, *within) : Kind::none;
      if (kind == Kind::value || kind == Kind::file) {
        if (Pinned node = holder.dir_.pin(*within); !is_a_ranks_own(node)) all.try_emplace(*within, std::move(node));
      }
      return within.has_value();
    });
    return all;
  }

 private:
  // The one whose directory has that node, or lies in it.
  HeldWrites* holder_of(const Dir& dir, const std::string& name) const {
    const auto found = std::ranges::find_if(holders_, [&](const HeldWrites* holder) {
      if (holder->tree_ != tree_of(dir)) return false;
      const Path top = holder->dir_.path(), path = dir.path() / name;
      return path_within(top, path) || path_within(path, top);
    });
    return found != holders_.end() ? *found : nullptr;
  }

  std::mutex mutex_;
  std::vector<HeldWrites*> holders_;
  std::map<std::uint64_t, std::set<Path>> written_;
};

HeldWrites::HeldWrites(const Dir& dir, bool accepts) : dir_(dir), tree_(tree_of(dir)), accepts_(accepts) {
  WriteRegistry::get().add(*this);
}

HeldWrites::~HeldWrites() { WriteRegistry::get().remove(*this); }

std::map<Path, Pinned> HeldWrites::take() {
  return accepts_ && may_have_writes_ ? WriteRegistry::get().take(*this) : std::map<Path, Pinned>();
}

void check_is_for_all_ranks(const Pinned& node, const Path& path) {
  if (!is_a_ranks_own(node)) return;
  fail(std::errc::operation_not_permitted, "'{}' is {}, so each rank has its own, and it cannot be steered", path,
       node.meta().contains(block_key) ? "a block of a whole" : "a series");
}

// A value that is written by itself goes to all the ranks even if rank 0 has the same already.
bool hold_write(const Dir& dir, const std::string& name, const std::function<void(const Dir&)>& change) {
  WriteRegistry& registry = WriteRegistry::get();
  if (!registry.is_held(dir, name)) return false;
  const Path path = dir.path() / name;
  if (!dir.exists(name)) refuse_while_steered(path);
  const Pinned before = dir.pin(name);
  const Store trial;
  trial.put(name, before, CopyOptions::overwrite_existing);
  change(trial);
  const Pinned now = trial.pin(name);
  const std::vector<Change> changes =
      before.is_directory() ? find_changes(before, now, path) : std::vector<Change>{{path, before, now}};
  for (const Change& it : changes) {
    if (it.before.kind != it.now.kind || it.before.outline().dtype != it.now.outline().dtype)
      refuse_while_steered(it.path);
    check_is_for_all_ranks(it.before, it.path);
  }
  registry.hold(dir, name, changes);
  return true;
}

void refuse_if_held(const Dir& dir, const std::string& name) {
  if (WriteRegistry::get().is_held(dir, name)) refuse_while_steered(dir.path() / name);
}

void note_write(const Dir& dir, const Path& path) { WriteRegistry::get().note(dir, path); }

}  // namespace datafs::detail
