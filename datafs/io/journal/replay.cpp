#include "datafs/io/journal/replay.hpp"

#include <atomic>

#include "datafs/base/text.hpp"
#include "datafs/io/json/saved_gaps.hpp"
#include "datafs/io/npy/npy.hpp"
#include "datafs/store/detail/name.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/store/limits.hpp"

namespace datafs::detail {
namespace {

// Apart from every generation that a store gives.
std::uint64_t new_stamp() {
  static std::atomic<std::uint64_t> next = std::uint64_t{1} << 62;
  return next++;
}

// A value of the snapshot, and the rows that the journal has added.
class Extended final : public Source {
 public:
  Extended(Pinned base, Array tail) : base_(std::move(base)), tail_(std::move(tail)) {}

  Outline outline() const override {
    Outline whole{tail_.dtype(), tail_.shape()};
    whole.shape.front() += base_.outline().rows();
    return whole;
  }
  std::vector<RowRange> missing_rows() const override { return missing_row_marks().ranges(); }
  RowMarks missing_row_marks() const override {
    RowMarker all(gaps_of(base_));
    if (!tail_.has_missing_rows()) return all.pin();
    const std::size_t shift = base_.outline().rows();
    all.reserve(shift + tail_.rows());
    all.mark(tail_.gaps(), shift);
    return all.pin();
  }
  Array elements() const override {
    Builder whole(base_.elements());
    if (whole.dtype() != tail_.dtype() || whole.cell() != tail_.cell())
      fail(Errc::damaged, "its journal adds rows of another type");
    whole.append(tail_);
    return whole.pin();
  }

 private:
  Pinned base_;
  Array tail_;
};

Array decode_rows(Kind kind, const SavedGaps& gaps, const Bytes& bytes) {
  if (kind == Kind::file) return Array::from_bytes(DType::uint8, {bytes.size()}, Bytes::copy(bytes.view()));
  // A copy, so that one small value does not keep its whole record in memory.
  return apply_missing(decode_npy(Bytes::copy(bytes.view())), gaps);
}

}  // namespace

void Replay::add_snapshot(const Pinned& node) {
  Node& added = nodes_[nodes_.size()];
  added.base = {.kind = node.kind,
                .rewritten = new_stamp(),
                .modified = node.modified,
                .shared_meta = node.shared_meta,
                .source = node.source,
                .array = node.array};
  for (const Pinned& child : node.children) {
    added.children.emplace_back(nodes_.size(), child.name);
    add_snapshot(child);
  }
}

void Replay::apply_rows(Node& node, std::size_t kept, const Array& rows) {
  if (kept == 0) {
    node.base.source = nullptr;
    node.base.rewritten = new_stamp();
    node.tail.emplace(rows);
    return;
  }
  Outline before;
  if (node.base.source) before = node.base.outline();
  const std::size_t base_rows = node.base.source ? before.rows() : 0;
  if (!node.tail) node.tail.emplace(before.dtype, before.cell());
  if (kept != base_rows + node.tail->rows() || rows.dtype() != node.tail->dtype() || rows.cell() != node.tail->cell() ||
      rows.is_scalar()) {
    fail(Errc::damaged, "rows are added to a value that they do not fit");
  }
  node.tail->append(rows);
}

void Replay::apply(const Bytes& record, Time time) {
  const std::string_view index = record.view().substr(0, record.view().find('\n') + 1);
  JsonWithGaps changes(index, 2);  // the list, a change
  std::size_t offset = index.size();
  for (const Meta& change : changes.top().list()) {
    const auto type = change["type"].as<std::string>();
    const Kind kind = type == "directory" ? Kind::directory : type == "file" ? Kind::file : Kind::value;
    const auto [entry, is_new] = nodes_.try_emplace(change["node"].as<std::uint64_t>(), Node{{.kind = kind}});
    Node& node = entry->second;
    if (to_string(node.base.kind) != type) fail(Errc::damaged, "a {} becomes a {}", to_string(node.base.kind), type);
    node.base.modified = time;
    if (change.contains("meta")) {
      check_meta(change["meta"]);
      node.base.set_meta(change["meta"]);
    }
    if (kind == Kind::directory) {
      const auto kept = change["keep"].as<std::size_t>();
      if (kept > node.children.size()) fail(Errc::damaged, "a directory keeps more children than it has");
      node.children.resize(kept);
      for (const Meta& child : change["children"].list()) {
        if (child.list().size() != 2) fail(Errc::damaged, "a child is not a number and a name");
        check_name(
            node.children.emplace_back(child.list()[0].as<std::uint64_t>(), child.list()[1].as<std::string>()).second);
      }
    } else if (change.contains("bytes") || is_new) {
      const auto size = change["bytes"].as<std::size_t>();
      if (size > record.size() - offset) fail(Errc::damaged, "a value is longer than its record");
      const Bytes bytes = record.slice(std::exchange(offset, offset + size), size);
      apply_rows(node, change["keep"].as<std::size_t>(), decode_rows(kind, changes.take_gaps(change), bytes));
    }
  }
}

Pinned Replay::build(std::uint64_t number, std::size_t depth, std::unordered_set<std::uint64_t>& reached) const {
  const auto found = nodes_.find(number);
  if (found == nodes_.end() || !reached.insert(number).second || depth > limits::depth)
    fail(Errc::damaged, "its nodes do not make a tree");
  const Node& node = found->second;
  Pinned built = node.base;
  if (node.tail && node.base.source) {
    built.source = std::make_shared<Extended>(node.base, node.tail->pin());
  } else if (node.tail) {
    built.array = node.tail->pin();
  }
  built.children.reserve(node.children.size());
  for (const auto& [child, name] : node.children)
    built.children.emplace_back(build(child, depth + 1, reached)).name = name;
  return built;
}

Pinned Replay::tree() {
  std::unordered_set<std::uint64_t> reached;
  Pinned top = build(0, 0, reached);
  std::erase_if(nodes_, [&](const auto& entry) { return !reached.contains(entry.first); });
  return top;
}

}  // namespace datafs::detail
