#include "datafs/store/row_marks.hpp"

#include <algorithm>
#include <bit>

namespace datafs::detail {
namespace {

constexpr std::size_t word_rows = RowMarks::word_rows;
constexpr std::size_t word_bytes = sizeof(std::uint64_t);

std::uint64_t lowest_bits(std::size_t count) {
  return count >= word_rows ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

}  // namespace

RowMarks::RowMarks(std::span<const RowRange> ranges, std::size_t rows) {
  if (ranges.empty()) return;
  RowMarker marker;
  marker.reserve(std::min(rows, ranges.back().end));
  for (const RowRange& range : ranges) marker.mark({range.begin, std::min(range.end, rows)});
  *this = marker.pin();
}

RowMarks RowMarks::from_bytes(std::string_view bytes) {
  RowMarker marker;
  marker.reserve(8 * bytes.size());
  for (std::size_t at = 0; at < bytes.size(); at += word_bytes) {
    std::uint64_t bits = 0;
    bytes.copy(reinterpret_cast<char*>(&bits), word_bytes, at);
    marker.mark_bits(8 * at, bits);
  }
  return marker.pin();
}

std::string RowMarks::to_bytes() const {
  std::string bytes(words_.view());
  bytes.append(reinterpret_cast<const char*>(&last_), word_bytes);
  bytes.resize((end() + 7) / 8);
  return bytes;
}

std::size_t RowMarks::end() const { return shared_words() * word_rows + std::bit_width(last_); }

RowRange RowMarks::range_from(std::size_t row) const {
  const std::size_t stop = end();
  const auto first_from = [&](std::size_t at, bool marked) {
    for (; at < stop; at += word_rows - at % word_rows) {
      const std::uint64_t bits = word(at / word_rows);
      const std::uint64_t ahead = (marked ? bits : ~bits) >> at % word_rows;
      if (ahead != 0) return at + static_cast<std::size_t>(std::countr_zero(ahead));
    }
    return at;
  };
  const std::size_t begin = first_from(row, true);
  return {begin, first_from(begin, false)};
}

std::vector<RowRange> RowMarks::ranges() const {
  std::vector<RowRange> all;
  all.reserve(count_ranges());
  for (RowRange range = range_from(0); range.begin < end(); range = range_from(range.end)) all.push_back(range);
  return all;
}

std::size_t RowMarks::count_ranges() const {
  std::size_t count = 0;
  std::uint64_t row_before = 0;
  for (std::size_t i = 0; i <= shared_words(); ++i) {
    const std::uint64_t bits = word(i);
    count += static_cast<std::size_t>(std::popcount(bits & ~(bits << 1 | row_before)));
    row_before = bits >> (word_rows - 1);
  }
  return count;
}

RowMarks RowMarks::slice(std::size_t begin, std::size_t end) const {
  if (begin == 0 && end >= this->end()) return *this;
  end = std::min(end, this->end());
  if (begin >= end) return {};
  RowMarker part;
  part.reserve(end - begin);
  const std::size_t shift = begin % word_rows;
  for (std::size_t row = begin; row < end; row += word_rows) {
    const std::uint64_t low = word(row / word_rows) >> shift;
    const std::uint64_t high = shift == 0 ? 0 : word(row / word_rows + 1) << (word_rows - shift);
    part.mark_bits(row - begin, (low | high) & lowest_bits(end - row));
  }
  return part.pin();
}

void RowMarker::reserve(std::size_t rows) {
  const std::size_t needed = rows / word_rows * word_bytes;
  if (needed > words_.size()) words_.reserve(needed - words_.size());
}

void RowMarker::mark_word(std::size_t index, std::uint64_t bits) noexcept {
  if (bits == 0) return;
  for (; words_.size() < index * word_bytes; last_ = 0) words_.put(&last_, word_bytes);
  last_ |= bits;
}

void RowMarker::mark_bits(std::size_t first, std::uint64_t bits) noexcept {
  const std::size_t shift = first % word_rows;
  mark_word(first / word_rows, bits << shift);
  if (shift != 0) mark_word(first / word_rows + 1, bits >> (word_rows - shift));
}

void RowMarker::mark(RowRange range) noexcept {
  for (std::size_t row = range.begin; row < range.end; row += word_rows) mark_bits(row, lowest_bits(range.end - row));
}

void RowMarker::mark(const RowMarks& marks, std::size_t first) noexcept {
  for (std::size_t i = 0; i <= marks.shared_words(); ++i) mark_bits(first + i * word_rows, marks.word(i));
}

void RowMarker::truncate(std::size_t rows) noexcept {
  const auto words = words_.bytes().as<std::uint64_t>();
  std::size_t index = rows / word_rows;
  if (index > words.size()) return;
  last_ = (index == words.size() ? last_ : words[index]) & lowest_bits(rows % word_rows);
  while (last_ == 0 && index > 0) last_ = words[--index];
  words_.truncate(index * word_bytes);
}

RowMarks RowMarker::pin() const {
  RowMarks marks;
  marks.words_ = words_.bytes();
  marks.last_ = last_;
  return marks;
}

}  // namespace datafs::detail
