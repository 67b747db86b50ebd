#include "datafs/store/detail/node.hpp"

#include <algorithm>

#include "datafs/base/text.hpp"
#include "datafs/store/detail/backing.hpp"
#include "datafs/store/detail/name.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/store/limits.hpp"

namespace datafs::detail {

namespace {

// The nodes that `watch` is not watching yet start awake. Their parent's change makes them known.
void hand_over(Node& node, Watch* watch) {
  if (node.watch == watch) return;
  std::unique_lock<ValueLock> lock;
  if (ValueNode* value = as_value(&node)) {
    lock = std::unique_lock(value->body.lock);
    value->body.close_room();
  }
  node.is_asleep = false;
  node.watch = watch;
  for (Node* child = as_dir(&node) != nullptr ? as_dir(&node)->first() : nullptr; child != nullptr; child = child->next)
    hand_over(*child, watch);
}

void note_rearranged(const Node& node) {
  if (Watch* watch = node.watch) watch->is_rearranged = true;
}

}  // namespace

Node::Node(Kind kind, std::string name) : kind(kind), name(std::move(name)) {
  static std::atomic<std::uint64_t> next_id = 1;
  id = next_id.fetch_add(1, std::memory_order_relaxed);
}

void Node::ring_alarm() const noexcept {
  for (const Node* node = this; node->parent != nullptr; node = node->parent) {
    Alarm* alarm = node->parent->alarm;
    if (alarm != nullptr && std::ranges::count(alarm->names, node->name) != 0) ++alarm->rings;
  }
}

Time Node::observe(std::size_t rows, Time now) {
  const auto low_bits = static_cast<std::uint32_t>(rows);
  if (modified == Time() || seen_rows != low_bits) modified = now;
  seen_rows = low_bits;
  return modified;
}

void ValueNode::truncate(std::size_t rows) {
  if (rows >= body.rows()) return;
  was_appended = is_series();
  body.truncate(rows);
  rewrite();
  appended();
}

void ValueNode::tell_watch_of_rows() noexcept {
  wake();
  is_lent = false;
  if (!watch.load()->is_open) return;
  // So the backlog is never far behind, however many values there are, and is seldom touched.
  Backlog& backlog = watch.load()->backlog;
  const std::size_t size = body.size_of_parts();
  const std::size_t step = std::clamp(size / 2, Backlog::least_step, backlog.step());
  if (size >= counted_bytes + step / 2) {
    // On the heap a value has room for up to twice its rows, and leaves its earlier blocks behind.
    const std::size_t weight = Backing::is_on_heap(body.part(0)) ? 3 : 1;
    backlog.add(weight * (size - std::exchange(counted_bytes, size)));
    for (std::size_t part = 0; part < Builder::parts; ++part) Backing::fault_ahead(body.part(part));
  }
  body.limit_room(step);
}

void DirNode::check_room(std::string_view child, Kind child_kind, const Node* except) const {
  check_name(child);
  // The value `x` is saved as `x.npy`, and numpy finds it under both names.
  const Node* other = nullptr;
  if (child_kind == Kind::value && had_npy_name_) other = find(std::string(child) + std::string(npy_suffix));
  if ((other == nullptr || other == except) && child.ends_with(npy_suffix)) {
    other = find(child.substr(0, child.size() - npy_suffix.size()));
    if (other != nullptr && other->kind != Kind::value) other = nullptr;
  }
  if (other != nullptr && other != except) {
    fail(Errc::bad_name, "'{}' would clash with its sibling '{}' in a snapshot", child, other->name);
  }
}

Node& DirNode::attach(std::shared_ptr<Node> child, Node* before) {
  Node& node = **children_.insert(std::move(child)).first;
  had_npy_name_ = had_npy_name_ || node.name.ends_with(npy_suffix);
  node.parent = this;
  node.next = before;
  node.previous = std::exchange(before != nullptr ? before->previous : last_, &node);
  (node.previous != nullptr ? node.previous->next : first_) = &node;
  if (before != nullptr) note_rearranged(*this);
  hand_over(node, watch);
  node.ring_alarm();
  changed();
  return node;
}

std::shared_ptr<Node> DirNode::detach(Node& child) {
  (child.previous != nullptr ? child.previous->next : first_) = child.next;
  (child.next != nullptr ? child.next->previous : last_) = child.previous;
  child.parent = nullptr;
  child.is_asleep = false;
  note_rearranged(*this);
  note_rearranged(child);
  changed();
  return std::move(children_.extract(children_.find(child.name)).value());
}

void DirNode::take_children(DirNode& other) {
  for (const std::shared_ptr<Node>& own : children_) {
    Node* namesake = other.find(own->name);
    Node* before = namesake != nullptr ? namesake->next : nullptr;
    if (namesake != nullptr) other.detach(*namesake);
    other.attach(own, before);
  }
  children_.swap(other.children_);
  had_npy_name_ = other.had_npy_name_;
  std::swap(first_, other.first_);
  std::swap(last_, other.last_);
  for (Node* child = first_; child != nullptr; child = child->next) child->parent = this;
}

const Guard& Tree::guard_on(const ValueNode& value) const { return *std::ranges::find(guards, &value, &Guard::value); }

std::shared_ptr<Unsaved> Tree::take_unsaved(const ValueNode& value) {
  if (unsaved.empty()) return nullptr;
  auto entry = unsaved.extract(&value);
  return entry ? std::move(entry.mapped()) : nullptr;
}

Path path_of(const Node& node) {
  if (node.removed) return node.name;
  return node.parent != nullptr ? path_of(*node.parent) / node.name : "/";
}

std::size_t depth_of(const Node& node) { return node.parent != nullptr ? depth_of(*node.parent) + 1 : 0; }

bool is_within(const Node* node, const Node& ancestor) {
  while (node != nullptr && node != &ancestor) node = node->parent;
  return node != nullptr;
}

void check_depth(std::size_t depth) {
  if (depth > limits::depth) fail(Errc::too_large, "a path may have at most {} names", limits::depth);
}

std::shared_ptr<Node> make_nodes(const Pinned& pinned, std::string name, std::size_t depth) {
  check_depth(depth);
  std::shared_ptr<Node> node;
  if (pinned.is_directory()) {
    auto dir = std::make_shared<DirNode>(std::move(name));
    dir->reserve(pinned.children.size());
    for (const Pinned& child : pinned.children) {
      dir->check_room(child.name, child.kind);
      if (dir->find(child.name) != nullptr) fail(std::errc::file_exists, "the name '{}' occurs twice", child.name);
      dir->attach(make_nodes(child, child.name, depth + 1));
    }
    node = std::move(dir);
  } else {
    const Array& array = pinned.array;
    if (pinned.kind == Kind::none) fail(std::errc::invalid_argument, "'{}' is of no kind", name);
    if (pinned.kind == Kind::file && !pinned.source && (array.dtype() != DType::uint8 || array.shape().size() != 1)) {
      fail(Errc::wrong_type, "the plain file '{}' must be one row of uint8 for each byte", name);
    }
    auto value = std::make_shared<ValueNode>(pinned.kind, std::move(name));
    Builder body(array);
    value->swap_body(body);
    value->was_appended = pinned.is_series;
    value->seen_rows = static_cast<std::uint32_t>(array.rows());
    if (pinned.id == 0) value->rewritten = pinned.rewritten;
    node = std::move(value);
  }
  if (pinned.id == 0) {  // from a file or a caller; what comes from a store was checked, and is a new copy
    if (pinned.shared_meta) check_meta(*pinned.shared_meta);
    node->modified = pinned.modified;
  }
  node->meta = pinned.shared_meta;
  node->source = pinned.source;
  return node;
}

ValueLocks::ValueLocks(std::span<ValueNode* const> sorted) noexcept : values_(sorted) {
  std::array<std::uint16_t, 64> owners;
  std::size_t count = 0;
  for (ValueNode* value : values_) {
    const std::uint16_t owner = value->body.lock.begin_lock();
    if (owner == 0 || std::count(owners.begin(), owners.begin() + count, owner) != 0) continue;
    if (count == owners.size()) ValueLock::wait_for({owners.data(), std::exchange(count, 0)});
    owners[count++] = owner;
  }
  if (count != 0) ValueLock::wait_for({owners.data(), count});
}

void ValueLocks::sort(std::vector<ValueNode*>& values) {
  if (!std::ranges::is_sorted(values)) std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

}  // namespace datafs::detail
