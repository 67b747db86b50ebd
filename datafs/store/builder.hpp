#pragma once

#include <algorithm>
#include <memory>

#include "datafs/store/array.hpp"

namespace datafs::detail {

/// Writes `count` missing elements: NaN in floats, else zero bytes.
void fill_missing(DType dtype, char* out, std::size_t count) noexcept;

/// An `Array` that grows: the body of every value, and what parsers and reducers fill. Not thread-safe.
class Builder {
 public:
  explicit Builder(DType dtype = DType::float64, const Shape& cell = {});
  /// Shares the elements of `array` until the first write.
  explicit Builder(const Array& array);

  DType dtype() const { return dtype_; }
  bool is_scalar() const { return scalar_; }
  const Shape& cell() const;
  std::size_t rows() const { return extra_ && !extra_->cell.empty() ? extra_->rows : data_.size() / item_size(dtype_); }
  std::size_t byte_size() const { return data_.size(); }
  /// The rows so far, in O(1). Nothing done to the builder afterwards shows in them.
  Array pin() const;
  /// The same type and shape without the elements, which must not be read.
  Array outline() const;

  /// Whether `put` may add one number without `prepare`.
  bool has_room() const { return data_.size() < room_; }
  template <Number T>
  void put(T x) noexcept {
    *reinterpret_cast<T*>(data_.extend(sizeof x)) = x;
  }
  /// Readies the cache for later `put`s. The processor does not, for as many columns as a table has.
  void fetch_ahead() const noexcept { __builtin_prefetch(data_.bytes().data() + data_.size() + 256, 1); }
  /// Whether `put_row` may add `size` bytes without `prepare`. Only for cells of numbers, and single strings.
  bool has_room_for(std::size_t size) const {
    if (!extra_ || size + text_end_size > extra_->room) return false;
    return dtype_ == DType::string ? data_.has_room(text_end_size) && extra_->text.has_room(size)
                                   : data_.has_room(size);
  }
  void put_row(std::string_view bytes) noexcept {
    extra_->room -= bytes.size() + text_end_size;
    ++extra_->rows;
    if (dtype_ != DType::string) return data_.put(bytes.data(), bytes.size());
    extra_->text.put(bytes.data(), bytes.size());
    put(std::uint64_t{extra_->text.size()});
  }
  /// Whether `put_missing` may add `row`, the next, given room for its elements.
  bool can_mark(std::size_t row) const { return has_nan(dtype_) || (extra_ && extra_->gaps.has_room(row + 1)); }
  void put_missing(std::size_t row) noexcept;
  /// Leaves no room until the next append.
  void close_room() { limit_room(0); }
  /// The same once `bytes` more have been put.
  void limit_room(std::size_t bytes) {
    room_ = bytes == 0 ? 0 : std::min(room_, data_.size() + bytes);
    if (extra_) extra_->room = std::min(extra_->room, bytes);
  }

  /// Adds a row to a builder of type `T` whose cell is `()`.
  template <Number T>
  void push(T x) {
    if (has_room()) {
      put(x);
    } else {
      append(Array::from_bytes(dtype_, {}, Bytes::borrow(&x, sizeof x)));
    }
  }
  /// The same for strings. Throws unless `text` is UTF-8.
  void push_text(std::string_view text);
  /// The same for any type, converting as `Array::astype` does.
  void push_item(const Item& item);
  /// Makes room for `rows` more rows of numbers.
  void reserve(std::size_t rows);

  /// An append in two steps, so that several builders take their rows all or none: `missing` rows, then `rows`, if
  /// given, whose type and cell must be the builder's. `prepare` changes nothing that shows.
  void prepare(std::size_t missing, const Array* rows);
  void finish(std::size_t missing, const Array* rows) noexcept;
  void append(const Array& rows);
  void append_missing(std::size_t rows);

  void truncate(std::size_t rows) noexcept;
  /// The numbers, writable, in place unless they are pinned.
  char* edit() { return data_.edit(); }
  /// After an edit: a missing row that now holds anything but zeros is missing no more.
  void unmark_filled_rows();
  bool is_shared() const { return !data_.exclusive(); }

  /// Its memory, each part of which only grows with appends: the elements, the text, and the marks of missing rows.
  static constexpr std::size_t parts = 3;
  Bytes part(std::size_t index) const;
  std::size_t size_of_parts() const;
  /// Before a pin that will be held for long; see `Buffer::make_headroom`.
  void make_headroom() noexcept {
    data_.make_headroom();
    room_ = std::min(room_, data_.capacity());
  }
  /// Exchanges a part for the same bytes elsewhere.
  void swap_part(std::size_t index, Buffer& same) noexcept;

 private:
  static constexpr std::size_t text_end_size = sizeof(std::uint64_t);

  // What most values lack, kept apart so that a plain number stays small.
  struct Extra {
    Shape cell;
    std::size_t cell_size = 1;
    std::size_t rows = 0;  // only if `cell` is not empty; else the data's size tells
    std::size_t room = 0;  // the bytes that `put_row` may still add, if the buffers have them
    Buffer text;
    RowMarker gaps;
  };
  Extra& extra();
  std::size_t cell_size() const { return extra_ ? extra_->cell_size : 1; }
  bool marks_gaps() const { return !has_nan(dtype_) && cell_size() != 0; }
  void open_room() noexcept;
  void fill_missing_rows(std::size_t first, std::size_t count) noexcept;

  Buffer data_;
  std::size_t room_ = 0;
  std::unique_ptr<Extra> extra_;
  DType dtype_;
  bool scalar_ = false;
};

}  // namespace datafs::detail
