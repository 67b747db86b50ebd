#include "datafs/io/journal/version3/replay.hpp"

#include <algorithm>

#include "datafs/base/text.hpp"
#include "datafs/io/json/saved_gaps.hpp"
#include "datafs/io/npy/npy.hpp"
#include "datafs/store/detail/name.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/store/limits.hpp"

namespace datafs::detail::version3 {
namespace {

struct StoredPiece {
  std::uint64_t position;
  std::uint64_t sum;
  std::uint32_t size;
  std::uint32_t is_in_snapshot;
};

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
  if (kept != 0 && node.large) fail(Errc::damaged, "rows are added to a value that is in pieces");
  node.large.reset();
  if (kept == 0) {
    node.base.source = nullptr;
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
  ValueChange& large = node.large ? *node.large : node.large.emplace();
  large.outline = {*dtype};
  large.last_marks = change["marks"].as<std::uint64_t>();
  for (const Meta& extent : change["shape"].list()) large.outline.shape.push_back(extent.as<std::size_t>());
  for (std::size_t part = 0; part < Builder::parts; ++part) {
    Pieces& pieces = large.parts.at(part).pieces;
    const Meta::List& counts = lists[part].list();
    if (counts.size() != 2 || counts[0].as<std::size_t>() > pieces.size())
      fail(Errc::damaged, "a value keeps more pieces than it has");
    pieces.resize(counts[0].as<std::size_t>());
    const Bytes added = Bytes::copy(take(counts[1].as<std::uint32_t>() * sizeof(StoredPiece)).view());
    for (const StoredPiece& piece : added.as<StoredPiece>()) {
      if (piece.size > piece_limit) fail(Errc::damaged, "a value has too long a piece");
      const SavedPiece::Place place =
          piece.is_in_snapshot != 0 ? SavedPiece::Place::snapshot : SavedPiece::Place::journal;
      pieces.push_back({place, piece.size, piece.position, piece.sum});
    }
  }
  node.tail.reset();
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
    } else if (change.contains("pieces")) {
      apply_pieces(node, change, take);
    } else if (change.contains("bytes") || is_new) {
      const Bytes bytes = take(change["bytes"].as<std::size_t>());
      apply_rows(node, change["keep"].as<std::size_t>(), decode_rows(kind, changes.take_gaps(change), bytes));
    }
  }
}

Pinned Replay::build(std::uint64_t number, const std::string& path, std::size_t depth,
                     const std::shared_ptr<const PieceFiles>& files, std::unordered_set<std::uint64_t>& reached) const {
  const auto found = nodes_.find(number);
  if (found == nodes_.end() || !reached.insert(number).second || depth > limits::depth)
    fail(Errc::damaged, "its nodes do not make a tree");
  const Node& node = found->second;
  Pinned built = node.base;
  if (node.large) {
    auto rows = std::make_shared<SavedRows>();
    rows->apply(*node.large);
    built.source = std::make_shared<SavedValue>(std::move(rows), node.base.source, files, path);
  } else if (node.tail && node.base.source) {
    built.source = std::make_shared<Extended>(node.base, node.tail->pin());
  } else if (node.tail) {
    built.array = node.tail->pin();
  }
  built.children.reserve(node.children.size());
  for (const auto& [child, name] : node.children)
    built.children.emplace_back(build(child, fmt::format("{}/{}", path, name), depth + 1, files, reached)).name = name;
  return built;
}

Pinned Replay::tree(const std::shared_ptr<const PieceFiles>& files) const {
  std::unordered_set<std::uint64_t> reached;
  return build(0, "", 0, files, reached);
}

}  // namespace datafs::detail::version3
