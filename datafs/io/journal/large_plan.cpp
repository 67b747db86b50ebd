#include "datafs/io/journal/large_plan.hpp"

#include <algorithm>

#include "datafs/io/zip/zip.hpp"

namespace datafs::detail {
namespace {

class PartPlanner {
 public:
  /// `phase` is where in a page the part's first byte lies.
  PartPlanner(Bytes bytes, std::size_t phase, std::uint64_t room, RecordContent& content)
      : bytes_(std::move(bytes)), phase_(phase), room_(room), content_(content) {}

  std::size_t offset() const { return offset_; }
  std::string_view next(std::size_t size) const { return bytes_.view().substr(offset_, size); }
  LargePieces pieces() && { return std::move(pieces_); }

  void keep(const LargePiece& piece) { offset_ += pieces_.emplace_back(piece).size; }
  void replace(std::size_t size) { place(reserve(size), size); }

  void add_rest(SavedLarge::OpenRoom& open) {
    if (open.offset != offset_) open = {};
    while (offset_ < bytes_.size()) {
      const std::size_t rest = bytes_.size() - offset_;
      if (open.size == 0) {
        // Rooms grow with the value, so they are few, and the file is not much longer than what it holds.
        const std::size_t least = bytes_.size() < piece_limit ? std::max(bytes_.size(), page_size()) : piece_limit;
        open.size = std::max({rest, least, open.appended / 8});
        open.size += page_size() - (phase_ + offset_ + open.size) % page_size();
        open.position = reserve(open.size);
      }
      const std::size_t size = std::min(rest, open.size);
      place(open.position, size);
      open = {offset_, open.position + size, open.size - size, open.appended + size};
    }
  }

 private:
  std::uint64_t reserve(std::size_t size) {
    const std::uint64_t free = room_ + content_.reserved;
    const std::uint64_t position = free + (phase_ + offset_ - free) % page_size();
    content_.reserved = position + size - room_;
    return position;
  }

  void place(std::uint64_t position, std::size_t size) {
    content_.placed.emplace_back(position, bytes_.slice(offset_, size));
    for (const std::size_t end = offset_ + size; offset_ < end;) {
      const std::string_view some = next(std::min(end - offset_, piece_limit - offset_ % piece_limit));
      const bool goes_on = offset_ % piece_limit != 0 && pieces_.back().is_in_snapshot == 0 &&
                           pieces_.back().position + pieces_.back().size == position;
      LargePiece& piece = goes_on ? pieces_.back() : pieces_.emplace_back(LargePiece{position});
      piece.sum = crc64_of(some, piece.sum);
      piece.size += static_cast<std::uint32_t>(some.size());
      position += some.size();
      offset_ += some.size();
    }
  }

  Bytes bytes_;
  std::size_t phase_;
  std::uint64_t room_;
  RecordContent& content_;
  LargePieces pieces_;
  std::size_t offset_ = 0;
};

bool still_holds(const LargePiece& piece, std::string_view now, const LargeLayout& layout, const RunFiles& files) {
  if (piece.is_in_snapshot == 0) return crc64_of(now) == piece.sum;
  std::string saved(piece.size, '\0');
  files.snapshot->read(layout.range_of(piece, files).position, saved);
  return saved == now;
}

// Columns that all began at the same place in a page would share their cache sets.
std::size_t phase_for(const LargeLayout& layout, std::size_t part, std::uint64_t number, const RunFiles& files) {
  constexpr std::size_t spread = std::size_t{17} * 64;
  const LargePieces& pieces = layout.parts.at(part);
  return (pieces.empty() ? number * spread : layout.range_of(pieces.front(), files).position) % page_size();
}

}  // namespace

SavedLarge plan_large(const SavedLarge& before, const Array& now, bool is_appended, std::uint64_t number,
                      const RunFiles& files, std::uint64_t room, RecordContent& content) {
  const Builder body(now);
  const LargeLayout& earlier = before.layout;
  SavedLarge after{
      {.outline = {now.dtype(), now.shape()}, .last_marks = now.gaps().last_word(), .stored = earlier.stored},
      before.rooms};
  for (std::size_t part = 0; part < Builder::parts; ++part) {
    const Bytes bytes = body.part(part);
    const std::size_t same = is_appended ? bytes.size() : common_size(Backing::of(bytes), earlier.ranges(part, files));
    PartPlanner planner(bytes, phase_for(earlier, part, number, files), room, content);
    for (const LargePiece& piece : earlier.parts.at(part)) {
      const std::size_t end = planner.offset() + piece.size;
      if (end > bytes.size()) break;
      if (end <= same || still_holds(piece, planner.next(piece.size), earlier, files)) {
        planner.keep(piece);
      } else {
        planner.replace(piece.size);
        after.is_overwritten = true;
      }
    }
    planner.add_rest(after.rooms.at(part));
    after.layout.parts.at(part) = std::move(planner).pieces();
  }
  return after;
}

}  // namespace datafs::detail
