#include "datafs/io/json/saved_gaps.hpp"

#include <algorithm>

#include "datafs/io/json/json.hpp"

namespace datafs::detail {
namespace {

constexpr std::string_view base64_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr unsigned digit_bits = 6;

void append_base64(std::string& out, std::string_view bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view three = bytes.substr(at, 3);
    unsigned bits = 0;
    for (std::size_t i = 0; i < three.size(); ++i)
      bits |= unsigned{static_cast<unsigned char>(three[i])} << (16 - 8 * i);
    for (std::size_t i = 0; i < 4; ++i)
      out += i <= three.size() ? base64_digits[bits >> (3 - i) * digit_bits & 63] : '=';
  }
}

std::string from_base64(std::string_view text) {
  std::string bytes;
  unsigned bits = 0;
  unsigned count = 0;
  for (const char digit : text.substr(0, text.find_last_not_of('=') + 1)) {
    const std::size_t value = base64_digits.find(digit);
    if (value == std::string_view::npos) fail(Errc::malformed, "the bits of missing rows are not base64");
    bits = bits << digit_bits | static_cast<unsigned>(value);
    count += digit_bits;
    if (count < 8) continue;
    count -= 8;
    bytes += static_cast<char>(bits >> count);
  }
  return bytes;
}

[[noreturn]] void refuse_ranges() { fail(Errc::malformed, "missing rows are not ranges in order"); }

}  // namespace

SavedGaps SavedGaps::of(const RowMarks& marks, std::size_t& allowance) {
  constexpr std::size_t letters_of_a_range = 16;
  const std::size_t count = marks.count_ranges();
  if (count > 1 && count * letters_of_a_range > marks.end() / digit_bits) {
    if (count > allowance) return {.bits = marks};
    allowance -= count;
  }
  return {.ranges = marks.ranges()};
}

RowMarks SavedGaps::within(std::size_t rows) const {
  return bits.empty() ? RowMarks(ranges, rows) : bits.slice(0, rows);
}

RowMarks SavedGaps::between(std::size_t begin, std::size_t end) const {
  if (!bits.empty()) return bits.slice(begin, end);
  std::vector<RowRange> some;
  auto range = std::ranges::upper_bound(ranges, begin, {}, &RowRange::end);
  for (; range != ranges.end() && range->begin < end; ++range)
    some.push_back({std::max(range->begin, begin) - begin, range->end - begin});
  return {some, end - begin};
}

void SavedGaps::append_json(std::string& out) const {
  out += '[';
  for (const RowRange& range : ranges)
    fmt::format_to(std::back_inserter(out), "{}[{}, {}]", &range == ranges.data() ? "" : ", ", range.begin, range.end);
  if (!bits.empty()) {
    out += '"';
    append_base64(out, bits.to_bytes());
    out += '"';
  }
  out += ']';
}

// Version 1 may list millions of ranges, which as `Meta` would take many times their text. So each list of them
// leaves only its position in `lists_` behind.
JsonWithGaps::JsonWithGaps(std::string_view text, std::size_t depth) {
  const auto take_range = [&](Meta::List& list, Meta element) {
    if (element.is<std::string>() && list.empty()) return list.push_back(std::move(element));
    if (element.list().size() != 2 || (!list.empty() && list.front().is<std::string>())) refuse_ranges();
    if (list.empty()) {
      list.emplace_back(lists_.size());
      lists_.emplace_back();
    }
    std::vector<RowRange>& ranges = lists_.back();
    const RowRange range{element.list()[0].as<std::size_t>(), element.list()[1].as<std::size_t>()};
    if (range.begin >= range.end || (!ranges.empty() && range.begin <= ranges.back().end)) refuse_ranges();
    ranges.push_back(range);
  };
  top_ = parse_long_json(text, {depth, "missing", take_range});
}

SavedGaps JsonWithGaps::take_gaps(const Meta& object) {
  const Meta::List& list = object["missing"].list();
  if (list.empty()) return {};
  if (const auto* text = std::get_if<std::string>(&list.front().variant()))
    return {.bits = RowMarks::from_bytes(from_base64(*text))};
  return {.ranges = std::move(lists_.at(list.front().as<std::size_t>()))};
}

Array apply_missing(const Array& array, const SavedGaps& gaps, std::size_t first_row) {
  if (gaps.empty() || array.empty()) return array;
  return array.with_gaps(blank_rows(array, gaps.between(first_row, first_row + array.rows())));
}

}  // namespace datafs::detail
