#include "datafs/io/journal/saved_rows.hpp"

#include <bit>

namespace datafs::detail {

void SavedPart::keep(std::uint64_t size) {
  if (size > this->size()) fail(Errc::damaged, "a value keeps more bytes than it has");
  rest_.resize(size - std::min(size, placed_));
  if (rest_.empty()) rest_.shrink_to_fit();
  while (placed_ > size) {
    SavedPiece& last = pieces_.back();
    const std::uint64_t cut = std::min(last.size, placed_ - size);
    if (cut != last.size && last.place != SavedPiece::Place::snapshot)
      fail(Errc::damaged, "a value keeps half a piece");
    placed_ -= cut;
    in_snapshot_ -= last.place == SavedPiece::Place::snapshot ? cut : 0;
    continued_ -= last.place == SavedPiece::Place::continued ? 1 : 0;
    last.size -= cut;
    if (last.size == 0) pieces_.pop_back();
  }
}

void SavedPart::add(const SavedPiece& piece) {
  const SavedPiece before = pieces_.empty() ? SavedPiece() : pieces_.back();
  const bool can_continue =
      before.place != SavedPiece::Place::snapshot && before.position + before.size == piece.position;
  if (!rest_.empty() || piece.size == 0 || piece.size > PTRDIFF_MAX - placed_ ||
      (piece.place == SavedPiece::Place::continued && !can_continue))
    fail(Errc::damaged, "a piece of a value does not follow the one before");
  pieces_.push_back(piece);
  placed_ += piece.size;
  in_snapshot_ += piece.place == SavedPiece::Place::snapshot ? piece.size : 0;
  continued_ += piece.place == SavedPiece::Place::continued ? 1 : 0;
  join_earlier_pieces();
}

// The last few stay apart, so that a follower verifies only the rows that are new.
void SavedPart::join_earlier_pieces() {
  constexpr std::ptrdiff_t kept_apart = 4;
  if (std::ssize(pieces_) < kept_apart + 2) return;
  const auto piece = pieces_.end() - kept_apart - 1;
  if (piece->place != SavedPiece::Place::continued) return;
  std::prev(piece)->size += piece->size;
  std::prev(piece)->sum = piece->sum;
  pieces_.erase(piece);
  --continued_;
}

void SavedPart::apply(const PartChange& change) {
  keep(change.kept);
  for (const SavedPiece& piece : change.pieces) add(piece);
  rest_ += change.rest.view();
}

std::uint64_t SavedPart::restated_size() const {
  constexpr std::uint64_t size_of_piece = 18;
  return (pieces_.size() - continued_) * size_of_piece + rest_.size();
}

void SavedRows::apply(const ValueChange& change) {
  outline = change.outline;
  last_marks = change.last_marks;
  for (std::size_t part = 0; part < Builder::parts; ++part) parts.at(part).apply(change.parts.at(part));
  const std::uint64_t marks = parts[marks_part].size();
  const std::uint64_t marked_rows = marks / sizeof last_marks * RowMarks::word_rows + std::bit_width(last_marks);
  const bool marks_fit = last_marks == 0 ? marks == 0 : marks <= outline.rows() && marked_rows <= outline.rows();
  if (parts[elements_part].size() != count_of({count_of(outline.shape), item_size(outline.dtype)}) ||
      marks % sizeof last_marks != 0 || !marks_fit)
    fail(Errc::damaged, "the pieces of a value do not make its shape");
}

void SavedRows::add(std::size_t rows, std::string_view bytes) {
  if (outline.shape.empty() || rows == 0 || rows > bytes.size() || bytes.size() % rows != 0 ||
      bytes.size() / rows != count_of(outline.cell()) * item_size(outline.dtype))
    fail(Errc::damaged, "rows are added to a value that they do not fit");
  outline.shape.front() += rows;
  parts[elements_part].add(bytes);
}

ValueChange beginning_of_snapshot(const Array& first) {
  const Builder body(first);
  ValueChange change{{first.dtype(), first.shape()}, first.gaps().last_word()};
  for (std::size_t part = 0; part < Builder::parts; ++part) {
    if (const std::size_t size = body.part(part).size()) change.parts.at(part).pieces.push_back({.size = size});
  }
  return change;
}

}  // namespace datafs::detail
