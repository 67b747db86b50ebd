// Where a stat's value waits for its row. Only log.hpp needs this.
#pragma once

#include <atomic>
#include <optional>

#include "datafs/base/strings.hpp"
#include "datafs/store/convert.hpp"
#include "datafs/store/failures.hpp"
#include "datafs/store/lock.hpp"

namespace datafs::detail {

/// What one row of a column is. All but `other` can be logged without making an `Array`.
enum class RowForm : std::uint8_t {
  number,  ///< of at most 8 bytes
  cell,    ///< of numbers
  text,    ///< one string
  other,
};

/// A stat's value for the open row. A plain number is set under no lock; other values are set under the log's mutex.
///
/// Numbers go to two places by turns, and the count says which has the latest. So a thread that ends a row meanwhile
/// gets a number together with its own count, and no assignment lands in two rows.
struct Pending {
  void put(std::uint64_t number) noexcept {
    const std::uint64_t times = times_set.load(std::memory_order_relaxed) + 1;
    bits[times % 2].store(number, std::memory_order_release);
    times_set.store(times, std::memory_order_release);
  }
  /// The latest number. It notes that number's count in `times`.
  std::uint64_t latest(std::uint64_t& times) const noexcept {
    for (;;) {
      const std::uint64_t before = times_set.load(std::memory_order_acquire);
      const std::uint64_t number = bits[before % 2].load(std::memory_order_acquire);
      if (times_set.load(std::memory_order_relaxed) != before) [[unlikely]] {
        continue;
      }
      times = before;
      return number;
    }
  }
  bool is_set() const noexcept {
    return times_set.load(std::memory_order_relaxed) != times_taken.load(std::memory_order_relaxed);
  }
  bool was_last_set_by_this_thread() const noexcept { return setter.load(std::memory_order_relaxed) == this_thread(); }
  /// Makes this thread the setter. Returns whether another's value is still waiting for its row.
  bool take_over() noexcept {
    const void* before = setter.exchange(this_thread());
    return before != nullptr && before != this_thread() && is_set();
  }

  /// `buffer` must be large enough.
  void put(std::string_view bytes) noexcept {
    buffer_used = bytes.copy(buffer.data(), bytes.size());
    times_set.store(times_set.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }
  void mark_failures_in_buffer() noexcept { mark_failures(dtype, buffer.data(), buffer_used); }
  bool is_plain() const noexcept { return form == RowForm::number; }

  RowForm form = RowForm::other;
  DType dtype = DType::float64;
  std::size_t row_size = 0;  // in bytes, without text
  std::array<std::atomic<std::uint64_t>, 2> bits{};
  std::atomic<const void*> setter = nullptr;
  std::atomic<std::uint64_t> times_set = 0;
  std::uint64_t times_staged = 0;              // `times_set` when the row in hand was staged
  std::atomic<std::uint64_t> times_taken = 0;  // and when the last committed one was
  std::vector<char> buffer;                    // begins with a cell or a string, unless `row` holds it
  std::size_t buffer_used = 0;
  std::optional<Array> row;
};

/// The bytes that a stat of type `T` keeps of `x`, if it converts and they fit.
template <Element T, class U>
bool to_plain_bits(const U& x, std::uint64_t& bits) {
  if constexpr (Number<T> && Number<U> && sizeof(T) <= sizeof bits) {
    T to{};
    if (!convert(x, to)) return false;
    std::memcpy(&bits, &to, sizeof to);
    mark_failures<T>(&bits, sizeof to);
    return true;
  } else {
    return false;
  }
}

/// The same for a type that is known only at run time.
template <Number U>
bool to_plain_bits(DType dtype, const U& x, std::uint64_t& bits) {
  if (dtype == dtype_of<U>) [[likely]] {
    return to_plain_bits<U>(x, bits);
  }
  return visit(dtype, [&]<class T>(std::type_identity<T>) { return to_plain_bits<T>(x, bits); });
}

template <class U, class T>
concept NumbersOf = FlatRange<U> && Number<T> && Number<ItemOf<U>> && dtype_of<ItemOf<U>>
== dtype_of<T>&& requires(const U& x) { std::data(x); };

/// The bytes of `x`, if they are one row of a stat of type `T` as they stand.
template <Element T, class U>
std::optional<std::string_view> to_row_bytes(const Pending& pending, const U& x) {
  if constexpr (Text<T> && Text<U>) {
    if (pending.form == RowForm::text && is_utf8(x)) return std::string_view(x);
  } else if constexpr (NumbersOf<U, T>) {
    if (pending.form == RowForm::cell && std::size(x) * sizeof(T) == pending.row_size)
      return std::string_view(reinterpret_cast<const char*>(std::data(x)), pending.row_size);
  }
  return std::nullopt;
}

}  // namespace datafs::detail
