#include "datafs/store/builder.hpp"

#include <algorithm>

#include "datafs/base/text.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t word = sizeof(std::uint64_t);

void put_word(Buffer& buffer, std::uint64_t x) noexcept { buffer.put(&x, word); }

template <class To, class From>
bool push_converted(Builder& builder, const From& from) {
  if constexpr (Number<To> && Number<From>) {
    if (To to{}; convert(from, to)) {
      builder.push(to);
      return true;
    }
  } else if constexpr (Text<To> && Text<From>) {
    builder.push_text(from);
    return true;
  }
  return false;
}

template <class To>
bool push_as(Builder& builder, const Item& item) {
  return std::visit([&](const auto& from) { return push_converted<To>(builder, from); }, item);
}

}  // namespace

void fill_missing(DType dtype, char* out, std::size_t count) noexcept {
  const std::size_t size = count * item_size(dtype);
  if (dtype == DType::float32 || dtype == DType::complex64) {
    std::fill_n(reinterpret_cast<float*>(out), size / sizeof(float), std::numeric_limits<float>::quiet_NaN());
  } else if (has_nan(dtype)) {
    std::fill_n(reinterpret_cast<double*>(out), size / sizeof(double), std::numeric_limits<double>::quiet_NaN());
  } else {
    std::fill_n(out, size, 0);
  }
}

Builder::Builder(DType dtype, const Shape& cell) : dtype_(dtype) {
  if (cell.empty() && dtype != DType::string) return;
  Shape one_row(1 + cell.size(), 1);
  std::ranges::copy(cell, one_row.begin() + 1);
  extra().cell_size = count_of(one_row);
  extra_->cell = cell;
}

Builder::Builder(const Array& array) : Builder(array.dtype(), array.cell()) {
  if (array.text_begin_ != 0) {
    append(array);
  } else {
    data_ = Buffer(array.data_);
    if (extra_ || array.has_missing_rows()) {
      extra().rows = array.rows();
      extra_->text = Buffer(array.text_);
      extra_->gaps = RowMarker(array.gaps_);
    }
  }
  scalar_ = array.is_scalar();
}

Builder::Extra& Builder::extra() {
  if (!extra_) extra_ = std::make_unique<Extra>();
  return *extra_;
}

const Shape& Builder::cell() const {
  static const Shape none;
  return extra_ ? extra_->cell : none;
}

Array Builder::outline() const {
  Array array;
  array.dtype_ = dtype_;
  array.scalar_ = scalar_;
  array.rows_ = rows();
  array.cell_ = cell();
  array.cell_size_ = cell_size();
  return array;
}

Array Builder::pin() const {
  Array array = outline();
  array.data_ = data_.bytes();
  if (extra_) {
    array.text_ = extra_->text.bytes();
    array.gaps_ = extra_->gaps.pin();
  }
  return array;
}

void Builder::open_room() noexcept {
  const bool plain = dtype_ != DType::string && !scalar_ && cell().empty();
  room_ = plain ? data_.capacity() / item_size(dtype_) * item_size(dtype_) : 0;
  if (extra_) extra_->room = plain || scalar_ ? 0 : std::numeric_limits<std::size_t>::max();
}

void Builder::reserve(std::size_t rows) {
  data_.reserve(count_of({rows, cell_size()}) * item_size(dtype_));
  open_room();
}

void Builder::push_text(std::string_view text) {
  if (!is_utf8(text)) fail(Errc::wrong_type, "the string \"{}\" is not UTF-8", text.substr(0, 40));
  data_.reserve(word);
  extra_->text.append(text);
  put_word(data_, extra_->text.size());
}

void Builder::push_item(const Item& item) {
  if (std::holds_alternative<std::monostate>(item)) return append_missing(1);
  if (!visit(dtype_, [&]<class To>(std::type_identity<To>) { return push_as<To>(*this, item); }))
    fail_conversion(item, dtype_);
}

void Builder::prepare(std::size_t missing, const Array* rows) {
  close_room();
  const std::size_t blanks = missing == 0 ? 0 : count_of({missing, cell_size()});
  data_.reserve((blanks + (rows != nullptr ? rows->size() : 0)) * item_size(dtype_));
  if (rows != nullptr && dtype_ == DType::string) extra_->text.reserve(rows->text().size());
  const std::size_t last_gap = missing + (rows != nullptr ? rows->gaps_.end() : 0);
  if (last_gap != 0 && marks_gaps()) extra().gaps.reserve(this->rows() + last_gap);
}

void Builder::fill_missing_rows(std::size_t first, std::size_t count) noexcept {
  if (marks_gaps()) extra_->gaps.mark({first, first + count});
  const std::size_t elements = count * cell_size();
  if (dtype_ == DType::string) {
    for (std::size_t i = 0; i < elements; ++i) put_word(data_, extra_->text.size());
  } else {
    fill_missing(dtype_, data_.extend(elements * item_size(dtype_)), elements);
  }
}

void Builder::put_missing(std::size_t row) noexcept {
  const std::size_t before = data_.size();
  fill_missing_rows(row, 1);
  if (!extra_) return;
  extra_->rows = row + 1;
  extra_->room -= std::min(extra_->room, data_.size() - before);
}

void Builder::finish(std::size_t missing, const Array* rows) noexcept {
  std::size_t row = this->rows();
  if (missing != 0) {
    fill_missing_rows(row, missing);
    row += missing;
    scalar_ = false;
  }
  if (rows != nullptr && rows->rows() != 0) {
    if (rows->has_missing_rows()) extra_->gaps.mark(rows->gaps_, row);
    if (dtype_ == DType::string) {
      const std::uint64_t shift = extra_->text.size() - rows->text_begin_;
      for (const std::uint64_t end : rows->data_.as<std::uint64_t>()) put_word(data_, end + shift);
      extra_->text.put(rows->text().data(), rows->text().size());
    } else {
      data_.put(rows->data_.data(), rows->data_.size());
    }
    row += rows->rows();
    scalar_ = false;
  }
  if (extra_) extra_->rows = row;
  open_room();
}

void Builder::append(const Array& rows) {
  prepare(0, &rows);
  finish(0, &rows);
}

void Builder::append_missing(std::size_t rows) {
  prepare(rows, nullptr);
  finish(rows, nullptr);
}

Bytes Builder::part(std::size_t index) const {
  if (index == 0) return data_.bytes();
  if (!extra_) return {};
  return index == 1 ? extra_->text.bytes() : extra_->gaps.words().bytes();
}

std::size_t Builder::size_of_parts() const {
  return data_.size() + (extra_ ? extra_->text.size() + extra_->gaps.words().size() : 0);
}

void Builder::swap_part(std::size_t index, Buffer& same) noexcept {
  std::swap(index == 0 ? data_ : index == 1 ? extra_->text : extra_->gaps.words(), same);
  close_room();
}

void Builder::unmark_filled_rows() {
  if (extra_ && !extra_->gaps.pin().empty()) extra_->gaps = RowMarker(blank_rows(pin(), extra_->gaps.pin()));
}

void Builder::truncate(std::size_t rows) noexcept {
  if (rows >= this->rows()) return;
  const std::size_t count = rows * cell_size();
  if (extra_) {
    if (dtype_ == DType::string) extra_->text.truncate(count == 0 ? 0 : data_.bytes().as<std::uint64_t>()[count - 1]);
    extra_->gaps.truncate(rows);
    extra_->rows = rows;
  }
  data_.truncate(count * item_size(dtype_));
  scalar_ = false;
  open_room();
}

}  // namespace datafs::detail
