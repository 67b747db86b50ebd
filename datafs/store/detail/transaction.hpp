// Work on the tree under its mutex, all or nothing.
#pragma once

#include "datafs/store/detail/node.hpp"

namespace datafs {
class Dir;
}

namespace datafs::detail {

/// Values, each with the place in a pin that is to get its elements.
using PinnedValues = std::vector<std::pair<ValueNode*, Pinned*>>;
std::vector<ValueNode*> in_locking_order(const PinnedValues& values);

/// Where work needs a node loaded, or meets another thread's edit guard, it is abandoned and run again later. So it
/// must make all its checks first; until then it may only add nodes, which are taken out again if it throws.
class Transaction {
 public:
  /// Where a path's last name is or would be. `name` is empty if the path ends in `.`, `..` or the root.
  struct Place {
    DirNode* parent = nullptr;
    std::string_view name;
    Node* node = nullptr;
  };

  Transaction(Tree& tree, std::thread::id caller, std::vector<std::shared_ptr<void>>& garbage)
      : tree_(tree), caller_(caller), garbage_(garbage) {}

  /// With `to_read`, the node's siblings may stay unlisted. So it must not be changed, moved or handed out.
  enum class Finding { to_change, to_read };
  /// Null where the path leads nowhere.
  Node* find(DirNode& from, std::string_view path, Finding purpose = Finding::to_change);
  /// Throws if the last name's parent is not there, unless `create` makes it.
  Place locate(DirNode& from, std::string_view path, bool create = false);
  Node& node(DirNode& from, std::string_view path);
  /// Loaded.
  DirNode& dir(DirNode& from, std::string_view path, bool create = false);
  /// Loaded and under no guard.
  ValueNode& value(DirNode& from, std::string_view path);
  /// The same, made if need be; else checked against the type and cell.
  ValueNode& series(DirNode& from, std::string_view path, DType dtype, const Shape& cell);
  std::shared_ptr<Node> share(Node& node) const {
    return node.parent != nullptr ? node.parent->share(node) : tree_.root;
  }
  Handle handle(ValueNode& value) const {
    return {tree_.shared_from_this(), std::static_pointer_cast<ValueNode>(share(value))};
  }

  Node& add(const Place& place, const Pinned& content);
  /// Takes a node from its place, for the caller to attach elsewhere.
  std::shared_ptr<Node> detach(Node& node) {
    tree_.shortcuts = nullptr;
    return node.parent->detach(node);
  }
  /// Takes a node and all below it out of the tree, and returns how many they were. Cannot be undone.
  std::size_t remove(Node& node);
  /// Keeps `object` until no lock is held.
  void discard(std::shared_ptr<void> object) { garbage_.push_back(std::move(object)); }

  void load(Node& node);
  void load_all(const std::vector<Node*>& nodes);
  /// Loads the directories from `node` down, `levels` in all.
  void load_below(Node& node, std::size_t levels);
  /// Fails if removed, and waits if under a guard.
  void wait_for(ValueNode& value, const Node* pinning = nullptr);
  /// Waits unless a pin of `top` can pass the guard.
  void wait_to_pin(const Node& top, const Guard& guard);
  /// The elements of a locked value that is under no guard, or under one that can be passed.
  Array unedited(ValueNode& value) const;
  /// `wait_for`, and loads it.
  void ready(ValueNode& value);
  /// The elements of a value that is under no guard. A run may change a replica again before it has been fetched, so
  /// one that is not loaded after that is in `fetched`, which the work must be given again.
  Array read(ValueNode& value, std::optional<Array>& fetched);
  /// `swap_body` of a value that is loaded or `is_in_replica`, which needs no fetching to be replaced.
  void replace_body(ValueNode& value, Builder& body);
  void guard(ValueNode& value);
  /// Abandons the work, does `task` under no lock, and starts again.
  [[noreturn]] static void restart_after(std::function<void()> task);

  /// Without `elements` it waits for no guard, and a value's array holds only type and shape.
  Pinned pin(Node& node, std::size_t levels, bool elements = true);
  /// Waits for no guard. `take` gives each value its elements, while all of them are locked.
  Pinned pin_with(Node& node, std::size_t levels, const std::function<void(ValueNode&, Pinned&)>& take);
  /// The first half of that: all but the elements.
  void describe(Node& node, std::size_t levels, Pinned& out, PinnedValues& values);

  void roll_back() noexcept;
  bool added_any() const { return !added_.empty(); }

 private:
  bool should_be_passable(const ValueNode& value) const;
  Node* step(DirNode& dir, std::string_view name, Finding purpose = Finding::to_change);
  DirNode& start(DirNode& from, std::string_view path) const;

  Tree& tree_;
  std::thread::id caller_;
  std::vector<std::shared_ptr<void>>& garbage_;
  std::vector<Node*> added_;
};

/// A reference to a callable, which spares the logging path `std::function`'s allocation.
class Work {
 public:
  template <class F>
  Work(const F& work)
      : work_(&work), call_([](const void* f, Transaction& txn) { (*static_cast<const F*>(f))(txn); }) {}
  void operator()(Transaction& txn) const { call_(work_, txn); }

 private:
  const void* work_;
  void (*call_)(const void*, Transaction&);
};

/// Runs `work` until it completes or throws an error. It may run on the thread that ends a guard.
void transact(Tree& tree, Work work);
/// The same, but it gives up and returns false if guards hold it up for longer than `patience`.
bool transact_within(Tree& tree, std::chrono::milliseconds patience, Work work);
/// How long `transact` waits for guards on this thread before it throws.
void set_wait_limit(std::chrono::seconds limit);
void end_guard(Tree& tree, ValueNode& value) noexcept;

/// The inside of a `Dir`, for the library's other rooms.
struct Access {
  static const std::shared_ptr<Tree>& tree(const Dir& dir);
  static DirNode& node(const Dir& dir);
  /// `path` as messages show it.
  static std::string shown(const Dir& dir, const Path& path);

  /// Calls `work(transaction, node of dir)`, and names `action` and `path` in its errors.
  template <class F>
  static void run(const Dir& dir, std::string_view action, const Path& path, const F& work) {
    DirNode& from = node(dir);
    doing(
        action, [&] { return shown(dir, path); },
        [&] { transact(*tree(dir), [&](Transaction& txn) { work(txn, from); }); });
  }
};

}  // namespace datafs::detail
