// `Dir`: copying.
#include "datafs/store/detail/transaction.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/store/dir.hpp"

namespace datafs {

using namespace detail;

namespace {

bool has(CopyOptions options, CopyOptions option) { return (options & option) != CopyOptions::none; }

// Merges a pinned tree into the store. Additions can be taken back, so they are made at once; the rest waits
// until everything has been checked.
class Merge {
 public:
  Merge(Transaction& txn, CopyOptions options) : txn_(txn), options_(options) {
    if (has(options, CopyOptions::create_symlinks | CopyOptions::create_hard_links)) {
      fail(std::errc::operation_not_supported, "a store has no links");
    }
  }

  void plan(const Transaction::Place& place, Pinned& content) {
    if (content.is_directory()) return plan_directory(place, content);
    if (has(options_, CopyOptions::directories_only)) return;
    if (place.node == nullptr) {
      txn_.add(place, content);
      return;
    }
    ValueNode* target = as_value(place.node);
    if (target == nullptr) fail(std::errc::is_a_directory, "'{}' is a directory", path_of(*place.node));
    if (has(options_, CopyOptions::skip_existing)) return;
    if (has(options_, CopyOptions::update_existing)) {
      if (content.modified <= txn_.pin(*target, 0, false).modified) return;
    } else if (!has(options_, CopyOptions::overwrite_existing)) {
      fail(std::errc::file_exists, "'{}' exists", path_of(*target));
    }
    txn_.wait_for(*target);
    if (content.source &&
        (!target->source || target->is_in_replica())) {  // its type decides whether handles on the target live on
      unloaded_.push_back(&content);
      return;
    }
    place.parent->check_room(place.name, content.kind, target);
    overwrites_.emplace_back(target, make_nodes(content, target->name, 0));
  }

  void apply() {
    if (!unloaded_.empty()) {
      Transaction::restart_after([unloaded = unloaded_] {
        for (Pinned* value : unloaded) value->array = std::exchange(value->source, nullptr)->elements();
      });
    }
    for (const auto& [target, replacement] : overwrites_) {
      if (target->kind == Kind::directory) {
        target->meta = replacement->meta;
        target->changed();
      } else if (!overwrite_in_place(*as_value(target), *as_value(replacement.get()))) {
        DirNode& parent = *target->parent;
        Node* before = target->next;
        txn_.remove(*target);
        parent.attach(replacement, before);
      }
      txn_.discard(replacement);
    }
  }

 private:
  void plan_directory(const Transaction::Place& place, Pinned& content) {
    if (place.node == nullptr && !has(options_, CopyOptions::directories_only)) {
      txn_.add(place, content);
      return;
    }
    if (content.source) Transaction::restart_after([&content] { content.expand(); });
    DirNode* dir = as_dir(place.node != nullptr ? place.node : &txn_.add(place, {}));
    if (dir == nullptr) fail(std::errc::is_a_directory, "a directory cannot replace '{}'", path_of(*place.node));
    txn_.load(*dir);
    check_names(content);
    if (content.shared_meta) {
      Meta meta = dir->meta ? *dir->meta : Meta();
      for (const auto& [key, value] : content.meta().items()) {
        if (!meta.contains(key) || has(options_, CopyOptions::overwrite_existing)) meta.set(key, value);
      }
      Pinned holder;
      holder.set_meta(std::move(meta));
      overwrites_.emplace_back(dir, make_nodes(holder, "", 0));
    }
    for (Pinned& child : content.children) plan({dir, child.name, dir->find(child.name)}, child);
  }

  bool overwrite_in_place(ValueNode& target, ValueNode& replacement) {
    const std::lock_guard lock(target.body.lock);
    const bool is_unread = target.source && !target.is_in_replica();
    if (is_unread || target.kind != replacement.kind || target.body.dtype() != replacement.body.dtype()) return false;
    txn_.replace_body(target, replacement.body);
    target.meta = replacement.meta;
    target.rewrite();
    return true;
  }

  Transaction& txn_;
  CopyOptions options_;
  std::vector<Pinned*> unloaded_;
  std::vector<std::pair<Node*, std::shared_ptr<Node>>> overwrites_;
};

void merge(Transaction& txn, const Transaction::Place& place, Pinned& content, CopyOptions options) {
  Merge merge(txn, options);
  merge.plan(place, content);
  merge.apply();
}

}  // namespace

void Dir::copy(const Path& from, const Path& to, CopyOptions options) const {
  std::optional<Pinned> content;  // pinned once, since a restart may have loaded parts of it
  Access::run(*this, "copy", from, [&](Transaction& txn, DirNode& start) {
    if (!content) content = txn.pin(txn.node(start, from.string()), Pinned::all_levels);
    auto place = txn.locate(start, to.string());
    if (DirNode* into = as_dir(place.node); into != nullptr && !content->is_directory()) {
      txn.load(*into);
      place = {into, content->name, into->find(content->name)};
    }
    if (place.node != nullptr && place.node->id == content->id)
      fail(std::errc::file_exists, "'{}' is the same node", to);
    merge(txn, place, *content, options);
  });
}

void Dir::put(const Path& path, Pinned content, CopyOptions options) const {
  Access::run(*this, "copy to", path, [&](Transaction& txn, DirNode& from) {
    merge(txn, txn.locate(from, path.string(), true), content, options);
  });
}

}  // namespace datafs
