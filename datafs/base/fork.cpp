#include "datafs/base/fork.hpp"

#include <pthread.h>
#include <unistd.h>

#include <list>

#include "datafs/store/detail/node.hpp"

namespace datafs::detail {
namespace {

thread_local constinit unsigned mutexes_held = 0;

void find_values(Node& node, std::vector<ValueNode*>& values) {
  if (ValueNode* value = as_value(&node)) return values.push_back(value);
  for (Node* child = as_dir(&node)->first(); child != nullptr; child = child->next) find_values(*child, values);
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
  }

 private:
  static std::vector<ValueNode*> values_of(const Tree& tree) {
    std::vector<ValueNode*> values;
    find_values(*tree.root, values);
    ValueLocks::sort(values);
    return values;
  }

  Tree& tree_;
  std::lock_guard<BiasedMutex> lock_;
  std::vector<ValueNode*> values_;
  ValueLocks locks_;
};

class Forks {
 public:
  // Never destroyed, since a static store may outlive any other static.
  static Forks& all() {
    static Forks* const forks = [] {
      pthread_atfork([] { all().prepare(); }, [] { all().resume(); }, [] { all().begin_child(); });
      return new Forks;
    }();
    return *forks;
  }

  void put_off() {
    const std::lock_guard lock(turnstile_);
    ++holders_;
  }
  void allow() { --holders_; }

  ForkSafeMutex mutex;  // guards the two sets
  std::unordered_set<Tree*> trees;
  std::unordered_set<int> descriptors;

 private:
  void prepare() {
    turnstile_.lock();
    while (holders_ != 0) std::this_thread::sleep_for(std::chrono::microseconds(50));
    for (Tree* tree : trees) still_.emplace_back(*tree);
  }

  void resume() {
    still_.clear();
    turnstile_.unlock();
  }

  void begin_child() {
    for (StillTree& tree : still_) tree.forget_other_threads();
    for (ThreadFlag& flag : thread_flags) {
      if (flag.inside) flag.inside = false;
    }
    for (const int fd : descriptors) close(fd);
    descriptors.clear();
    resume();
  }

  std::mutex turnstile_;                  // held throughout a fork
  std::atomic<std::size_t> holders_ = 0;  // threads that hold or want a `ForkSafeMutex`
  std::list<StillTree> still_;
};

}  // namespace

void ForkSafeMutex::lock() {
  if (mutexes_held++ == 0) Forks::all().put_off();
  mutex_.lock();
}

void ForkSafeMutex::unlock() {
  mutex_.unlock();
  if (--mutexes_held == 0) Forks::all().allow();
}

void note_tree(Tree& tree, bool alive) {
  const std::lock_guard lock(Forks::all().mutex);
  Forks::all().trees.erase(&tree);
  if (alive) Forks::all().trees.insert(&tree);
}

void close_in_children(int fd, bool wanted) {
  const std::lock_guard lock(Forks::all().mutex);
  Forks::all().descriptors.erase(fd);
  if (wanted) Forks::all().descriptors.insert(fd);
}

}  // namespace datafs::detail
