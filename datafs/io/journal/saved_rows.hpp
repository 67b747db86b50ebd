// Where the bytes of a value lie.
#pragma once

#include "datafs/io/journal/change.hpp"

namespace datafs::detail {

/// Its pieces, and then bytes that are too few to be worth one and so lie in records.
class SavedPart {
 public:
  /// Throws `Errc::damaged` if the change does not fit.
  void apply(const PartChange& change);
  void add(std::string_view bytes) { rest_ += bytes; }

  const Pieces& pieces() const { return pieces_; }
  std::string_view rest() const { return rest_; }
  /// The bytes in pieces.
  std::uint64_t placed() const { return placed_; }
  std::uint64_t size() const { return placed_ + rest_.size(); }
  /// Of those, the bytes that are not in the snapshot.
  std::uint64_t size_in_journal() const { return size() - in_snapshot_; }
  /// The change that makes it from nothing, and about how long that is.
  PartChange restated() const { return {0, joined(pieces_), Bytes::copy(rest_)}; }
  std::uint64_t restated_size() const;

 private:
  void keep(std::uint64_t size);
  void add(const SavedPiece& piece);
  void join_earlier_pieces();

  Pieces pieces_;
  std::string rest_;
  std::uint64_t placed_ = 0;
  std::uint64_t in_snapshot_ = 0;
  std::size_t continued_ = 0;  // of the pieces
};

struct SavedRows {
  /// These throw `Errc::damaged` unless the parts then make the shape.
  void apply(const ValueChange& change);
  void add(std::size_t rows, std::string_view bytes);

  Outline outline;
  std::uint64_t last_marks = 0;
  std::array<SavedPart, Builder::parts> parts;
};

inline constexpr std::size_t elements_part = 0, text_part = 1, marks_part = 2;

/// The change that makes a value `first` out of the first bytes that the snapshot has of it.
ValueChange beginning_of_snapshot(const Array& first);

}  // namespace datafs::detail
