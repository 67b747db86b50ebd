// The tree itself.
//
// Locks, outermost first: `Tree::mutex` guards every field of `Node` and `DirNode`; a value's `body.lock` guards its
// body. Several values are locked only through `ValueLocks`. A value's `removed`, `editing`, `source` and `watch`
// change under both locks, so either is enough to read them. No I/O and no user code runs under any of them.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <unordered_set>

#include "datafs/store/detail/shortcuts.hpp"
#include "datafs/store/detail/watch.hpp"
#include "datafs/store/pinned.hpp"
#include "datafs/store/series.hpp"

namespace datafs::detail {

struct DirNode;
class Replica;

/// How long the next edit guard keeps a copy of a value's unsaved elements for `Autosave`. So a loop of edits pays for
/// at most one copy between two flushes, and only if the value was also set, appended to or missed by a flush.
enum class Keeping : std::uint8_t { no, during_guard, until_saved };

/// Counts the changes at or below the children that have these names, in the directories that point to it.
struct Alarm {
  std::span<const std::string_view> names;
  std::atomic<std::uint64_t> rings = 0;
};

struct Node {
  Node(Kind kind, std::string name);
  /// Records a change other than an append.
  void changed() {
    ++generation;
    modified = {};
    wake();
    ring_alarm();
  }
  void ring_alarm() const noexcept;
  /// Under either lock.
  void wake() noexcept {
    if (is_asleep.load(std::memory_order_relaxed) && is_asleep.exchange(false)) watch.load()->add_woken(*this);
  }
  /// Before adding rows, under no lock; see `Backlog::wait_for_room`.
  void wait_for_disk() const {
    if (Watch* watcher = watch; watcher != nullptr && watcher->is_open) watcher->backlog.wait_for_room();
  }
  /// The modification time, stamped now if a change has not been seen before.
  Time observe(std::size_t rows, Time now);

  Kind kind;
  bool removed = false;
  bool editing = false;
  Keeping keeping = Keeping::during_guard;
  std::atomic<bool> is_asleep = false;
  bool is_lent = false;         // whether a bare pointer to its elements is out, under the value's lock
  bool may_lag = true;          // whether only lone `set`s and edits have rewritten it since `Autosave` took it
  std::uint32_t seen_rows = 0;  // the low bits suffice to notice an append
  std::uint64_t id;
  std::uint64_t generation = 0;
  Time modified;
  DirNode* parent = nullptr;
  Node* previous = nullptr;
  Node* next = nullptr;
  std::atomic<Watch*> watch = nullptr;
  Node* next_woken = nullptr;
  std::string name;  // once removed, the path that it had
  std::shared_ptr<const Meta> meta;
  std::shared_ptr<const Source> source;
};

struct ValueNode : Node {
  using Node::Node;
  bool is_ready() const { return !removed && !editing && !source; }
  /// Whether its source is a `Replica`. Its body then has the right type and shape, but old elements.
  bool is_in_replica() const;
  // These need both locks.
  void rewrite() {
    rewrite_alone();
    may_lag = false;
  }
  /// For a change that belongs with no other value's.
  void rewrite_alone() {
    changed();
    is_lent = false;
    counted_bytes = body.size_of_parts();
    rewritten = generation;
    ++rewrites;
    saved_rows = Array::no_row;
  }
  /// Leaves the old elements in `other`, to be freed under no lock.
  void swap_body(Builder& other) {
    was_appended = is_series();
    std::swap(static_cast<Builder&>(body), other);
    rows_when_swapped = body.rows();
    keeping = std::max(keeping, Keeping::during_guard);
    counted_bytes = body.size_of_parts();
    wake();
  }
  /// Appends leave no mark, so that they stay quick. This needs the value's lock.
  bool is_series() const { return was_appended || body.rows() > rows_when_swapped; }
  void describe_history(Pinned& out) const {
    out.is_series = is_series();
    out.rewrites = rewrites;
  }
  void truncate(std::size_t rows);
  /// After any append but `put`. This needs only the value's lock.
  void appended() noexcept {
    if (watch.load(std::memory_order_relaxed) != nullptr) tell_watch_of_rows();
  }
  void tell_watch_of_rows() noexcept;

  std::uint64_t rewritten = 0;
  std::size_t saved_rows = Array::no_row;  // as `Autosave` last pinned it, unless it has been rewritten since
  std::size_t counted_bytes = 0;           // how much of the body the backlog has been told of
  std::size_t rows_when_swapped = 0;
  std::uint32_t rewrites = 0;
  bool was_appended = false;
  Slot body;
};

struct DirNode : Node {
  explicit DirNode(std::string name) : Node(Kind::directory, std::move(name)) {}

  Node* find(std::string_view child) const {
    const auto found = children_.find(child);
    return found != children_.end() ? found->get() : nullptr;
  }
  const std::shared_ptr<Node>& share(const Node& child) const { return *children_.find(child.name); }
  std::size_t size() const { return children_.size(); }
  void reserve(std::size_t count) { children_.reserve(count); }
  Node* first() const { return first_; }
  Node* last() const { return last_; }

  /// Throws unless a child of this name and kind would have a legal name that clashes with no sibling but `except`.
  void check_room(std::string_view child, Kind child_kind, const Node* except = nullptr) const;
  /// Adds a child before `before`, or last.
  Node& attach(std::shared_ptr<Node> child, Node* before = nullptr);
  std::shared_ptr<Node> detach(Node& child);
  /// Takes over the children of `other`. Those that a search has given this one stay, in place of their namesakes.
  void take_children(DirNode& other);

  Alarm* alarm = nullptr;

 private:
  struct ByName {
    using is_transparent = void;
    static std::string_view key(std::string_view name) { return name; }
    static std::string_view key(const std::shared_ptr<Node>& node) { return node->name; }
    std::size_t operator()(const auto& x) const noexcept { return std::hash<std::string_view>()(key(x)); }
    bool operator()(const auto& a, const auto& b) const noexcept { return key(a) == key(b); }
  };
  std::unordered_set<std::shared_ptr<Node>, ByName, ByName> children_;
  Node* first_ = nullptr;
  Node* last_ = nullptr;
  bool had_npy_name_ = false;  // until a child's name ends in .npy, no value can clash with one
};

struct Waiter;

struct Guard {
  ValueNode* value = nullptr;
  std::thread::id holder;  // none if that thread was left behind by a fork
  /// Where threads' guards overlap, a pin might never find an instant without any. So once one has waited long, new
  /// guards keep the elements as they were, and pins pass them until their thread has ended one of its edits.
  std::shared_ptr<const Array> before;
  bool is_passable = false;
};

/// A value as it was when a guard began.
struct Unsaved {
  Array elements;
  std::uint64_t rewritten = 0;
  Keeping keeping = Keeping::during_guard;
};

/// Differs once a value's elements do.
struct ValueState {
  std::uint64_t id = 0;
  std::uint64_t rewritten = 0;
  std::size_t rows = 0;
  friend bool operator==(const ValueState&, const ValueState&) = default;
};

struct KnownReplica {
  std::shared_ptr<Replica> replica;
  ValueState state;  // of which it is a copy
};

struct Tree : std::enable_shared_from_this<Tree> {
  Tree();
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;
  ~Tree();

  /// `value` must be under one.
  const Guard& guard_on(const ValueNode& value) const;
  /// Null if nothing is kept for `value`.
  std::shared_ptr<Unsaved> take_unsaved(const ValueNode& value);

  BiasedMutex mutex;
  std::unique_ptr<Shortcuts> shortcuts;
  std::size_t appends_without_shortcuts = 0;
  std::shared_ptr<DirNode> root = std::make_shared<DirNode>("");
  std::vector<Guard> guards;
  std::vector<const DirNode*> saved_dirs;
  std::list<Watch> watches;
  std::unordered_map<const ValueNode*, std::shared_ptr<Unsaved>> unsaved;
  std::unordered_map<std::uint64_t, KnownReplica> replicas;  // by id
  std::vector<Waiter*> waiters;                              // transactions that met a guard
  std::condition_variable_any woken;
  Alarm parameter_alarm;
  /// By the id of a log's directory, the parameters with which it was resumed, if it has no record of them.
  std::unordered_map<std::uint64_t, Meta> inherited_parameters;
};

inline DirNode* as_dir(Node* node) {
  return node != nullptr && node->kind == Kind::directory ? static_cast<DirNode*>(node) : nullptr;
}
inline ValueNode* as_value(Node* node) {
  return node != nullptr && node->kind != Kind::directory ? static_cast<ValueNode*>(node) : nullptr;
}

Path path_of(const Node& node);
std::size_t depth_of(const Node& node);
bool is_within(const Node* node, const Node& ancestor);
void check_depth(std::size_t depth);
/// New nodes for `pinned` and all below it, in no tree yet, to stand at `depth`.
std::shared_ptr<Node> make_nodes(const Pinned& pinned, std::string name, std::size_t depth);

/// Holds several values at once, which makes a commit or a pin one instant.
class ValueLocks {
 public:
  /// Puts `values` in the one order in which they may be locked, each once.
  static void sort(std::vector<ValueNode*>& values);
  explicit ValueLocks(std::span<ValueNode* const> sorted) noexcept;
  ValueLocks(const ValueLocks&) = delete;
  ValueLocks& operator=(const ValueLocks&) = delete;
  ~ValueLocks() {
    for (ValueNode* value : values_) value->body.lock.unlock();
  }

 private:
  std::span<ValueNode* const> values_;
};

}  // namespace datafs::detail
