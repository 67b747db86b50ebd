#include "datafs/io/journal/saved_tree.hpp"

#include <algorithm>
#include <unordered_set>

#include "datafs/store/detail/name.hpp"
#include "datafs/store/detail/saved_dir.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/store/limits.hpp"

namespace datafs::detail {
namespace {

// Apart from every generation that a store gives.
std::uint64_t new_stamp() {
  static std::atomic<std::uint64_t> next = std::uint64_t{1} << 62;
  return next++;
}

SavedTree::Sizes sizes_of(const SavedNode& node) {
  constexpr std::uint64_t of_node = 16, of_child = 12, of_meta = 64;
  if (!node.is_changed) return {};
  SavedTree::Sizes sizes{0, of_node + of_child * (node.children.size() - node.snapshot_children)};
  if (node.has_new_meta) sizes.restated += of_meta;
  for (const SavedPart& part : node.rows ? std::span(node.rows->parts) : std::span<const SavedPart>()) {
    sizes.in_journal += part.size_in_journal();
    sizes.restated += part.restated_size();
  }
  return sizes;
}

}  // namespace

// A node that may be changed in place, for as long as this lives. It keeps the tree's sizes right.
class SavedTree::Edit {
 public:
  /// With a `kind`, it makes the node if there is none.
  Edit(SavedTree& tree, std::uint64_t number, std::optional<Kind> kind) : tree_(tree) {
    constexpr std::uint64_t most_nodes = std::uint64_t{1} << 56;
    if (number >= most_nodes) fail(Errc::damaged, "its journal has a node whose number cannot be");
    if (!kind) tree.node(number);
    std::shared_ptr<SavedNode>& held = tree.nodes_[number];
    if (!held) held = std::make_shared<SavedNode>(SavedNode{.kind = *kind, .owner = tree.owner_});
    if (kind && held->kind != kind) fail(Errc::damaged, "a {} becomes a {}", to_string(held->kind), to_string(*kind));
    if (held->owner != tree.owner_) held = std::make_shared<SavedNode>(*held);
    node_ = held.get();
    before_ = sizes_of(*node_);
    node_->owner = tree.owner_;
    node_->modified = tree.time_;
    node_->is_changed = true;
    tree.next_number_ = std::max(tree.next_number_, number + 1);
  }
  Edit(const Edit&) = delete;
  Edit& operator=(const Edit&) = delete;
  ~Edit() {
    const Sizes after = sizes_of(*node_);
    tree_.sizes_.in_journal += after.in_journal - before_.in_journal;
    tree_.sizes_.restated += after.restated - before_.restated;
  }
  SavedNode* operator->() const { return node_; }

 private:
  SavedTree& tree_;
  SavedNode* node_;
  Sizes before_;
};

SavedTree::SavedTree(const Pinned& snapshot) {
  add_snapshot(snapshot);
  share();
}

SavedTree::SavedTree(const SavedTree& other)
    : nodes_(other.nodes_),
      next_number_(other.next_number_),
      sizes_(other.sizes_),
      time_(other.time_),
      may_have_orphans_(other.may_have_orphans_) {
  share();
  other.share();
}

void SavedTree::share() const { owner_ = new_stamp(); }

void SavedTree::add_snapshot(const Pinned& node) {
  const auto added = std::make_shared<SavedNode>(SavedNode{.kind = node.kind,
                                                           .meta = node.shared_meta,
                                                           .modified = node.modified,
                                                           .stamp = new_stamp(),
                                                           .snapshot_children = node.children.size()});
  nodes_[next_number_++] = added;
  added->base = node.source;
  added->children.reserve(node.children.size());
  for (const Pinned& child : node.children) {
    added->children.emplace_back(next_number_, child.name);
    add_snapshot(child);
  }
}

void SavedTree::hide_last_child() {
  SavedNode& top = *nodes_.at(0);
  top.children.pop_back();
  --top.snapshot_children;
}

const SavedNode& SavedTree::node(std::uint64_t number) const {
  const auto found = nodes_.find(number);
  if (found == nodes_.end()) fail(Errc::damaged, "its journal speaks of a node that is not there");
  return *found->second;
}

std::optional<std::uint64_t> SavedTree::child(std::uint64_t number, std::string_view name) const {
  const NumberedChildren& children = node(number).children;
  const auto found = std::ranges::find(children, name, &NumberedChildren::value_type::second);
  return found != children.end() ? std::optional(found->first) : std::nullopt;
}

void SavedTree::find_logs(std::uint64_t number, const Path& path, std::vector<Log>& found) const {
  if (is_log(node(number).meta)) found.push_back({path, number});
  for (const auto& [child, name] : node(number).children) {
    if (node(child).kind == Kind::directory) find_logs(child, path / name, found);
  }
}

const std::vector<SavedTree::Log>& SavedTree::logs() const {
  if (logs_) return *logs_;
  std::vector<Log> found;
  find_logs(0, {}, found);
  return logs_.emplace(std::move(found));
}

void SavedTree::children(std::uint64_t number, std::size_t kept, const NumberedChildren& children) {
  const Edit dir(*this, number, Kind::directory);
  if (kept > dir->children.size()) fail(Errc::damaged, "a directory keeps more children than it has");
  may_have_orphans_ = may_have_orphans_ || kept < dir->children.size();
  logs_.reset();
  dir->children.resize(kept);
  dir->snapshot_children = std::min(dir->snapshot_children, kept);
  for (const auto& child : children) check_name(dir->children.emplace_back(child).second);
}

void SavedTree::value(std::uint64_t number, Kind kind, const ValueChange& change) {
  const Edit value(*this, number, kind);
  if (kind == Kind::file && (change.outline.dtype != DType::uint8 || change.outline.shape.size() != 1))
    fail(Errc::damaged, "a plain file is not one of bytes");
  if (!change.is_append || value->stamp == 0) value->stamp = new_stamp();
  if (!value->rows) value->rows.emplace();
  value->rows->apply(change);
}

void SavedTree::rows(std::uint64_t number, std::size_t count, std::string_view bytes) {
  const Edit value(*this, number, std::nullopt);
  if (!value->rows) fail(Errc::damaged, "rows are added to a value that has no pieces");
  value->rows->add(count, bytes);
}

void SavedTree::meta(std::uint64_t number, const Meta& meta) {
  check_meta(meta);
  const Edit node(*this, number, std::nullopt);
  const bool was_log = is_log(node->meta);
  node->meta = meta.items().empty() ? nullptr : std::make_shared<const Meta>(meta);
  if (is_log(node->meta) != was_log) logs_.reset();
  node->has_new_meta = true;
}

struct SavedTree::Walk {
  std::unordered_set<std::uint64_t> reached;
  std::vector<std::uint64_t> in_order;
};

void SavedTree::walk(std::uint64_t number, std::size_t depth, Walk& state) const {
  if (!state.reached.insert(number).second || depth > limits::depth)
    fail(Errc::damaged, "its nodes do not make a tree");
  state.in_order.push_back(number);
  for (const auto& child : node(number).children) walk(child.first, depth + 1, state);
}

std::vector<std::uint64_t> SavedTree::reachable() const {
  Walk state;
  state.reached.reserve(nodes_.size());
  walk(0, 0, state);
  return std::move(state.in_order);
}

void SavedTree::prune() {
  if (!may_have_orphans_) return;
  decltype(nodes_) kept;
  Sizes sizes;
  for (const std::uint64_t number : reachable()) {
    const Sizes own = sizes_of(*kept.emplace(number, nodes_.at(number)).first->second);
    sizes = {sizes.in_journal + own.in_journal, sizes.restated + own.restated};
  }
  nodes_ = std::move(kept);
  sizes_ = sizes;
  may_have_orphans_ = false;
}

std::shared_ptr<const SavedValue> SavedTree::source(std::uint64_t number,
                                                    const std::shared_ptr<const PieceFiles>& files,
                                                    std::uint64_t least_size, std::string path) const {
  const std::shared_ptr<const SavedNode> value = nodes_.at(number);
  std::shared_ptr<const SavedRows> rows;
  if (value->rows) {
    rows = {value, &*value->rows};
    if (value->owner == owner_) nodes_.at(number)->owner = 0;
  } else if (const auto stored = stored_numbers(*value->base, least_size)) {
    rows = std::make_shared<const SavedRows>(rows_in_snapshot(*value->base, *stored));
  }
  return rows ? std::make_shared<const SavedValue>(rows, value->base, files, std::move(path)) : nullptr;
}

std::shared_ptr<const Source> SavedTree::any_source(std::uint64_t number,
                                                    const std::shared_ptr<const PieceFiles>& files,
                                                    std::uint64_t least_size, std::string path) const {
  const std::shared_ptr<const Source> own = source(number, files, least_size, std::move(path));
  return own ? own : node(number).base;
}

// Adds the pairs of values that may still differ in their elements.
bool SavedTree::has_same_nodes(std::uint64_t number, const SavedTree& other, std::uint64_t others,
                               NumberPairs& values) const {
  const SavedNode &a = node(number), &b = other.node(others);
  const bool has_same_meta = a.meta == b.meta || (a.meta && b.meta && *a.meta == *b.meta);
  if (a.kind != b.kind || !has_same_meta || (a.rows && b.rows && a.rows->outline != b.rows->outline)) return false;
  if (a.kind != Kind::directory && &a != &b) values.emplace_back(number, others);
  return std::ranges::equal(a.children, b.children, [&](const auto& ours, const auto& theirs) {
    return ours.second == theirs.second && has_same_nodes(ours.first, other, theirs.first, values);
  });
}

bool SavedTree::equals(const SavedTree& other, const std::shared_ptr<const PieceFiles>& files) const {
  NumberPairs values;
  if (!has_same_nodes(0, other, 0, values)) return false;
  std::ranges::sort(values, {}, [&](const auto& pair) { return sizes_of(node(pair.first)).in_journal; });
  return std::ranges::all_of(values, [&](const auto& pair) {
    const auto ours = any_source(pair.first, files), theirs = other.any_source(pair.second, files);
    return ours->outline() == theirs->outline() && ours->elements() == theirs->elements();
  });
}

Pinned SavedTree::build(std::uint64_t number, const std::string& path, const std::shared_ptr<const PieceFiles>& files,
                        std::uint64_t least_size) const {
  const SavedNode& saved = node(number);
  Pinned built{.kind = saved.kind, .rewritten = saved.stamp, .modified = saved.modified, .shared_meta = saved.meta};
  if (!built.is_directory()) built.source = any_source(number, files, least_size, path);
  built.children.reserve(saved.children.size());
  for (const auto& [child, name] : saved.children)
    built.children.emplace_back(build(child, fmt::format("{}/{}", path, name), files, least_size)).name = name;
  return built;
}

Pinned SavedTree::pinned(const std::shared_ptr<const PieceFiles>& files, bool reads_all_rows) const {
  reachable();  // which makes sure that they are a tree
  return build(0, "", files, reads_all_rows ? large_value_size : UINT64_MAX);
}

void SavedTree::restate(Changes& out) const {
  for (const std::uint64_t number : reachable()) {
    const SavedNode& saved = node(number);
    if (!saved.is_changed) continue;
    if (saved.kind == Kind::directory) {
      const auto added = std::span(saved.children).subspan(saved.snapshot_children);
      out.children(number, saved.snapshot_children, {added.begin(), added.end()});
    } else if (saved.rows) {
      ValueChange change{saved.rows->outline, saved.rows->last_marks};
      for (std::size_t part = 0; part < Builder::parts; ++part)
        change.parts.at(part) = saved.rows->parts.at(part).restated();
      out.value(number, saved.kind, change);
    }
    if (saved.has_new_meta) out.meta(number, saved.meta ? *saved.meta : Meta(Meta::Object()));
  }
}

}  // namespace datafs::detail
