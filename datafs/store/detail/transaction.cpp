#include "datafs/store/detail/transaction.hpp"

#include <algorithm>

#include "datafs/store/detail/searching.hpp"

namespace datafs::detail {

struct Waiter {
  Work work;
  std::thread::id caller;
  std::vector<std::shared_ptr<void>>& garbage;
  enum class State { waiting, done, try_again } state = State::waiting;
  const Node* pinning = nullptr;
  std::optional<std::chrono::steady_clock::time_point> since;
};

namespace {

struct Restart {
  std::function<void()> task;
};
struct Blocked {
  const Node* pinning = nullptr;
};

constexpr std::chrono::milliseconds starved_after{500};
constexpr std::chrono::seconds for_ever = std::chrono::hours(24);  // at a time
thread_local std::chrono::seconds wait_limit = for_ever;

void run_once(Tree& tree, const Waiter& job) {
  Transaction txn(tree, job.caller, job.garbage);
  try {
    job.work(txn);
  } catch (...) {
    txn.roll_back();
    throw;
  }
}

// What loads one node under no lock. Whoever loads it first wins. With `wanted`, a directory may get only that child.
std::function<void()> loader(Tree& tree, const std::shared_ptr<Node>& shared, std::string_view wanted = {}) {
  const std::size_t depth = depth_of(*shared);
  return [&tree, depth, source = shared->source, node = shared, wanted = std::string(wanted)] {
    if (DirNode* dir = as_dir(node.get())) {
      Pinned listing{.source = source};
      if (wanted.empty()) {
        listing.expand(1);
      } else if (std::optional<Pinned> child = search_or_list(listing, wanted)) {
        listing.children.push_back(std::move(*child));
      }
      const std::shared_ptr<Node> loaded = make_nodes(listing, "", depth);
      const std::lock_guard lock(tree.mutex);
      if (dir->source != source) return;
      dir->take_children(*as_dir(loaded.get()));
      if (loaded->meta) dir->meta = loaded->meta;
      dir->source = listing.source;
    } else {
      ValueNode& value = *as_value(node.get());
      Builder body(source->elements());
      const std::lock_guard lock(tree.mutex);
      const std::lock_guard body_lock(value.body.lock);
      if (value.source != source) return;
      value.swap_body(body);
      value.seen_rows = static_cast<std::uint32_t>(value.body.rows());
      value.source = nullptr;
    }
  };
}

void find_unloaded(Node& node, std::size_t levels, std::vector<Node*>& found) {
  const DirNode* dir = as_dir(&node);
  if (dir == nullptr || levels == 0) return;
  if (dir->source) found.push_back(&node);
  for (Node* child = dir->first(); child != nullptr; child = child->next) find_unloaded(*child, levels - 1, found);
}

void describe_loaded(Node& node, std::size_t levels, Time now, Pinned& out, PinnedValues& values) {
  out.name = node.name;
  out.kind = node.kind;
  out.id = node.id;
  out.generation = node.generation;
  out.shared_meta = node.meta;
  out.source = node.source;
  const DirNode* dir = as_dir(&node);
  if (dir == nullptr) {
    out.rewritten = as_value(&node)->rewritten;
    values.emplace_back(as_value(&node), &out);
    return;
  }
  out.modified = node.observe(0, now);
  if (levels == 0) return;
  out.children.resize(dir->size());
  Pinned* slot = out.children.data();
  for (Node* child = dir->first(); child != nullptr; child = child->next)
    describe_loaded(*child, levels - 1, now, *slot++, values);
}

[[noreturn]] void fail_missing(const DirNode& parent, std::string_view name) {
  fail(std::errc::no_such_file_or_directory, "'{}' has no '{}'", path_of(parent), name);
}

DirNode& require_dir(Node& node) {
  if (node.kind != Kind::directory) {
    fail(std::errc::not_a_directory, "'{}' is a {}, not a directory", path_of(node), to_string(node.kind));
  }
  return static_cast<DirNode&>(node);
}

}  // namespace

bool transact_within(Tree& tree, std::chrono::milliseconds patience, Work work) {
  std::vector<std::shared_ptr<void>> garbage;
  Waiter job{work, std::this_thread::get_id(), garbage};
  for (;;) {
    std::unique_lock lock(tree.mutex);
    try {
      run_once(tree, job);
      return true;
    } catch (const Restart& restart) {
      lock.unlock();
      restart.task();
    } catch (const Blocked& blocked) {
      job.state = Waiter::State::waiting;
      job.pinning = blocked.pinning;
      if (!job.since) job.since = std::chrono::steady_clock::now();
      tree.waiters.push_back(&job);
      if (!tree.woken.wait_for(lock, patience, [&] { return job.state != Waiter::State::waiting; })) {
        std::erase(tree.waiters, &job);
        return false;
      }
      if (job.state == Waiter::State::done) return true;
    }
  }
}

void transact(Tree& tree, Work work) {
  while (!transact_within(tree, wait_limit, work)) {
    if (wait_limit != for_ever)
      fail(std::errc::device_or_resource_busy, "an edit guard has held it for more than {} s", wait_limit.count());
  }
}

void set_wait_limit(std::chrono::seconds limit) { wait_limit = limit; }

void end_guard(Tree& tree, ValueNode& value) noexcept {
  std::shared_ptr<Unsaved> garbage;
  Guard ended;
  const std::lock_guard lock(tree.mutex);
  const auto found = std::ranges::find(tree.guards, &value, &Guard::value);
  ended = std::move(*found);
  tree.guards.erase(found);
  for (Guard& guard : tree.guards) {
    if (guard.holder == ended.holder) guard.is_passable = false;
  }
  const auto kept = tree.unsaved.find(&value);
  if (kept != tree.unsaved.end() && kept->second->keeping == Keeping::during_guard) garbage = tree.take_unsaved(value);
  {
    const std::lock_guard body_lock(value.body.lock);
    value.editing = false;
    value.rewrite_alone();
  }
  if (tree.waiters.empty()) return;
  // Waiting work is done here and now. Were it only woken, a loop of edits would have the guard again first.
  std::erase_if(tree.waiters, [&](Waiter* waiter) {
    try {
      run_once(tree, *waiter);
      waiter->state = Waiter::State::done;
    } catch (const Blocked&) {
      return false;
    } catch (...) {
      waiter->state = Waiter::State::try_again;
    }
    return true;
  });
  tree.woken.notify_all();
}

void Transaction::restart_after(std::function<void()> task) { throw Restart{std::move(task)}; }

void Transaction::roll_back() noexcept {
  for (auto node = added_.rbegin(); node != added_.rend(); ++node) (*node)->parent->detach(**node);
}

void Transaction::load(Node& node) {
  if (node.source) restart_after(loader(tree_, share(node)));
}

void Transaction::load_below(Node& node, std::size_t levels) {
  std::vector<Node*> unloaded;
  find_unloaded(node, levels, unloaded);
  load_all(unloaded);
}

void Transaction::load_all(const std::vector<Node*>& nodes) {
  std::vector<std::function<void()>> tasks;
  for (Node* node : nodes) {
    if (node->source) tasks.push_back(loader(tree_, share(*node)));
  }
  if (tasks.empty()) return;
  restart_after([tasks = std::move(tasks)] {
    for (const auto& task : tasks) task();
  });
}

void Transaction::wait_for(ValueNode& value, const Node* pinning) {
  if (value.removed) fail(Errc::removed, "it has been removed");
  if (!value.editing) return;
  const std::thread::id holder = tree_.guard_on(value).holder;
  if (holder == caller_) fail(Errc::guarded, "this thread holds an edit guard on '{}'", path_of(value));
  if (holder == std::thread::id())
    fail(Errc::guarded, "another thread was editing '{}' when this process was forked", path_of(value));
  throw Blocked{pinning};
}

void Transaction::wait_to_pin(const Node& top, const Guard& guard) {
  if (!guard.is_passable || guard.holder == caller_) wait_for(*guard.value, &top);
}

bool Transaction::should_be_passable(const ValueNode& value) const {
  const auto starves = [&](const Waiter* waiter) {
    return waiter->pinning != nullptr && is_within(&value, *waiter->pinning) &&
           std::chrono::steady_clock::now() - starved_after > waiter->since;
  };
  const auto is_in_mid_edit = [&](const Guard& guard) { return guard.holder == caller_ && !guard.is_passable; };
  return std::ranges::any_of(tree_.waiters, starves) && std::ranges::none_of(tree_.guards, is_in_mid_edit);
}

Array Transaction::unedited(ValueNode& value) const {
  return value.editing ? *tree_.guard_on(value).before : value.body.pin();
}

void Transaction::ready(ValueNode& value) {
  wait_for(value);
  load(value);
}

Array Transaction::read(ValueNode& value, std::optional<Array>& fetched) {
  wait_for(value);
  if (value.is_in_replica() && fetched) return *fetched;
  if (value.is_in_replica()) {
    restart_after([&fetched, source = value.source, load = loader(tree_, share(value))] {
      fetched = source->elements();
      load();
    });
  }
  load(value);
  const std::lock_guard lock(value.body.lock);
  return value.body.pin();
}

void Transaction::replace_body(ValueNode& value, Builder& body) {
  if (value.source) discard(std::const_pointer_cast<Source>(std::exchange(value.source, nullptr)));
  value.swap_body(body);
}

void Transaction::guard(ValueNode& value) {
  ready(value);
  const bool is_saved = std::ranges::any_of(tree_.saved_dirs, [&](auto* dir) { return is_within(&value, *dir); });
  const std::lock_guard lock(value.body.lock);
  if (is_saved && value.keeping != Keeping::no && value.saved_rows != value.body.rows()) {
    auto kept = std::make_shared<Unsaved>(Unsaved{value.body.pin(), value.rewritten, value.keeping});
    discard(std::exchange(tree_.unsaved[&value], std::move(kept)));
  }
  Guard guard{.value = &value, .holder = caller_, .is_passable = should_be_passable(value)};
  if (guard.is_passable) guard.before = std::make_shared<Array>(value.body.pin());
  tree_.guards.push_back(std::move(guard));
  value.keeping = Keeping::no;
  value.editing = true;
  value.body.close_room();
}

DirNode& Transaction::start(DirNode& from, std::string_view path) const {
  return path.starts_with('/') ? *tree_.root : from;
}

Node* Transaction::step(DirNode& dir, std::string_view name, Finding purpose) {
  if (name == ".") return &dir;
  if (name == "..") return dir.parent != nullptr ? dir.parent : &dir;
  if (purpose == Finding::to_change) load(dir);
  Node* child = dir.find(name);
  if (child == nullptr && dir.source) restart_after(loader(tree_, share(dir), name));
  return child;
}

Node* Transaction::find(DirNode& from, std::string_view path, Finding purpose) {
  Node* node = &start(from, path);
  if (node->removed) return nullptr;
  for (auto name = take_name(path); !name.empty(); name = take_name(path)) {
    DirNode* dir = as_dir(node);
    if (dir == nullptr) return nullptr;
    node = step(*dir, name, purpose);
  }
  return node;
}

Transaction::Place Transaction::locate(DirNode& from, std::string_view path, bool create) {
  Place place{.node = &start(from, path)};
  if (place.node->removed) fail(Errc::removed, "'{}' has been removed", place.node->name);
  for (auto name = take_name(path); !name.empty(); name = take_name(path)) {
    if (place.node == nullptr && !create) fail_missing(*place.parent, place.name);
    DirNode& dir = require_dir(place.node != nullptr ? *place.node : add(place, {}));
    place = {&dir, name == "." || name == ".." ? "" : name, step(dir, name)};
  }
  return place;
}

Node& Transaction::node(DirNode& from, std::string_view path) {
  const Place place = locate(from, path);
  if (place.node == nullptr) fail_missing(*place.parent, place.name);
  return *place.node;
}

DirNode& Transaction::dir(DirNode& from, std::string_view path, bool create) {
  const Place place = locate(from, path, create);
  if (place.node == nullptr && !create) fail_missing(*place.parent, place.name);
  DirNode& found = require_dir(place.node != nullptr ? *place.node : add(place, {}));
  load(found);
  return found;
}

ValueNode& Transaction::value(DirNode& from, std::string_view path) {
  ValueNode* found = as_value(&node(from, path));
  if (found == nullptr) fail(std::errc::is_a_directory, "it is a directory, not a value");
  ready(*found);
  return *found;
}

ValueNode& Transaction::series(DirNode& from, std::string_view path, DType dtype, const Shape& cell) {
  const Place place = locate(from, path, true);
  if (place.node == nullptr)
    return *as_value(&add(place, {.kind = Kind::value, .array = Builder(dtype, cell).pin(), .is_series = true}));
  ValueNode& found = value(from, path);
  const std::lock_guard lock(found.body.lock);
  if (found.body.dtype() != dtype) {
    fail(Errc::wrong_type, "'{}' holds {}, not {}", found.name, to_string(found.body.dtype()), to_string(dtype));
  }
  if (found.body.cell() != cell) {
    fail(Errc::wrong_shape, "the rows of '{}' have shape {}, not {}", found.name, to_string(found.body.cell()),
         to_string(cell));
  }
  found.was_appended = !found.body.is_scalar();
  return found;
}

Node& Transaction::add(const Place& place, const Pinned& content) {
  place.parent->check_room(place.name, content.kind);
  if (added_.size() == added_.capacity()) added_.reserve(2 * added_.size() + 1);
  Node& node = place.parent->attach(make_nodes(content, std::string(place.name), depth_of(*place.parent) + 1));
  added_.push_back(&node);
  return node;
}

std::size_t Transaction::remove(Node& node) {
  std::size_t count = 1;
  if (const DirNode* dir = as_dir(&node)) {
    while (dir->first() != nullptr) count += remove(*dir->first());
  }
  std::string last_path = path_of(node).string();
  discard(detach(node));
  node.name = std::move(last_path);
  ValueNode* value = as_value(&node);
  std::unique_lock<ValueLock> lock;
  if (value != nullptr) {
    if (auto kept = tree_.take_unsaved(*value)) discard(std::move(kept));
    if (auto known = tree_.replicas.extract(value->id))
      discard(std::make_shared<KnownReplica>(std::move(known.mapped())));
    lock = std::unique_lock(value->body.lock);
    if (!value->editing) {  // else the guard still writes to them
      auto elements = std::make_shared<Builder>(value->body.dtype());
      value->swap_body(*elements);
      discard(std::move(elements));
    }
  }
  node.removed = true;
  if (node.source) discard(std::const_pointer_cast<Source>(std::exchange(node.source, nullptr)));
  return count;
}

Pinned Transaction::pin(Node& node, std::size_t levels, bool elements) {
  if (!elements) return pin_with(node, levels, [](ValueNode& value, Pinned& out) { out.array = value.body.outline(); });
  for (const Guard& guard : tree_.guards) {
    if (is_within(guard.value, node) && depth_of(*guard.value) - depth_of(node) <= levels) wait_to_pin(node, guard);
  }
  return pin_with(node, levels, [&](ValueNode& value, Pinned& out) { out.array = unedited(value); });
}

void Transaction::describe(Node& node, std::size_t levels, Pinned& out, PinnedValues& values) {
  load_below(node, levels);
  describe_loaded(node, levels, std::chrono::system_clock::now(), out, values);
}

std::vector<ValueNode*> in_locking_order(const PinnedValues& values) {
  std::vector<ValueNode*> sorted;
  sorted.reserve(values.size());
  for (const auto& [value, out] : values) sorted.push_back(value);
  ValueLocks::sort(sorted);
  return sorted;
}

Pinned Transaction::pin_with(Node& node, std::size_t levels, const std::function<void(ValueNode&, Pinned&)>& take) {
  const Time now = std::chrono::system_clock::now();
  Pinned top;
  PinnedValues values;
  describe(node, levels, top, values);
  const std::vector<ValueNode*> sorted = in_locking_order(values);
  const ValueLocks locks(sorted);
  for (const auto& [value, out] : values) {
    take(*value, *out);
    value->describe_history(*out);
    out->modified = value->observe(value->body.rows(), now);
  }
  return top;
}

}  // namespace datafs::detail
