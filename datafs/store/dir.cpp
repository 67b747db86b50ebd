// `Dir`: handles, metadata and pins.
#include "datafs/store/dir.hpp"

#include "datafs/store/detail/transaction.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs {

using detail::Access;
using detail::DirNode;
using detail::Node;
using detail::Transaction;

namespace {

// Replaces a node's metadata with what `change` makes of a copy, if it returns true.
template <class Change>
bool change_meta(const Dir& dir, const Path& path, Change change) {
  bool changed = false;
  Access::run(dir, "change the metadata of", path, [&](Transaction& txn, DirNode& from) {
    Node& node = txn.node(from, path.string());
    if (node.kind == Kind::directory) txn.load(node);
    Meta meta = node.meta ? *node.meta : Meta();
    changed = change(meta);
    if (!changed) return;
    node.meta = meta.empty() ? nullptr : std::make_shared<const Meta>(std::move(meta));
    node.changed();
  });
  return changed;
}

}  // namespace

const std::shared_ptr<detail::Tree>& Access::tree(const Dir& dir) { return dir.tree_; }

DirNode& Access::node(const Dir& dir) {
  if (!dir.node_) throw Error(make_error_code(std::errc::bad_file_descriptor), "use", "", "the handle was moved from");
  return *dir.node_;
}

std::string Access::shown(const Dir& dir, const Path& path) { return dir.shown(path); }

Dir::Dir(const Pinned& content) : tree_(std::make_shared<detail::Tree>()) {
  detail::ValueLock::set_up();
  node_ = tree_->root = std::static_pointer_cast<DirNode>(detail::doing("make a store of", content.name, [&] {
    return content.is_directory() ? detail::make_nodes(content, "", 0)
                                  : detail::make_nodes(detail::as_directory(content), "", 0);
  }));
}

Dir::Dir(std::shared_ptr<detail::Tree> tree, std::shared_ptr<DirNode> node)
    : tree_(std::move(tree)), node_(std::move(node)) {}

Path Dir::path() const {
  const DirNode& node = Access::node(*this);
  const std::lock_guard lock(tree_->mutex);
  return path_of(node);
}

std::string Dir::shown(const Path& path) const { return (this->path() / path).string(); }

Dir Dir::dir(const Path& path) const { return find_dir(path, true); }
Dir Dir::open_dir(const Path& path) const { return find_dir(path, false); }

Dir Dir::find_dir(const Path& path, bool create) const {
  std::shared_ptr<Node> found;
  Access::run(*this, "open the directory", path,
              [&](Transaction& txn, DirNode& from) { found = txn.share(txn.dir(from, path.string(), create)); });
  return {tree_, std::static_pointer_cast<DirNode>(found)};
}

Meta Dir::meta(const Path& path) const {
  Pinned holder;
  Access::run(*this, "read the metadata of", path, [&](Transaction& txn, DirNode& from) {
    Node& node = txn.node(from, path.string());
    if (node.kind == Kind::directory) txn.load(node);
    holder.shared_meta = node.meta;
  });
  return holder.meta();
}

void Dir::set_meta(const Path& path, std::string_view key, const Meta& value) const {
  change_meta(*this, path, [&](Meta& meta) {
    if (meta.contains(key) && meta[key] == value) return false;
    meta.set(key, value);
    detail::check_new_meta(meta);
    return true;
  });
}

bool Dir::remove_meta(const Path& path, std::string_view key) const {
  return change_meta(*this, path, [&](Meta& meta) { return meta.erase(key); });
}

Pinned Dir::pin(const Path& path, std::size_t levels) const {
  Pinned pinned;
  Access::run(*this, "read", path,
              [&](Transaction& txn, DirNode& from) { pinned = txn.pin(txn.node(from, path.string()), levels); });
  return pinned;
}

}  // namespace datafs
