#pragma once

#include <span>
#include <variant>

#include "datafs/base/error.hpp"
#include "datafs/store/bytes.hpp"
#include "datafs/store/dtype.hpp"
#include "datafs/store/row_marks.hpp"

namespace datafs {

/// One element in the widest type of its kind; `std::monostate` is missing. Text points into its `Array`.
using Item =
    std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, std::complex<double>, std::string_view>;

class Array;

namespace detail {

class Builder;

/// Makes an `Array` from a `T` and back; see convert.hpp.
template <class T>
struct Converter;

template <class T>
concept ArrayLike = requires(T&& x) {
  Converter<std::remove_cvref_t<T>>::borrow(std::forward<T>(x));
};

// Copying an `Array` must not ask for its converter before that is declared, as the answer would stick.
template <class T>
concept ArraySource = !std::is_base_of_v<Array, std::remove_cvref_t<T>> && ArrayLike<T>;

template <class T>
Item to_item(const T& x) {
  if constexpr (std::is_same_v<T, bool>) {
    return x;
  } else if constexpr (Text<T>) {
    return std::string_view(x);
  } else if constexpr (Complex<T> || std::is_floating_point_v<T>) {
    std::conditional_t<Complex<T>, std::complex<double>, double> wide{};
    convert(x, wide);
    return wide;
  } else {
    return static_cast<std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>>(x);
  }
}

/// Throws `Errc::wrong_type`, saying that `item` does not fit in `dtype`.
[[noreturn]] void fail_conversion(const Item& item, DType dtype);

}  // namespace detail

bool operator==(const Array& a, const Array& b);  // GCC does not export a mere friend

/// A frozen tensor of any element type, row-major. Copying one shares its elements, which never change.
class Array {
 public:
  /// Stands for a missing row in `take`.
  static constexpr std::size_t no_row = static_cast<std::size_t>(-1);

  /// No rows of float64.
  Array() = default;
  /// From a number, text, a range of either, or an xtensor expression. A moved vector or xtensor is not copied.
  template <detail::ArraySource T>
  Array(T&& x)  // NOLINT(*-forwarding-reference-overload)
      : Array(detail::Converter<std::remove_cvref_t<T>>::borrow(std::forward<T>(x)).owned().as_given(true)) {}

  /// `rows` missing rows.
  static Array blank(DType dtype, std::size_t rows, const Shape& cell = {});
  /// Numbers that lie row-major at `data`, without a copy unless they are misaligned. `owner` keeps them alive, and is
  /// dropped when the last array or value has let go of them. Nobody may write to them until then.
  static Array adopt(DType dtype, const Shape& shape, const void* data, std::shared_ptr<const void> owner);
  /// The same as a copy, so that the caller may go on writing to them.
  static Array copy_of(DType dtype, const Shape& shape, const void* data);
  /// For the library's own use: numbers laid out in `data`; for strings, each one's end offset in `text`.
  static Array from_bytes(DType dtype, const Shape& shape, detail::Bytes data, detail::Bytes text = {});

  DType dtype() const { return dtype_; }
  Shape shape() const;
  bool is_scalar() const { return scalar_; }
  /// The extent of dimension 0; 1 for a scalar.
  std::size_t rows() const { return rows_; }
  /// The shape of one row.
  const Shape& cell() const { return cell_; }
  std::size_t cell_size() const { return cell_size_; }
  /// The number of elements.
  std::size_t size() const { return rows_ * cell_size_; }
  bool empty() const { return size() == 0; }

  /// Element `i`, counted row-major. What is missing comes as `std::monostate`. That includes NaN, unless it is that
  /// of a stat that has failed.
  Item item(std::size_t i) const;
  /// Whether the row is recorded as missing or, in floats, all its elements are.
  bool is_missing(std::size_t row) const;
  /// The rows recorded as missing, which hold 0 or "". Always empty for floats.
  std::vector<RowRange> missing_rows() const;

  /// Converted as `Dir::get` does.
  template <class T>
  T as() const {
    return detail::Converter<T>::from(*this);
  }
  /// In another type, if nothing but floating-point rounding is lost; else throws `Errc::wrong_type`.
  Array astype(DType dtype) const;
  /// The same elements in another shape. A row is missing if any of its elements was.
  Array reshaped(const Shape& shape) const;
  /// Some rows, sharing their elements.
  Array slice(std::size_t begin, std::size_t end) const;
  /// A copy of the given rows, in that order.
  Array take(std::span<const std::size_t> rows) const;
  /// With exactly these rows recorded as missing. They must be in order and apart.
  Array with_missing(std::span<const RowRange> rows) const;

  /// Equal type, shape, missing rows and element bytes.
  friend bool operator==(const Array& a, const Array& b);

  /// The elements of a numeric array whose type is `T`. Unchecked; `View` checks.
  template <detail::Number T>
  std::span<const T> numbers() const {
    return data_.as<T>();
  }
  /// Element `i` of a string array. Unchecked.
  std::string_view text(std::size_t i) const {
    const auto ends = data_.as<std::uint64_t>();
    const std::size_t begin = i == 0 ? text_begin_ : ends[i - 1];
    return {text_.data() + begin, ends[i] - begin};
  }
  /// All the text of a string array, end to end.
  std::string_view text() const { return text_.view().substr(text_begin_); }
  const detail::Bytes& bytes() const { return data_; }
  bool has_missing_rows() const { return !gaps_.empty(); }

  // For the library's own use: `missing_rows` and `with_missing` at one bit a row.
  const detail::RowMarks& gaps() const { return gaps_; }
  Array with_gaps(const detail::RowMarks& gaps) const;
  // For the library's own use: whether these are a program's own numbers, in which a NaN has failed once it is
  // appended. What is read from a store or a table is not, since it tells its gaps from its failed numbers already.
  bool is_given() const { return is_given_; }
  Array as_given(bool is_given) && {
    is_given_ = is_given;
    return std::move(*this);
  }

 private:
  friend class detail::Builder;
  Array owned() &&;
  void set_shape(const Shape& shape);

  DType dtype_ = DType::float64;
  bool scalar_ = false;
  bool is_given_ = false;
  std::size_t rows_ = 0;
  Shape cell_;
  std::size_t cell_size_ = 1;
  std::size_t text_begin_ = 0;
  detail::Bytes data_;
  detail::Bytes text_;
  detail::RowMarks gaps_;
};

namespace detail {

/// How many elements are `failed_number`.
std::size_t count_failed(const Array& array);
/// Those of the rows in `marks` that `array` has, and that hold 0 or "" as a missing row does.
RowMarks blank_rows(const Array& array, const RowMarks& marks);

}  // namespace detail

/// An `Array` whose element type is known. `View<std::string>` gives `std::string_view`s.
template <Element T>
class View : public Array {
 public:
  using value_type = T;

  View() : Array(blank(dtype_of<T>, 0)) {}
  /// Throws `Errc::wrong_type` unless `array` holds exactly `T`.
  explicit View(Array array) : Array(std::move(array)) {
    if (dtype() == dtype_of<T>) return;
    detail::fail(Errc::wrong_type, "it holds {}, not {}", to_string(dtype()), to_string(dtype_of<T>));
  }

  /// Element `i`, counted row-major. Unchecked.
  decltype(auto) operator[](std::size_t i) const {
    if constexpr (detail::Number<T>) {
      return data()[i];
    } else {
      return text(i);
    }
  }
  decltype(auto) front() const { return (*this)[0]; }
  decltype(auto) back() const { return (*this)[size() - 1]; }
  const T* data() const requires detail::Number<T> { return reinterpret_cast<const T*>(bytes().data()); }

  struct TextIterator {
    using value_type = std::string_view;
    using difference_type = std::ptrdiff_t;
    using iterator_category = std::input_iterator_tag;
    using reference = std::string_view;
    using pointer = void;
    std::string_view operator*() const { return array->text(i); }
    TextIterator& operator++() {
      ++i;
      return *this;
    }
    TextIterator operator++(int) { return {array, i++}; }
    bool operator==(const TextIterator&) const = default;
    const Array* array = nullptr;
    std::size_t i = 0;
  };
  auto begin() const { return iterator_at(0); }
  auto end() const { return iterator_at(size()); }

 private:
  auto iterator_at(std::size_t i) const {
    if constexpr (detail::Number<T>) {
      return data() + i;
    } else {
      return TextIterator{this, i};
    }
  }
};

}  // namespace datafs
