#pragma once

#include "datafs/log/pending.hpp"
#include "datafs/store/series.hpp"

namespace datafs::detail {

/// A column of a level, and what is staged for its next commit.
struct LogColumn {
  enum class Staged : std::uint8_t { nothing, bits, bytes, rows };

  /// The value must be loaded.
  explicit LogColumn(Handle value);

  bool holds_doubles() const { return form == RowForm::number && dtype == DType::float64; }
  /// Its elements, or none if reading them would have to wait.
  Bytes bytes_at_hand() const;
  /// What a program has given, in this column's type and cell, with each NaN as `failed_number`.
  Array rows_of(const Array& given, Rows how) const;

  /// Stages a plain number, given as its bytes.
  void stage(std::uint64_t number) {
    bits = number;
    staged = Staged::bits;
  }
  /// Stages a cell or a string, which must stay where it is until the commit.
  void stage_bytes(std::string_view row) {
    bytes = row;
    staged = Staged::bytes;
  }
  void stage(Array array) {
    rows = std::move(array);
    staged = Staged::rows;
  }
  void stage(const Item& item);
  /// Stages what `from` holds, if it has been set for the open row.
  void stage(Pending& from) {
    const std::uint64_t number = from.latest(from.times_staged);
    if (from.times_staged == from.times_taken.load(std::memory_order_relaxed)) return;
    if (form == RowForm::number) return stage(number);
    if (from.row) return stage(*from.row);
    stage_bytes({from.buffer.data(), from.buffer_used});
  }
  /// Makes `rows` of what is staged, if anything is.
  void stage_as_rows();
  void unstage() {
    if (std::exchange(staged, Staged::nothing) == Staged::rows) rows = {};
  }

  // These two need the value's lock.
  /// Whether the value has exactly `row` rows, and room for what is staged or else for a missing row.
  bool can_put(std::size_t row) const {
    if (slot->byte_size() != row * row_size || staged == Staged::rows) return false;
    if (staged == Staged::nothing && !slot->can_mark(row)) return false;
    if (form == RowForm::number) return slot->has_room();
    if (form == RowForm::other || slot->rows() != row) return false;
    return slot->has_room_for(staged == Staged::bytes ? bytes.size() : form == RowForm::cell ? row_size : 0);
  }
  [[gnu::always_inline]] void put(std::size_t row) noexcept {
    slot->fetch_ahead();
    if (staged == Staged::bits) [[likely]] {
      put_bits();
    } else if (staged == Staged::bytes) {
      slot->put_row(bytes);
    } else {
      slot->put_missing(row);
    }
    staged = Staged::nothing;
  }

  Slot* slot = nullptr;
  Pending* pending = nullptr;  // of the stat that is set at this level, unless that is a histogram
  std::uint64_t bits = 0;
  std::size_t row_size = 0;  // in bytes, without text
  Staged staged = Staged::nothing;
  RowForm form = RowForm::other;
  DType dtype = DType::float64;
  std::string_view bytes;
  Shape cell;
  Array rows;
  Handle handle;

 private:
  void put_bits() const noexcept {
    const auto put_as = [&]<class T>(T number) {
      std::memcpy(&number, &bits, sizeof number);
      slot->put(number);
    };
    if (row_size == 8) [[likely]] {
      return put_as(std::uint64_t{});
    }
    if (row_size == 4) return put_as(std::uint32_t{});
    if (row_size == 2) return put_as(std::uint16_t{});
    put_as(std::uint8_t{});
  }
};

}  // namespace datafs::detail
