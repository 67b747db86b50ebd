#include "datafs/store/detail/mirror.hpp"

#include <algorithm>

#include "datafs/store/detail/transaction.hpp"

namespace datafs::detail {
namespace {

// Every check is made on a detached copy of the content, so moving its nodes in cannot fail half way.
class Mirror {
 public:
  Mirror(Transaction& txn, std::uint64_t newest) : txn_(txn), newest_(newest) {}

  void wait_for_guards(const DirNode& dir, const Pinned& content) const {
    for (const Pinned& child : content.children) {
      Node* old = dir.find(child.name);
      if (as_value(old) != nullptr && old->id != child.id) txn_.wait_for(*as_value(old));
      if (as_dir(old) != nullptr) wait_for_guards(*as_dir(old), child);
    }
  }

  void apply(DirNode& dir, const Pinned& content, DirNode& fresh) const {
    take_meta(dir, fresh);
    std::vector<Node*> order;
    std::vector<std::shared_ptr<Node>> added;
    for (const Pinned& child : content.children) {
      Node& wanted = *fresh.find(child.name);
      Node* old = dir.find(child.name);
      if (old == nullptr || old->kind != wanted.kind || !update(*old, child, wanted)) {
        if (old != nullptr) txn_.remove(*old);
        old = added.emplace_back(fresh.detach(wanted)).get();
      }
      order.push_back(old);
    }
    const std::unordered_set<const Node*> listed(order.begin(), order.end());
    for (Node *child = dir.first(), *next = nullptr; child != nullptr; child = next) {
      next = child->next;
      if (!listed.contains(child) && (child->id <= newest_ || clashes(*child, added))) txn_.remove(*child);
    }
    for (auto& node : added) dir.attach(std::move(node));
    Node* at = dir.first();
    for (Node* node : order) {
      if (node == at) {
        at = at->next;
      } else {
        dir.attach(dir.detach(*node), at);
      }
    }
  }

 private:
  static bool clashes(const Node& node, const std::vector<std::shared_ptr<Node>>& added) {
    return std::ranges::any_of(added, [&](const auto& other) {
      return (node.kind == Kind::value && other->name == node.name + ".npy") ||
             (other->kind == Kind::value && node.name == other->name + ".npy");
    });
  }

  static void take_meta(Node& node, const Node& wanted) {
    if (node.meta == wanted.meta || (node.meta && wanted.meta && *node.meta == *wanted.meta)) return;
    node.meta = wanted.meta;
    node.changed();
  }

  // False if the node must be replaced: handles on it count on its type.
  bool update(Node& old, const Pinned& content, Node& wanted) const {
    if (old.kind == Kind::directory) {
      apply(*as_dir(&old), content, *as_dir(&wanted));
      return true;
    }
    if (old.id == content.id) return true;
    ValueNode& value = *as_value(&old);
    ValueNode& replacement = *as_value(&wanted);
    const std::lock_guard lock(value.body.lock);
    if (!value.source && (replacement.source || replacement.body.dtype() != value.body.dtype())) return false;
    value.swap_body(replacement.body);
    value.source.swap(replacement.source);
    take_meta(value, replacement);
    if (content.rewritten == 0 || content.rewritten != value.rewritten) value.rewrite();
    if (content.id == 0 && content.rewritten != 0) value.rewritten = content.rewritten;
    if (content.id == 0 && content.modified != Time()) value.modified = content.modified;
    return true;
  }

  Transaction& txn_;
  std::uint64_t newest_;
};

}  // namespace

void update_to(const Dir& dir, const Pinned& content, std::uint64_t newest) {
  const std::shared_ptr<Node> fresh = make_nodes(content, "", dir.path().names().size());
  Access::run(dir, "update", {}, [&](Transaction& txn, DirNode& from) {
    DirNode& top = txn.dir(from, "");
    txn.load_below(top, Pinned::all_levels);
    const Mirror mirror(txn, newest);
    mirror.wait_for_guards(top, content);
    mirror.apply(top, content, *as_dir(fresh.get()));
  });
}

}  // namespace datafs::detail
