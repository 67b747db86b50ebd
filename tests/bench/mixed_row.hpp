// The row that every logger is given: 16 floats, a word, a tensor of 4 floats, and an integer that is sometimes unset.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace bench {

inline constexpr std::size_t columns = 16;
/// The rows that a peer gets at once, where it takes batches.
inline constexpr std::size_t batch_rows = 10000;

inline double number(std::size_t row, std::size_t column) { return static_cast<double>(row + column) * 0.37; }

inline std::string_view word(std::size_t row) {
  static constexpr std::array<std::string_view, 4> words = {"warm-up", "train", "validate", "checkpoint"};
  return words[row % words.size()];
}

inline std::array<float, 4> tensor(std::size_t row) {
  const auto x = static_cast<float>(row);
  return {x, x + 1, x + 2, x + 3};
}

inline bool has_integer(std::size_t row) { return row % 3 != 0; }

/// The row as one record, which is how the peers take it most quickly. An unset integer is -1.
struct PackedRow {
  PackedRow() = default;
  explicit PackedRow(std::size_t row)
      : cell(tensor(row)), integer(has_integer(row) ? static_cast<std::int64_t>(row) : -1) {
    for (std::size_t c = 0; c < columns; ++c) numbers[c] = number(row, c);
    word(row).copy(text.data(), text.size());
  }

  std::array<double, columns> numbers{};
  std::array<float, 4> cell{};
  std::int64_t integer = 0;
  std::array<char, 16> text{};
};

}  // namespace bench
