// Reading a value from its pieces.
#pragma once

#include <set>

#include "datafs/base/fork.hpp"
#include "datafs/io/journal/saved_rows.hpp"
#include "datafs/io/npy/npy.hpp"

namespace datafs::detail {

/// What the values of some trees are read from. Thread-safe.
class PieceFiles {
 public:
  /// Up to format version 3, the journal is a file of its own.
  PieceFiles(Reader snapshot, Reader journal, Mapping mapping, std::string label)
      : snapshot(std::move(snapshot)), journal(std::move(journal)), mapping(mapping), label(std::move(label)) {}

  /// Calls `verify` unless that has succeeded for these bytes before, as for the same value at another checkpoint.
  void verify_once(const FileRange& range, const std::function<void()>& verify) const;

  const Reader snapshot, journal;
  const Mapping mapping;
  const std::string label;

 private:
  mutable ForkSafeMutex mutex_;
  mutable std::set<std::tuple<const SharedFile*, std::uint64_t, std::uint64_t>> verified_;
};

/// Reads a value, or only the pieces that some rows need, and verifies those.
class SavedValue final : public Source {
 public:
  /// `base` is the value as the snapshot has it, if at all. `path` is for messages.
  SavedValue(std::shared_ptr<const SavedRows> rows, std::shared_ptr<const Source> base,
             std::shared_ptr<const PieceFiles> files, std::string path);

  Outline outline() const override { return rows_->outline; }
  std::vector<RowRange> missing_rows() const override { return missing_row_marks().ranges(); }
  RowMarks missing_row_marks() const override;
  Array elements() const override;
  Array rows(std::size_t begin, std::size_t end) const override;
  bool reads_in_part() const override;

  /// Whether the snapshot has the part as it would lie in memory.
  bool is_stored(std::size_t part) const { return stored(part).has_value(); }
  const std::shared_ptr<const SavedRows>& saved_rows() const { return rows_; }
  /// Where the pieces of a part lie. Nothing if one must be decoded, or is in no file.
  std::optional<FileRanges> ranges(std::size_t part) const;
  /// Reads its pieces, which must lie in files, and keeps nothing.
  void verify() const;
  Buffer read(std::size_t part, std::size_t begin, std::size_t end) const;

 private:
  template <class Read>
  auto reading(Read read) const -> decltype(read());
  std::optional<StoredNumbers> stored(std::size_t part) const;
  void verify(std::size_t part) const;
  Bytes whole(std::size_t part) const;
  Bytes text_of(Buffer& ends, std::size_t offset) const;
  RowMarks marks_of(std::size_t begin, std::size_t end) const;
  void read_from_snapshot(std::size_t part, std::size_t offset, std::span<char> out, Bytes& decoded) const;
  void read_from_journal(const SavedPiece& piece, std::uint64_t sum_before, std::span<char> out) const;

  std::shared_ptr<const SavedRows> rows_;
  std::shared_ptr<const Source> base_;
  std::shared_ptr<const PieceFiles> files_;
  std::string path_;
};

/// The stored numbers of a snapshot's value as one piece, with its marks of missing rows.
SavedRows rows_in_snapshot(const Source& value, const StoredNumbers& stored);

}  // namespace datafs::detail
