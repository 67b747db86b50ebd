#include "datafs/io/journal/saved_value.hpp"

#include <algorithm>

#include "datafs/base/resources.hpp"
#include "datafs/base/text.hpp"
#include "datafs/io/disk/parts.hpp"
#include "datafs/io/zip/zip.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t word_size = sizeof(std::uint64_t);

// Checksums show accidents. A file that was made wrong must still give no array that cannot be.
Array checked_array(DType dtype, const Shape& shape, const Bytes& elements, const Bytes& text) {
  if (dtype == DType::boolean && std::ranges::any_of(elements.view(), [](char byte) { return (byte & ~1) != 0; }))
    fail(Errc::damaged, "it has a bool that is neither 0 nor 1");
  std::uint64_t begin = 0;
  for (const std::uint64_t end :
       dtype == DType::string ? elements.as<std::uint64_t>() : std::span<const std::uint64_t>()) {
    if (end < begin || end > text.size() || !is_utf8(text.view().substr(begin, end - begin)))
      fail(Errc::damaged, "its offsets do not divide its bytes into UTF-8 strings");
    begin = end;
  }
  return Array::from_bytes(dtype, shape, elements, text.slice(0, begin));
}

[[noreturn]] void fail_beyond_snapshot() {
  fail(Errc::damaged, "its journal speaks of bytes that its snapshot does not have");
}

}  // namespace

void PieceFiles::verify_once(const FileRange& range, const std::function<void()>& verify) const {
  const std::tuple key(range.file.get(), range.position, range.size);
  if (const std::lock_guard lock(mutex_); verified_.contains(key)) return;
  verify();
  const std::lock_guard lock(mutex_);
  verified_.insert(key);
}

SavedValue::SavedValue(std::shared_ptr<const SavedRows> rows, std::shared_ptr<const Source> base,
                       std::shared_ptr<const PieceFiles> files, std::string path)
    : rows_(std::move(rows)), base_(std::move(base)), files_(std::move(files)), path_(std::move(path)) {}

template <class Read>
auto SavedValue::reading(Read read) const -> decltype(read()) {
  return doing(
      "read", [&] { return files_->label + path_; }, read);
}

RowMarks SavedValue::missing_row_marks() const {
  return reading([&] { return rows_->last_marks == 0 ? RowMarks() : RowMarks(whole(marks_part), rows_->last_marks); });
}

Array SavedValue::elements() const {
  const Outline& outline = rows_->outline;
  const Array array =
      reading([&] { return checked_array(outline.dtype, outline.shape, whole(elements_part), whole(text_part)); });
  return array.with_gaps(missing_row_marks());
}

Array SavedValue::rows(std::size_t begin, std::size_t end) const {
  Outline some = outline();
  end = std::min(end, some.rows());
  begin = std::min(begin, end);
  const std::size_t row_size = count_of(some.cell()) * item_size(some.dtype);
  const std::size_t size = (end - begin) * row_size;
  if (some.shape.empty() || is_better_mapped(files_->mapping, size)) return Source::rows(begin, end);
  some.shape.front() = end - begin;
  return reading([&] {
    Buffer elements = read(elements_part, begin * row_size, end * row_size);
    const Bytes text = some.dtype == DType::string ? text_of(elements, begin * row_size) : Bytes();
    return checked_array(some.dtype, some.shape, counted_as_held(elements.bytes()), text)
        .with_gaps(marks_of(begin, end));
  });
}

// What lies in the snapshot in another form is decoded whole.
bool SavedValue::reads_in_part() const {
  const auto is_in_snapshot = [&](std::size_t part) {
    return rows_->parts.at(part).size_in_journal() != rows_->parts.at(part).size();
  };
  return !is_in_snapshot(text_part) && (!is_in_snapshot(elements_part) || (base_ && is_stored(elements_part)));
}

// Of the strings whose ends these are, from `offset` in their part on. It makes them count from that text's beginning.
Bytes SavedValue::text_of(Buffer& ends, std::size_t offset) const {
  if (ends.size() == 0) return {};
  const std::uint64_t first =
      offset == 0 ? 0 : read(elements_part, offset - word_size, offset).bytes().as<std::uint64_t>().front();
  const std::span words(reinterpret_cast<std::uint64_t*>(ends.edit()), ends.size() / word_size);
  const std::uint64_t last = words.back();
  for (std::uint64_t& word : words) word -= first;
  return read(text_part, first, last).bytes();
}

RowMarks SavedValue::marks_of(std::size_t begin, std::size_t end) const {
  constexpr std::size_t rows = RowMarks::word_rows;
  const std::size_t words = rows_->parts[marks_part].size() / word_size;
  if (rows_->last_marks == 0 || begin / rows > words) return {};
  const std::size_t last = std::min(words, end / rows + 1);
  Buffer bytes = read(marks_part, begin / rows * word_size, last * word_size);
  if (last == words) bytes.append({reinterpret_cast<const char*>(&rows_->last_marks), word_size});
  return RowMarks::from_bytes(bytes.bytes().view()).slice(begin % rows, begin % rows + end - begin);
}

std::optional<StoredNumbers> SavedValue::stored(std::size_t part) const {
  if (!base_) fail_beyond_snapshot();
  return part == elements_part ? stored_numbers(*base_, 0) : std::nullopt;
}

std::optional<FileRanges> SavedValue::ranges(std::size_t part) const {
  FileRanges all;
  std::uint64_t offset = 0;
  for (const SavedPiece& piece : rows_->parts.at(part).pieces()) {
    std::optional<FileRange> range;
    if (piece.place != SavedPiece::Place::snapshot) {
      range = files_->journal.range(piece.position, piece.size);
    } else if (const auto numbers = stored(part)) {
      if (offset + piece.size > numbers->size) fail_beyond_snapshot();
      range = files_->snapshot.range(numbers->position + offset, piece.size);
    }
    if (!range) return std::nullopt;
    add_range(all, *range);
    offset += piece.size;
  }
  return all;
}

void SavedValue::verify(std::size_t part) const {
  reading([&] {
    std::string scratch;
    std::uint64_t offset = 0;
    for (const SavedPiece& piece : joined(rows_->parts.at(part).pieces())) {
      const std::uint64_t end = offset + piece.size;
      const auto numbers = piece.place == SavedPiece::Place::snapshot ? stored(part) : std::nullopt;
      for (; numbers && offset < end; offset += scratch.size()) {
        scratch.resize(std::min(piece_limit, end - offset));
        files_->verify_once(files_->snapshot.range(numbers->position + offset, scratch.size()).value(),
                            [&] { numbers->read(offset, scratch); });
      }
      offset = end;
      if (piece.place == SavedPiece::Place::snapshot) continue;
      files_->verify_once(files_->journal.range(piece.position, piece.size).value(), [&] {
        scratch.resize(piece.size);
        read_from_journal(piece, 0, scratch);
      });
    }
  });
}

void SavedValue::verify() const {
  for (std::size_t part = 0; part < Builder::parts; ++part) verify(part);
}

Bytes SavedValue::whole(std::size_t part) const {
  const SavedPart& saved = rows_->parts.at(part);
  if (const auto places = should_map(files_->mapping, saved.placed()) ? ranges(part) : std::nullopt) {
    verify(part);
    if (std::optional<Buffer> mapped = Backing::map(*places, nullptr, page_size())) {
      mapped->append(saved.rest());
      return mapped->bytes();
    }
  }
  return counted_as_held(read(part, 0, saved.size()).bytes());
}

void SavedValue::read_from_snapshot(std::size_t part, std::size_t offset, std::span<char> out, Bytes& decoded) const {
  if (const auto numbers = stored(part)) return numbers->read(offset, out);
  if (decoded.empty() && part == marks_part) decoded = RowMarker(base_->missing_row_marks()).words().bytes();
  if (decoded.empty()) decoded = Builder(base_->elements()).part(part);
  if (offset > decoded.size() || out.size() > decoded.size() - offset) fail_beyond_snapshot();
  decoded.view().copy(out.data(), out.size(), offset);
}

void SavedValue::read_from_journal(const SavedPiece& piece, std::uint64_t sum_before, std::span<char> out) const {
  files_->journal.read(piece.position, out);
  if (crc64_of({out.data(), out.size()}, sum_before) != piece.sum)
    fail(Errc::damaged, "the checksum of its rows in the journal is wrong");
}

Buffer SavedValue::read(std::size_t part, std::size_t begin, std::size_t end) const {
  const SavedPart& saved = rows_->parts.at(part);
  if (begin > end || end > saved.size()) fail(Errc::damaged, "its offsets lie outside its bytes");
  if (end - begin > memory_limit()) fail(Errc::too_large, "its {} bytes are more than this job may use", end - begin);
  Buffer buffer(end - begin);
  const std::span<char> out(buffer.edit(), buffer.size());
  std::string scratch;
  Bytes decoded;
  std::size_t next = 0;
  std::uint64_t sum = 0;
  for (const SavedPiece& piece : begin < saved.placed() ? std::span(saved.pieces()) : std::span<const SavedPiece>()) {
    const std::size_t first = std::exchange(next, next + piece.size);
    const std::uint64_t sum_before = piece.place == SavedPiece::Place::continued ? sum : 0;
    sum = piece.sum;
    const std::size_t from = std::max(first, begin), to = std::min(next, end);
    if (from >= to) continue;
    const std::span<char> wanted = out.subspan(from - begin, to - from);
    if (piece.place == SavedPiece::Place::snapshot) {
      read_from_snapshot(part, from, wanted, decoded);
    } else if (wanted.size() == piece.size) {
      read_from_journal(piece, sum_before, wanted);
    } else {
      scratch.resize(piece.size);
      read_from_journal(piece, sum_before, scratch);
      scratch.copy(wanted.data(), wanted.size(), from - first);
    }
  }
  if (const std::size_t from = std::max<std::size_t>(begin, saved.placed()); from < end)
    saved.rest().copy(&out[from - begin], end - from, from - saved.placed());
  return buffer;
}

SavedRows rows_in_snapshot(const Source& value, const StoredNumbers& stored) {
  const RowMarks gaps = value.missing_row_marks();
  ValueChange change{value.outline(), gaps.last_word()};
  if (stored.size != 0) change.parts[elements_part].pieces.push_back({.size = stored.size});
  change.parts[marks_part].rest = RowMarker(gaps).words().bytes();
  SavedRows rows;
  rows.apply(change);
  return rows;
}

}  // namespace datafs::detail
