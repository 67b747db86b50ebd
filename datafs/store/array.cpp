#include "datafs/store/array.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "datafs/store/builder.hpp"

namespace datafs {

using detail::Buffer;
using detail::Builder;
using detail::Bytes;
using detail::fail;
using detail::RowMarks;

namespace {

template <class To, class From>
void convert_all(const Array& array, char* out) {
  if constexpr (detail::Number<From> && detail::Number<To>) {
    To* to = reinterpret_cast<To*>(out);
    for (const From from : array.numbers<From>()) {
      if (!detail::convert(from, *to++)) detail::fail_conversion(detail::to_item(from), dtype_of<To>);
    }
  }
}

bool is_blank(const Array& array, std::size_t row) {
  const std::size_t cell = array.cell_size();
  if (array.dtype() == DType::string) {
    for (std::size_t i = row * cell; i < (row + 1) * cell; ++i) {
      if (!array.text(i).empty()) return false;
    }
    return true;
  }
  const std::size_t row_bytes = cell * detail::item_size(array.dtype());
  return array.bytes().view().substr(row * row_bytes, row_bytes).find_first_not_of('\0') == std::string_view::npos;
}

}  // namespace

void detail::fail_conversion(const Item& item, DType dtype) {
  const std::string what = std::visit(
      []<class T>(const T& x) -> std::string {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return "a missing value";
        } else if constexpr (Complex<T>) {
          return fmt::format("{}{:+}j", x.real(), x.imag());
        } else if constexpr (Text<T>) {
          return fmt::format("the string \"{}\"", x.substr(0, 40));
        } else {
          return fmt::format("{}", x);
        }
      },
      item);
  fail(Errc::wrong_type, "{} does not fit in {}", what, to_string(dtype));
}

Array Array::blank(DType dtype, std::size_t rows, const Shape& cell) {
  Builder builder(dtype, cell);
  builder.append_missing(rows);
  return builder.pin();
}

namespace {

std::string_view checked_numbers(DType dtype, const Shape& shape, const void* data) {
  if (dtype == DType::string) fail(Errc::wrong_type, "only numbers can be taken from an address");
  const std::size_t size = detail::count_of(shape) * detail::item_size(dtype);
  if (data == nullptr && size != 0) fail(std::errc::invalid_argument, "the elements are at a null address");
  const std::string_view bytes(static_cast<const char*>(data), size);
  if (dtype == DType::boolean && std::ranges::any_of(bytes, [](char byte) { return byte != 0 && byte != 1; }))
    fail(Errc::wrong_type, "bools must be the bytes 0 and 1");
  return bytes;
}

}  // namespace

Array Array::adopt(DType dtype, const Shape& shape, const void* data, std::shared_ptr<const void> owner) {
  return from_bytes(dtype, shape, Bytes::adopt(std::move(owner), data, checked_numbers(dtype, shape, data).size()))
      .as_given(true);
}

Array Array::copy_of(DType dtype, const Shape& shape, const void* data) {
  return from_bytes(dtype, shape, Bytes::copy(checked_numbers(dtype, shape, data))).as_given(true);
}

Array Array::from_bytes(DType dtype, const Shape& shape, Bytes data, Bytes text) {
  Array array;
  array.dtype_ = dtype;
  array.set_shape(shape);
  if (data.size() != array.size() * detail::item_size(dtype)) {
    fail(Errc::wrong_shape, "{} bytes do not make {} of shape {}", data.size(), to_string(dtype), to_string(shape));
  }
  const bool aligned =
      reinterpret_cast<std::uintptr_t>(data.data()) % std::min<std::size_t>(detail::item_size(dtype), 8) == 0;
  array.data_ = aligned ? std::move(data) : Bytes::copy(data.view());
  array.text_ = std::move(text);
  return array;
}

Array Array::owned() && {
  if (data_.borrowed()) data_ = Bytes::copy(data_.view());
  return std::move(*this);
}

void Array::set_shape(const Shape& shape) {
  detail::count_of(shape);
  scalar_ = shape.empty();
  rows_ = scalar_ ? 1 : shape.front();
  cell_.assign(shape.begin() + (scalar_ ? 0 : 1), shape.end());
  cell_size_ = detail::count_of(cell_);
}

Shape Array::shape() const {
  if (scalar_) return {};
  Shape shape(1 + cell_.size(), rows_);
  std::ranges::copy(cell_, shape.begin() + 1);
  return shape;
}

Item Array::item(std::size_t i) const {
  if (has_missing_rows() && gaps_.has(i / cell_size_)) return {};
  return visit(dtype_, [&]<class T>(std::type_identity<T>) -> Item {
    if constexpr (detail::Number<T>) {
      const T x = numbers<T>()[i];
      return detail::is_gap(x) ? Item() : detail::to_item(x);
    } else {
      return text(i);
    }
  });
}

bool Array::is_missing(std::size_t row) const {
  if (!has_nan(dtype_)) return gaps_.has(row);
  for (std::size_t i = 0; i < cell_size_; ++i) {
    if (!std::holds_alternative<std::monostate>(item(row * cell_size_ + i))) return false;
  }
  return cell_size_ != 0;
}

std::vector<RowRange> Array::missing_rows() const { return gaps_.ranges(); }

Array Array::with_missing(std::span<const RowRange> rows) const {
  std::size_t first_free = 0;
  for (const RowRange& range : rows) {
    if (range.begin >= range.end || range.end > rows_ || range.begin < first_free) {
      fail(Errc::wrong_shape, "the missing rows {} to {} are out of order, or outside its {} rows", range.begin,
           range.end, rows_);
    }
    first_free = range.end + 1;
  }
  return with_gaps(RowMarks(rows, empty() ? 0 : rows_));
}

Array Array::with_gaps(const RowMarks& gaps) const {
  Array array = *this;
  const RowMarks within = gaps.slice(0, empty() ? 0 : rows_);
  if (!has_nan(dtype_)) {
    array.gaps_ = within;
  } else if (!within.empty()) {
    Buffer data(std::move(array.data_));
    char* out = data.edit();
    const std::size_t row_bytes = cell_size_ * detail::item_size(dtype_);
    for (RowRange gap = within.range_from(0); gap.begin < within.end(); gap = within.range_from(gap.end)) {
      detail::fill_missing(dtype_, out + gap.begin * row_bytes, (gap.end - gap.begin) * cell_size_);
    }
    array.data_ = data.bytes();
    array.is_given_ = false;
  }
  return array;
}

std::size_t detail::count_failed(const Array& array) {
  return visit(array.dtype(), [&]<class T>(std::type_identity<T>) -> std::size_t {
    if constexpr (has_nan(dtype_of<T>))
      return static_cast<std::size_t>(std::ranges::count_if(array.numbers<T>(), [](T x) { return is_failed(x); }));
    return 0;
  });
}

RowMarks detail::blank_rows(const Array& array, const RowMarks& marks) {
  const std::size_t end = std::min(marks.end(), array.rows());
  RowMarker blank;
  blank.reserve(end);
  for (RowRange gap = marks.range_from(0); gap.begin < end; gap = marks.range_from(gap.end)) {
    for (std::size_t row = gap.begin; row < std::min(gap.end, end); ++row) {
      if (is_blank(array, row)) blank.mark_bits(row, 1);
    }
  }
  return blank.pin();
}

Array Array::astype(DType dtype) const {
  if (dtype == dtype_) return *this;
  if (dtype == DType::string || dtype_ == DType::string) {
    for (std::size_t row = 0; row < rows_; ++row) {
      if (!is_missing(row)) fail(Errc::wrong_type, "{} does not convert to {}", to_string(dtype_), to_string(dtype));
    }
    return blank(dtype, rows_, cell_).reshaped(shape());
  }
  Buffer data(size() * detail::item_size(dtype));
  visit(dtype_, [&]<class From>(std::type_identity<From>) {
    visit(dtype, [&]<class To>(std::type_identity<To>) { convert_all<To, From>(*this, data.edit()); });
  });
  return from_bytes(dtype, shape(), data.bytes()).as_given(is_given_).with_gaps(gaps_);
}

Array Array::reshaped(const Shape& shape) const {
  if (detail::count_of(shape) != size()) {
    fail(Errc::wrong_shape, "the shape {} does not fit {}", to_string(this->shape()), to_string(shape));
  }
  Array array = *this;
  array.set_shape(shape);
  if (!has_missing_rows() || (array.cell_size_ == cell_size_ && array.rows_ == rows_)) return array;
  const std::size_t n = array.cell_size_;
  detail::RowMarker marker;
  marker.reserve(array.rows_);
  std::size_t marked = 0;
  for (RowRange gap = gaps_.range_from(0); gap.begin < gaps_.end(); gap = gaps_.range_from(gap.end)) {
    const std::size_t begin = std::max(marked, gap.begin * cell_size_ / n);
    marked = (gap.end * cell_size_ + n - 1) / n;
    marker.mark({begin, marked});
  }
  return array.with_gaps(marker.pin());
}

Array Array::slice(std::size_t begin, std::size_t end) const {
  end = std::min(end, rows_);
  begin = std::min(begin, end);
  Array part = *this;
  part.scalar_ = false;
  part.rows_ = end - begin;
  const std::size_t row_bytes = cell_size_ * detail::item_size(dtype_);
  part.data_ = data_.slice(begin * row_bytes, part.rows_ * row_bytes);
  if (dtype_ == DType::string) {
    const auto offset = [&](std::size_t i) { return i == 0 ? text_begin_ : data_.as<std::uint64_t>()[i - 1]; };
    part.text_begin_ = offset(begin * cell_size_);
    part.text_ = text_.slice(0, offset(end * cell_size_));
  }
  if (has_missing_rows()) part.gaps_ = gaps_.slice(begin, end);
  return part;
}

Array Array::take(std::span<const std::size_t> rows) const {
  Builder builder(dtype_, cell_);
  const bool plain = cell_.empty();
  if (plain && dtype_ != DType::string) builder.reserve(rows.size());
  visit(dtype_, [&]<class T>(std::type_identity<T>) {
    for (const std::size_t row : rows) {
      if (row >= rows_ || gaps_.has(row)) {
        builder.append_missing(1);
      } else if (!plain) {
        builder.append(slice(row, row + 1));
      } else if constexpr (detail::Number<T>) {
        builder.push(numbers<T>()[row]);
      } else {
        builder.push_text(text(row));
      }
    }
  });
  return builder.pin();
}

bool operator==(const Array& a, const Array& b) {
  if (a.dtype_ != b.dtype_ || a.shape() != b.shape() || a.gaps_ != b.gaps_) return false;
  if (a.dtype_ != DType::string) return a.data_.view() == b.data_.view();
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a.text(i) != b.text(i)) return false;
  }
  return true;
}

}  // namespace datafs
