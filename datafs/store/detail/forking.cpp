// `Tree`: every tree is known, so that a fork can hold them all still.
#include <list>

#include "datafs/base/fork.hpp"
#include "datafs/store/detail/node.hpp"

namespace datafs::detail {
namespace {

void values_below(Node& node, std::vector<ValueNode*>& values) {
  if (ValueNode* value = as_value(&node)) return values.push_back(value);
  for (Node* child = as_dir(&node)->first(); child != nullptr; child = child->next) values_below(*child, values);
}

// A tree with all its locks held.
class StillTree {
 public:
  explicit StillTree(Tree& tree) : tree_(tree), lock_(tree.mutex), values_(values_of(tree)), locks_(values_) {}

  void forget_other_threads() {
    tree_.waiters.clear();
    std::construct_at(&tree_.woken);  // destroying the old one would wait for its waiters
    for (Guard& guard : tree_.guards) {
      if (guard.holder != std::this_thread::get_id()) guard.holder = {};
    }
    tree_.saved_dirs.clear();
    for (Watch& watch : tree_.watches) watch.is_open = false;
  }

 private:
  static std::vector<ValueNode*> values_of(const Tree& tree) {
    std::vector<ValueNode*> values;
    values_below(*tree.root, values);
    ValueLocks::sort(values);
    return values;
  }

  Tree& tree_;
  std::lock_guard<BiasedMutex> lock_;
  std::vector<ValueNode*> values_;
  ValueLocks locks_;
};

class Trees {
 public:
  // Never destroyed, since a static store may outlive any other static.
  static Trees& all() {
    static auto* const trees = new Trees;
    static std::once_flag registered;
    std::call_once(registered, [] { take_at_forks({hold_still, begin_child, let_go}); });
    return *trees;
  }

  void note(Tree& tree, bool alive) {
    const std::lock_guard lock(mutex_);
    trees_.erase(&tree);
    if (alive) trees_.insert(&tree);
  }

 private:
  static void hold_still() {
    for (Tree* tree : all().trees_) all().still_.emplace_back(*tree);
  }
  static void begin_child() {
    for (StillTree& tree : all().still_) tree.forget_other_threads();
    for (ThreadFlag& flag : thread_flags) {
      if (flag.inside) flag.inside = false;
    }
  }
  static void let_go() { all().still_.clear(); }

  ForkSafeMutex mutex_;
  std::unordered_set<Tree*> trees_;
  std::list<StillTree> still_;
};

}  // namespace

Tree::Tree() { Trees::all().note(*this, true); }
Tree::~Tree() { Trees::all().note(*this, false); }

}  // namespace datafs::detail
