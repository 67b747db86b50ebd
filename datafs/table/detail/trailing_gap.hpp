// Telling a series that has ended in NaN from one that has a value only now and then.
#pragma once

#include <algorithm>

#include "datafs/store/array.hpp"

namespace datafs::detail {

/// Is given a series row by row.
class TrailingGap {
 public:
  void add(bool is_missing) {
    if (is_missing) {
      ++length_;
      return;
    }
    longest_before_ = std::max(longest_before_, std::exchange(length_, 0));
    ++values_;
  }
  std::size_t length() const { return length_; }
  /// Whether it is much longer than any gap between the values, of which it takes two to know.
  bool is_an_ending() const { return values_ > 1 && length_ > 2 * longest_before_; }

 private:
  std::size_t length_ = 0;
  std::size_t longest_before_ = 0;
  std::size_t values_ = 0;
};

inline TrailingGap trailing_gap(const Array& series) {
  TrailingGap gap;
  for (std::size_t row = 0; row < series.rows(); ++row) gap.add(series.is_missing(row));
  return gap;
}

}  // namespace datafs::detail
