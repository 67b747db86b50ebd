#include "datafs/table/detail/spool.hpp"

#include <unistd.h>

#include <algorithm>

#include "datafs/table/detail/columns.hpp"

namespace datafs::detail {
namespace {

std::atomic<std::size_t> bytes_in_spools = 0;

std::string_view text_of(const Array& rows) { return rows.dtype() == DType::string ? rows.text() : ""; }

// Calls `pread` or `pwrite` until all is done.
template <class Call, class Char>
void transfer(Call call, const char* verb, const Fd& file, std::uint64_t position, std::span<Char> bytes) {
  while (!bytes.empty()) {
    const ssize_t done = TEMP_FAILURE_RETRY(call(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(position)));
    if (done <= 0) doing(verb, scratch_name, fail_errno);
    bytes = bytes.subspan(static_cast<std::size_t>(done));
    position += static_cast<std::uint64_t>(done);
  }
}

Outline with_rows(Outline outline, std::size_t rows) {
  outline.shape = outline.cell();
  outline.shape.insert(outline.shape.begin(), rows);
  return outline;
}

class HeldPiece final : public Source {
 public:
  HeldPiece(Array rows, std::size_t counted) : rows_(std::move(rows)), counted_(counted) { bytes_in_spools += counted; }
  HeldPiece(const HeldPiece&) = delete;
  HeldPiece& operator=(const HeldPiece&) = delete;
  ~HeldPiece() override { bytes_in_spools -= counted_; }

  Outline outline() const override { return {rows_.dtype(), rows_.shape()}; }
  Array elements() const override { return rows_; }

 private:
  Array rows_;
  std::size_t counted_;
};

class RepeatedPiece final : public Source {
 public:
  RepeatedPiece(Array scalar, std::size_t rows) : scalar_(std::move(scalar)), rows_(rows) {}
  Outline outline() const override { return {scalar_.dtype(), {rows_}}; }
  Array elements() const override { return rows(0, rows_); }
  Array rows(std::size_t begin, std::size_t end) const override { return repeated(scalar_, end - begin); }

 private:
  Array scalar_;
  std::size_t rows_;
};

class WindowPiece final : public Source {
 public:
  WindowPiece(Piece whole, RowRange rows) : whole_(std::move(whole)), rows_(rows) {}
  Outline outline() const override { return with_rows(whole_->outline(), rows_.end - rows_.begin); }
  Array elements() const override { return whole_->rows(rows_.begin, rows_.end); }
  Array rows(std::size_t begin, std::size_t end) const override {
    return whole_->rows(std::min(rows_.begin + begin, rows_.end), std::min(rows_.begin + end, rows_.end));
  }
  bool reads_in_part() const override { return whole_->reads_in_part(); }

 private:
  Piece whole_;
  RowRange rows_;
};

// The file has its elements, and then its text, whose offsets count from `text_begin`.
class SpilledPiece final : public Source {
 public:
  SpilledPiece(std::shared_ptr<const Fd> file, std::uint64_t position, const Array& rows)
      : file_(std::move(file)), position_(position), outline_{rows.dtype(), rows.shape()}, gaps_(rows.gaps()) {
    transfer(pwrite, "write", *file_, position, std::span(rows.bytes().view()));
    transfer(pwrite, "write", *file_, position + rows.bytes().size(), std::span(text_of(rows)));
    if (!text_of(rows).empty()) text_begin_ = rows.numbers<std::uint64_t>().back() - text_of(rows).size();
  }

  Outline outline() const override { return outline_; }
  Array elements() const override { return rows(0, outline_.rows()); }

  Array rows(std::size_t begin, std::size_t end) const override {
    const std::size_t row_size = count_of(outline_.cell()) * item_size(outline_.dtype);
    Buffer data = read(begin * row_size, (end - begin) * row_size);
    Buffer text;
    if (outline_.dtype == DType::string && data.size() != 0) {
      const std::span ends(reinterpret_cast<std::uint64_t*>(data.edit()), data.size() / sizeof text_begin_);
      const std::uint64_t first =
          begin == 0 ? text_begin_ : read(begin * row_size - sizeof first, sizeof first).bytes().as<std::uint64_t>()[0];
      text = read(outline_.rows() * row_size + first - text_begin_, ends.back() - first);
      for (std::uint64_t& offset : ends) offset -= first;
    }
    return Array::from_bytes(outline_.dtype, with_rows(outline_, end - begin).shape, data.bytes(), text.bytes())
        .with_gaps(gaps_.slice(begin, end));
  }

 private:
  Buffer read(std::uint64_t offset, std::size_t size) const {
    Buffer bytes(size);
    transfer(pread, "read", *file_, position_ + offset, std::span(bytes.edit(), size));
    return bytes;
  }

  std::shared_ptr<const Fd> file_;
  std::uint64_t position_;
  Outline outline_;
  RowMarks gaps_;
  std::uint64_t text_begin_ = 0;
};

}  // namespace

Piece piece_in_memory(Array rows) { return std::make_shared<HeldPiece>(std::move(rows), 0); }

Piece window_on(Piece whole, RowRange rows) { return std::make_shared<WindowPiece>(std::move(whole), rows); }

Piece Spool::keep(Array rows) {
  constexpr std::size_t not_worth_spilling = 128;
  const std::size_t size = rows.bytes().size() + text_of(rows).size();
  if (size > not_worth_spilling && bytes_in_spools + size > always_held) {
    std::call_once(knows_budget_, [&] { budget_ = memory_budget(); });
    if (bytes_in_spools + size > budget_) return spilled(rows);
    if (rows.dtype() != DType::string) rows = in_huge_pages(rows);
  }
  return std::make_shared<HeldPiece>(std::move(rows), size);
}

Piece Spool::keep(const Table& table, std::size_t column) {
  if (table.is_constant(column)) return std::make_shared<RepeatedPiece>(table.source(column).elements(), table.rows());
  const Piece whole = table.whole_source(column);
  const bool stays_in_its_file = dynamic_cast<const WindowPiece*>(whole.get()) != nullptr && whole->reads_in_part();
  return stays_in_its_file ? whole : keep(table.column(column));
}

// Copying costs less than the faults of the small pages that the next batches would then need.
Array Spool::in_huge_pages(const Array& rows) {
  constexpr std::size_t block_size = std::size_t{7} << 20, alignment = 64;
  const std::string_view bytes = rows.bytes().view();
  if (bytes.size() > block_size / 8) return rows;
  std::unique_lock lock(mutex_);
  if (!block_.has_room(bytes.size() + alignment)) {
    block_ = Buffer(block_size);
    block_.truncate(0);
  }
  const std::size_t offset = block_.size();
  char* const place = block_.extend((bytes.size() + alignment - 1) / alignment * alignment);
  const Bytes copy = block_.bytes().slice(offset, bytes.size());
  lock.unlock();
  std::ranges::copy(bytes, place);
  return Array::from_bytes(rows.dtype(), rows.shape(), copy).with_gaps(rows.gaps());
}

Piece Spool::spilled(const Array& rows) {
  std::call_once(has_file_, [&] { file_ = std::make_shared<const Fd>(scratch_file()); });
  return std::make_shared<SpilledPiece>(file_, end_.fetch_add(rows.bytes().size() + text_of(rows).size()), rows);
}

}  // namespace datafs::detail
