#include "datafs/io/journal/replay.hpp"

#include <algorithm>
#include <atomic>

#include "datafs/base/text.hpp"
#include "datafs/io/journal/large_value.hpp"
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

// A piece that has only grown is where it was. One that is replaced never is.
bool only_grows(const LargePieces& before, const LargePieces& now) {
  const auto has_grown = [](const LargePiece& a, const LargePiece& b) {
    return a.position == b.position && a.is_in_snapshot == b.is_in_snapshot && a.size <= b.size;
  };
  return before.size() <= now.size() && std::equal(before.begin(), before.end(), now.begin(), has_grown);
}

}  // namespace

Replay::Replay(const Pinned& snapshot, Reading reading) : reading_(std::move(reading)) { add_snapshot(snapshot); }

void Replay::add_snapshot(const Pinned& node) {
  Node& added = nodes_[next_number_++];
  added.base = {.kind = node.kind,
                .rewritten = new_stamp(),
                .modified = node.modified,
                .shared_meta = node.shared_meta,
                .source = node.source,
                .array = node.array};
  added.snapshot_children = node.children.size();
  if (const auto stored = reading_.files.snapshot ? stored_numbers(node, large_value_size) : std::nullopt)
    added.large = std::make_shared<LargeLayout>(LargeLayout::of_stored(node.outline(), *stored));
  for (const Pinned& child : node.children) {
    added.children.emplace_back(next_number_, child.name);
    add_snapshot(child);
  }
}

void Replay::apply_rows(Node& node, std::size_t kept, const Array& rows) {
  if (kept != 0 && node.large && node.large->is_stated)
    fail(Errc::damaged, "rows are added to a value that is in pieces");
  node.large = nullptr;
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

void Replay::apply_pieces(Node& node, const Meta& change, const std::function<Bytes(std::size_t)>& take) {
  const std::optional<DType> dtype = parse_dtype(change["dtype"].as<std::string>());
  const Meta::List& lists = change["pieces"].list();
  if (!dtype || lists.size() != Builder::parts || node.base.kind != Kind::value)
    fail(Errc::damaged, "a value's pieces are not listed as they should be");
  const LargeLayout before = node.large ? *node.large : LargeLayout();
  LargeLayout layout{{*dtype}, before.parts, change["marks"].as<std::uint64_t>(), before.stored};
  for (const Meta& extent : change["shape"].list()) layout.outline.shape.push_back(extent.as<std::size_t>());
  bool is_appended =
      node.large && layout.outline.dtype == before.outline.dtype && layout.outline.cell() == before.outline.cell();
  for (std::size_t part = 0; part < Builder::parts; ++part) {
    LargePieces& pieces = layout.parts.at(part);
    const Meta::List& counts = lists[part].list();
    if (counts.size() != 2 || counts[0].as<std::size_t>() > pieces.size())
      fail(Errc::damaged, "a value keeps more pieces than it has");
    pieces.resize(counts[0].as<std::size_t>());
    const Bytes added = Bytes::copy(take(counts[1].as<std::uint32_t>() * sizeof(LargePiece)).view());
    for (const LargePiece& piece : added.as<LargePiece>()) {
      if (piece.size > piece_limit) fail(Errc::damaged, "a value has too long a piece");
      pieces.push_back(piece);
    }
    is_appended = is_appended && only_grows(before.parts.at(part), pieces);
  }
  if (!is_appended) node.base.rewritten = new_stamp();
  node.tail.reset();
  node.built = nullptr;
  node.large = std::make_shared<LargeLayout>(std::move(layout));
}

void Replay::apply(const Bytes& record, Time time) {
  const std::string_view index = record.view().substr(0, record.view().find('\n') + 1);
  JsonWithGaps changes(index, 2);  // the list, a change
  std::size_t offset = index.size();
  const auto take = [&](std::size_t size) {
    if (size > record.size() - offset) fail(Errc::damaged, "a value is longer than its record");
    return record.slice(std::exchange(offset, offset + size), size);
  };
  for (const Meta& change : changes.top().list()) {
    const auto type = change["type"].as<std::string>();
    const Kind kind = type == "directory" ? Kind::directory : type == "file" ? Kind::file : Kind::value;
    const auto [entry, is_new] = nodes_.try_emplace(change["node"].as<std::uint64_t>(), Node{{.kind = kind}});
    Node& node = entry->second;
    if (to_string(node.base.kind) != type) fail(Errc::damaged, "a {} becomes a {}", to_string(node.base.kind), type);
    next_number_ = std::max(next_number_, entry->first + 1);
    node.base.modified = time;
    node.is_changed = true;
    if (change.contains("meta")) {
      check_meta(change["meta"]);
      node.base.set_meta(change["meta"]);
      node.has_new_meta = true;
    }
    if (kind == Kind::directory) {
      const auto kept = change["keep"].as<std::size_t>();
      if (kept > node.children.size()) fail(Errc::damaged, "a directory keeps more children than it has");
      node.children.resize(kept);
      node.snapshot_children = std::min(node.snapshot_children, kept);
      for (const Meta& child : change["children"].list()) {
        if (child.list().size() != 2) fail(Errc::damaged, "a child is not a number and a name");
        check_name(
            node.children.emplace_back(child.list()[0].as<std::uint64_t>(), child.list()[1].as<std::string>()).second);
      }
    } else if (change.contains("pieces")) {
      apply_pieces(node, change, take);
    } else if (change.contains("bytes") || is_new) {
      const Bytes bytes = take(change["bytes"].as<std::size_t>());
      apply_rows(node, change["keep"].as<std::size_t>(), decode_rows(kind, changes.take_gaps(change), bytes));
    }
  }
}

Pinned Replay::build(std::uint64_t number, const std::string& path, std::size_t depth,
                     std::unordered_set<std::uint64_t>& reached) {
  const auto found = nodes_.find(number);
  if (found == nodes_.end() || !reached.insert(number).second || depth > limits::depth)
    fail(Errc::damaged, "its nodes do not make a tree");
  Node& node = found->second;
  Pinned built = node.base;
  if (node.large && (node.large->is_stated || reading_.takes_over_snapshot)) {
    built.name = path;
    if (!node.built) node.built = large_value(node.large, built, reading_.files, reading_.maps);
    built.source = node.built;
  } else if (node.tail && node.base.source) {
    built.source = std::make_shared<Extended>(node.base, node.tail->pin());
  } else if (node.tail) {
    built.array = node.tail->pin();
  }
  built.children.reserve(node.children.size());
  for (const auto& [child, name] : node.children)
    built.children.emplace_back(build(child, fmt::format("{}/{}", path, name), depth + 1, reached)).name = name;
  return built;
}

Pinned Replay::tree() {
  std::unordered_set<std::uint64_t> reached;
  Pinned top = build(0, reading_.label, 0, reached);
  std::erase_if(nodes_, [&](const auto& entry) { return !reached.contains(entry.first); });
  return top;
}

RecordContent Replay::restated() {
  tree();  // which forgets the nodes that are gone
  std::vector<NodeChange> changes;
  for (const auto& [number, node] : nodes_) {
    if (!node.is_changed) continue;
    NodeChange& change = changes.emplace_back(NodeChange{number, node.base.kind});
    if (node.has_new_meta) change.meta = node.base.meta();
    change.kept = node.tail && node.base.source ? node.base.outline().rows() : node.snapshot_children;
    change.children.assign(node.children.begin() + static_cast<std::ptrdiff_t>(node.snapshot_children),
                           node.children.end());
    if (node.tail) change.rows = Pinned{.kind = node.base.kind, .array = node.tail->pin()};
    if (node.large && node.large->is_stated) change.large = node.large;
  }
  RecordContent content;
  std::size_t range_allowance = 0;
  encode_record(changes, range_allowance, content);
  return content;
}

}  // namespace datafs::detail
