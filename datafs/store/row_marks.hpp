// Which rows of a value are missing, at one bit a row.
#pragma once

#include <algorithm>
#include <vector>

#include "datafs/store/bytes.hpp"

namespace datafs {

/// Rows `begin` up to, but not including, `end`.
struct RowRange {
  std::size_t begin = 0;
  std::size_t end = 0;
  friend bool operator==(const RowRange&, const RowRange&) = default;
};

namespace detail {

/// A frozen set of rows. The word with the last mark is kept apart from the shared ones, as later marks change it.
class RowMarks {
 public:
  static constexpr std::size_t word_rows = 64;

  RowMarks() = default;
  /// Of ranges that are in order, the rows below `rows`.
  RowMarks(std::span<const RowRange> ranges, std::size_t rows);
  /// From `to_bytes`: row 0 is the lowest bit of the first byte.
  static RowMarks from_bytes(std::string_view bytes);
  std::string to_bytes() const;
  /// From all the words but the last, and `last_word`, which is 0 only if there are none.
  RowMarks(Bytes words, std::uint64_t last) : words_(std::move(words)), last_(last) {}
  std::uint64_t last_word() const { return last_; }

  bool empty() const { return last_ == 0; }
  bool has(std::size_t row) const { return (word(row / word_rows) >> row % word_rows & 1) != 0; }
  /// One past the last marked row.
  std::size_t end() const;
  /// The first run of marked rows from `row` on. If there is none, it begins at or after `end()`.
  RowRange range_from(std::size_t row) const;
  std::vector<RowRange> ranges() const;
  std::size_t count_ranges() const;
  /// The marks of some rows, counted from `begin`.
  RowMarks slice(std::size_t begin, std::size_t end) const;

  friend bool operator==(const RowMarks& a, const RowMarks& b) {
    return a.last_ == b.last_ && a.words_.view() == b.words_.view();
  }

 private:
  friend class RowMarker;
  std::size_t shared_words() const { return words_.size() / sizeof last_; }
  std::uint64_t word(std::size_t i) const {
    if (i < shared_words()) return words_.as<std::uint64_t>()[i];
    return i == shared_words() ? last_ : 0;
  }

  Bytes words_;
  std::uint64_t last_ = 0;
};

/// `RowMarks` that grow. Rows are marked in rising order, and only below what has been reserved.
class RowMarker {
 public:
  RowMarker() = default;
  explicit RowMarker(const RowMarks& marks) : words_(marks.words_), last_(marks.last_) {}

  void reserve(std::size_t rows);
  /// Whether `reserve` has nothing to do.
  bool has_room(std::size_t rows) const {
    return rows / RowMarks::word_rows * sizeof last_ <= std::max(words_.size(), words_.capacity());
  }
  void mark(RowRange range) noexcept;
  /// Adds `marks`, whose row 0 is `first` here.
  void mark(const RowMarks& marks, std::size_t first) noexcept;
  /// Adds the 64 rows from `first` on, for each bit that is set.
  void mark_bits(std::size_t first, std::uint64_t bits) noexcept;
  void truncate(std::size_t rows) noexcept;

  RowMarks pin() const;
  Buffer& words() { return words_; }

 private:
  void mark_word(std::size_t index, std::uint64_t bits) noexcept;

  Buffer words_;
  std::uint64_t last_ = 0;
};

}  // namespace detail
}  // namespace datafs
