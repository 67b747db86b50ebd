#include "datafs/io/journal/large_value.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

#include "datafs/base/resources.hpp"
#include "datafs/base/text.hpp"
#include "datafs/io/zip/zip.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t elements_part = 0, text_part = 1, marks_part = 2;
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

class LargeValue final : public Source {
 public:
  LargeValue(std::shared_ptr<const LargeLayout> layout, Pinned base, RunFiles files, bool maps)
      : layout_(std::move(layout)), base_(std::move(base)), files_(std::move(files)), maps_(maps) {}

  Outline outline() const override { return layout_->outline; }
  std::vector<RowRange> missing_rows() const override { return missing_row_marks().ranges(); }
  RowMarks missing_row_marks() const override {
    if (!layout_->is_stated) return gaps_of(base_);
    return reading(
        [&] { return layout_->last_marks == 0 ? RowMarks() : RowMarks(whole(marks_part), layout_->last_marks); });
  }

  Array elements() const override {
    const Array array = reading(
        [&] { return checked_array(outline().dtype, outline().shape, whole(elements_part), whole(text_part)); });
    return array.with_gaps(missing_row_marks());
  }

  Array rows(std::size_t begin, std::size_t end) const override {
    Outline some = outline();
    end = std::min(end, some.rows());
    begin = std::min(begin, end);
    const std::size_t row_size = count_of(some.cell()) * item_size(some.dtype);
    if (maps_ && (end - begin) * row_size > 16 * piece_limit) return Source::rows(begin, end);
    some.shape.front() = end - begin;
    const Array array = reading([&] {
      Buffer elements = range(elements_part, begin * row_size, end * row_size);
      const Bytes text = some.dtype == DType::string ? text_of(elements, begin * row_size) : Bytes();
      return checked_array(some.dtype, some.shape, elements.bytes(), text);
    });
    return array.with_gaps(marks_of(begin, end));
  }

 private:
  template <class Read>
  auto reading(Read read) const -> decltype(read()) {
    return doing("read", base_.name, read);
  }

  // Of the strings whose ends these are, from `offset` in their part on. It makes them count from that text's
  // beginning.
  Bytes text_of(Buffer& ends, std::size_t offset) const {
    if (ends.size() == 0) return {};
    const std::uint64_t first =
        offset == 0 ? 0 : range(elements_part, offset - word_size, offset).bytes().as<std::uint64_t>().front();
    const std::span words(reinterpret_cast<std::uint64_t*>(ends.edit()), ends.size() / word_size);
    const std::uint64_t last = words.back();
    for (std::uint64_t& word : words) word -= first;
    return range(text_part, first, last).bytes();
  }

  RowMarks marks_of(std::size_t begin, std::size_t end) const {
    if (!layout_->is_stated) return gaps_of(base_).slice(begin, end);
    constexpr std::size_t rows = RowMarks::word_rows;
    const std::size_t words = layout_->size(marks_part) / word_size;
    if (begin / rows > words) return {};
    const std::size_t last = std::min(words, end / rows + 1);
    Buffer bytes = reading([&] { return range(marks_part, begin / rows * word_size, last * word_size); });
    if (last == words) bytes.append({reinterpret_cast<const char*>(&layout_->last_marks), word_size});
    return RowMarks::from_bytes(bytes.bytes().view()).slice(begin % rows, begin % rows + end - begin);
  }

  Bytes whole(std::size_t part) const {
    const std::size_t size = layout_->size(part);
    const LargePieces& pieces = layout_->parts.at(part);
    const bool has_all_files =
        layout_->stored || std::ranges::count(pieces, 0U, &LargePiece::is_in_snapshot) == std::ssize(pieces);
    if (!maps_ || size < piece_limit || !has_all_files) return range(part, 0, size).bytes();
    if (!is_verified_.at(part)) {
      std::string scratch;
      for (const LargePiece& piece : pieces) {
        if (piece.is_in_snapshot != 0) {
          verify_snapshot();
        } else {
          read_piece(piece, scratch);
        }
      }
      is_verified_.at(part) = true;
    }
    return Backing::map(layout_->ranges(part, files_)).bytes();
  }

  Buffer range(std::size_t part, std::size_t begin, std::size_t end) const {
    if (begin > end || end > layout_->size(part)) fail(Errc::damaged, "its offsets lie outside its bytes");
    if (end - begin > memory_limit()) fail(Errc::too_large, "its {} bytes are more than this job may use", end - begin);
    Buffer out(end - begin);
    std::string scratch;
    Bytes of_base;
    std::size_t at = 0;
    for (const LargePiece& piece : layout_->parts.at(part)) {
      const std::size_t first = std::exchange(at, at + piece.size);
      if (std::max(first, begin) >= std::min(at, end)) continue;
      if (piece.is_in_snapshot != 0 && !layout_->stored) {
        if (of_base.empty()) of_base = base_.elements().bytes();
        if (piece.position > of_base.size() || piece.size > of_base.size() - piece.position)
          fail(Errc::damaged, "its journal speaks of bytes that its snapshot does not have");
        scratch = of_base.view().substr(piece.position, piece.size);
      } else {
        read_piece(piece, scratch);
      }
      const std::size_t from = std::max(first, begin);
      scratch.copy(out.edit() + (from - begin), std::min(at, end) - from, from - first);
    }
    return out;
  }

  void read_piece(const LargePiece& piece, std::string& out) const {
    const FileRange where = layout_->range_of(piece, files_);
    out.resize(piece.size);
    where.file->read(where.position, out);
    if (piece.is_in_snapshot != 0) return verify_snapshot();
    if (crc64_of(out) != piece.sum) fail(Errc::damaged, "the checksum of its rows in the journal is wrong");
  }

  void verify_snapshot() const {
    if (is_snapshot_verified_ || !layout_->stored) return;
    const StoredNumbers& stored = *layout_->stored;
    std::string scratch;
    std::uint32_t crc = 0;
    for (std::uint64_t at = stored.member.position; at < stored.position + stored.size; at += scratch.size()) {
      scratch.resize(std::min(piece_limit, stored.position + stored.size - at));
      files_.snapshot->read(at, scratch);
      crc = crc32_of(scratch, crc);
    }
    if (crc != stored.member.crc) fail(Errc::damaged, "its checksum is wrong");
    is_snapshot_verified_ = true;
  }

  std::shared_ptr<const LargeLayout> layout_;
  Pinned base_;
  RunFiles files_;
  bool maps_;
  mutable std::array<std::atomic<bool>, Builder::parts> is_verified_{};
  mutable std::atomic<bool> is_snapshot_verified_ = false;
};

}  // namespace

std::shared_ptr<const Source> large_value(std::shared_ptr<const LargeLayout> layout, Pinned base, RunFiles files,
                                          bool maps) {
  const Outline& outline = layout->outline;
  const bool has_marks = layout->last_marks != 0;
  const std::size_t marked_rows =
      layout->size(marks_part) / word_size * RowMarks::word_rows + std::bit_width(layout->last_marks);
  if (outline.shape.empty() || layout->size(elements_part) != count_of(outline.shape) * item_size(outline.dtype) ||
      layout->size(marks_part) % word_size != 0 || (has_marks ? marked_rows > outline.rows() : marked_rows != 0))
    fail(Errc::damaged, "the pieces of a value do not make its shape");
  return std::make_shared<LargeValue>(std::move(layout), std::move(base), std::move(files), maps);
}

}  // namespace datafs::detail
