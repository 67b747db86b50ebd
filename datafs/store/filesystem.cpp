// `Dir`: the operations of std::filesystem.
#include <algorithm>

#include "datafs/store/detail/transaction.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/store/dir.hpp"

namespace datafs {

using namespace detail;

namespace {

std::size_t height_of(Node& node) {
  std::size_t height = 0;
  if (const DirNode* dir = as_dir(&node)) {
    for (Node* child = dir->first(); child != nullptr; child = child->next)
      height = std::max(height, height_of(*child) + 1);
  }
  return height;
}

// Nothing being there is no error, but a path through a value is.
Node* to_remove(Transaction& txn, DirNode& from, const Path& path) {
  Node* node = txn.find(from, path.string());
  for (Path above = path; node == nullptr && !above.filename().empty();) {
    above = above.parent_path();
    if (as_value(txn.find(from, above.string())) != nullptr)
      fail(std::errc::not_a_directory, "'{}' is not a directory", above);
  }
  return node;
}

}  // namespace

Status Dir::status(const Path& path) const {
  Pinned pinned{.kind = Kind::none};
  Access::run(*this, "look up", path, [&](Transaction& txn, DirNode& from) {
    if (Node* node = txn.find(from, path.string(), Transaction::Finding::to_read)) pinned = txn.pin(*node, 0, false);
  });
  Outline outline;
  if (pinned.kind == Kind::value || pinned.kind == Kind::file) {
    outline = doing(
        "look up", [&] { return shown(path); }, [&] { return pinned.outline(); });
  }
  return {pinned.kind, outline.dtype, std::move(outline.shape), pinned.id, pinned.generation, pinned.modified};
}

bool Dir::exists(const Path& path) const { return kind_at(*this, path) != Kind::none; }
bool Dir::is_directory(const Path& path) const { return kind_at(*this, path) == Kind::directory; }

bool Dir::is_regular_file(const Path& path) const {
  const Kind kind = kind_at(*this, path);
  return kind == Kind::value || kind == Kind::file;
}

bool Dir::is_empty(const Path& path) const {
  std::optional<bool> empty;
  Access::run(*this, "look up", path, [&](Transaction& txn, DirNode& from) {
    if (txn.node(from, path.string()).kind == Kind::directory) empty = txn.dir(from, path.string()).size() == 0;
  });
  return empty ? *empty : count_of(status(path).shape) == 0;
}

bool Dir::create_directory(const Path& path) const {
  bool made = false;
  Access::run(*this, "make the directory", path, [&](Transaction& txn, DirNode& from) {
    const auto place = txn.locate(from, path.string());
    if (as_value(place.node) != nullptr)
      fail(std::errc::file_exists, "a {} has that name", to_string(place.node->kind));
    made = place.node == nullptr;
    if (made) txn.add(place, {});
  });
  return made;
}

bool Dir::create_directories(const Path& path) const {
  bool made = false;
  Access::run(*this, "make the directory", path, [&](Transaction& txn, DirNode& from) {
    txn.dir(from, path.string(), true);
    made = txn.added_any();
  });
  return made;
}

void Dir::rename(const Path& from, const Path& to) const {
  Access::run(*this, "rename", from, [&](Transaction& txn, DirNode& start) {
    const auto source = txn.locate(start, from.string());
    const auto target = txn.locate(start, to.string());
    if (source.name.empty() || target.name.empty())
      fail(std::errc::device_or_resource_busy, "the root, '.' and '..' stay where they are");
    Node& node = txn.node(start, from.string());
    if (target.node == &node) return;
    if (is_within(target.parent, node)) fail(std::errc::invalid_argument, "'{}' is inside it", to);
    if (target.node != nullptr) {
      if (is_within(&node, *target.node)) fail(std::errc::directory_not_empty, "'{}' is not empty", to);
      if (node.kind == Kind::directory) {
        if (txn.dir(start, to.string()).size() != 0) fail(std::errc::directory_not_empty, "'{}' is not empty", to);
      } else if (target.node->kind == Kind::directory) {
        fail(std::errc::is_a_directory, "'{}' is a directory", to);
      }
    }
    target.parent->check_room(target.name, node.kind, &node);
    if (const std::size_t depth = depth_of(*target.parent) + 1; depth > depth_of(node))
      check_depth(depth + height_of(node));

    std::string name(target.name);
    Node* before = target.parent == source.parent ? node.next : nullptr;
    std::shared_ptr<Node> moved = txn.detach(node);
    if (target.node != nullptr) {
      before = target.node->next;
      txn.remove(*target.node);
    }
    node.name = std::move(name);
    ++node.generation;
    target.parent->attach(std::move(moved), before);
  });
}

bool Dir::remove(const Path& path) const {
  bool removed = false;
  Access::run(*this, "remove", path, [&](Transaction& txn, DirNode& from) {
    Node* node = to_remove(txn, from, path);
    if (node == nullptr) return;
    if (node->parent == nullptr) fail(std::errc::device_or_resource_busy, "it is the root");
    if (node->kind == Kind::directory && txn.dir(from, path.string()).size() != 0) {
      fail(std::errc::directory_not_empty, "it is not empty");
    }
    removed = txn.remove(*node) != 0;
  });
  return removed;
}

std::uintmax_t Dir::remove_all(const Path& path) const {
  std::uintmax_t count = 0;
  Access::run(*this, "remove", path, [&](Transaction& txn, DirNode& from) {
    Node* node = to_remove(txn, from, path);
    if (node == nullptr) return;
    txn.load_below(*node, Pinned::all_levels);
    if (node->parent != nullptr) {
      count = txn.remove(*node);
    } else {
      while (Node* child = as_dir(node)->first()) count += txn.remove(*child);
    }
  });
  return count;
}

Time Dir::last_write_time(const Path& path) const {
  Time time;
  Access::run(*this, "look up", path, [&](Transaction& txn, DirNode& from) {
    time = txn.pin(txn.node(from, path.string()), 0, false).modified;
  });
  return time;
}

void Dir::last_write_time(const Path& path, Time time) const {
  Access::run(*this, "set the time of", path, [&](Transaction& txn, DirNode& from) {
    Node& node = txn.node(from, path.string());
    txn.pin(node, 0, false);  // so that the rows so far count as seen
    node.modified = time;
  });
}

std::vector<DirEntry> Dir::list(const Path& path) const {
  std::vector<DirEntry> entries;
  Access::run(*this, "list", path, [&](Transaction& txn, DirNode& from) {
    const DirNode& dir = txn.dir(from, path.string());
    entries.reserve(dir.size());
    for (const Node* child = dir.first(); child != nullptr; child = child->next)
      entries.push_back({{}, child->name, child->kind, child->id});
  });
  for (DirEntry& entry : entries) entry.path = path / entry.name;
  return entries;
}

void Dir::reorder(const Path& path, const std::vector<std::string>& first) const {
  Access::run(*this, "reorder", path, [&](Transaction& txn, DirNode& from) {
    DirNode& dir = txn.dir(from, path.string());
    std::unordered_set<std::string_view> seen;
    for (const std::string& name : first) {
      if (dir.find(name) == nullptr) fail(std::errc::no_such_file_or_directory, "it has no '{}'", name);
      if (!seen.insert(name).second) fail(std::errc::invalid_argument, "'{}' is named twice", name);
    }
    for (auto name = first.rbegin(); name != first.rend(); ++name) {
      std::shared_ptr<Node> child = dir.detach(*dir.find(*name));
      dir.attach(std::move(child), dir.first());
    }
  });
}

Kind detail::kind_at(const Dir& dir, const Path& path) {
  Kind kind = Kind::none;
  Access::run(dir, "look up", path, [&](Transaction& txn, DirNode& from) {
    if (const Node* node = txn.find(from, path.string(), Transaction::Finding::to_read)) kind = node->kind;
  });
  return kind;
}

}  // namespace datafs
