// Dragonbox finds a float's shortest digits. Laying them out takes fmt longer than that, so this does it in registers:
// it always writes all 17 places, and what is too much is written over or left beyond the returned end.
#if __has_include(<dragonbox/dragonbox.h>)
#include <dragonbox/dragonbox.h>
#endif

#include <array>
#include <charconv>

#include "datafs/table/detail/number_text.hpp"

namespace datafs::detail {
namespace {

// Between these counts of digits before the point, a number needs no exponent: from 0.0001 to below 1e16.
constexpr int fewest_plain = -3;
constexpr int most_plain = 16;

__extension__ using SixteenChars = unsigned __int128;

struct Digits {
  char first = '0';
  SixteenChars rest = 0;  // padded with '0'; the lowest byte comes first
  int count = 0;
  int before_point = 0;  // 0 or less for a number below 1
};

#if __has_include(<dragonbox/dragonbox.h>)
constexpr int most_digits = 17;
constexpr auto powers_of_ten = [] {
  std::array<std::uint64_t, most_digits + 1> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

// Of a number below 1e8. Each step splits all the word's fields at once, dividing by a multiplication and a shift.
std::uint64_t eight_chars(std::uint64_t x) {
  constexpr std::uint64_t all_zeros = 0x3030303030303030;
  const std::uint64_t fours = x / 10000 | x % 10000 << 32;
  const std::uint64_t fours_by_100 = fours * 10486 >> 20 & 0x7F0000007F;
  const std::uint64_t twos = fours_by_100 | (fours - fours_by_100 * 100) << 16;
  const std::uint64_t twos_by_10 = twos * 103 >> 10 & 0x000F000F000F000F;
  return (twos_by_10 | (twos - twos_by_10 * 10) << 8) + all_zeros;
}

int count_digits(std::uint64_t x) {
  const int at_least = static_cast<int>(std::bit_width(x)) * 1233 >> 12;  // times log10(2)
  return at_least + (x >= powers_of_ten[static_cast<std::size_t>(at_least)] ? 1 : 0);
}

template <class T>
Digits shortest_digits(T x) {
  const auto decimal = jkj::dragonbox::to_decimal(x, jkj::dragonbox::policy::sign::ignore);
  const int count = count_digits(decimal.significand);
  const std::uint64_t places = decimal.significand * powers_of_ten[static_cast<std::size_t>(most_digits - count)];
  const std::uint64_t middle = places / powers_of_ten[8] % powers_of_ten[8];
  return {.first = static_cast<char>('0' + places / powers_of_ten[most_digits - 1]),
          .rest = eight_chars(middle) | SixteenChars{eight_chars(places % powers_of_ten[8])} << 64,
          .count = count,
          .before_point = count + decimal.exponent};
}

#else
// Where Dragonbox is not packaged, as on conda-forge. It gives the same digits, more slowly.
template <class T>
Digits shortest_digits(T x) {
  std::array<char, longest_number> text{};
  const char* end =
      std::to_chars(text.data(), text.data() + text.size(), std::abs(x), std::chars_format::scientific).ptr;
  const char* e = std::find(std::as_const(text).data(), end, 'e');
  Digits digits{.first = text[0],
                .count = std::max(1, static_cast<int>(e - text.data()) - 1),
                .before_point = std::atoi(e + 1) + 1};
  std::memset(&digits.rest, '0', sizeof digits.rest);
  std::memcpy(&digits.rest, &text[2], static_cast<std::size_t>(digits.count - 1));
  return digits;
}
#endif

void put_chars(char* out, SixteenChars chars) { std::memcpy(out, &chars, sizeof chars); }

// 1.25e+20
char* write_with_exponent(char* out, const Digits& digits) {
  out[0] = digits.first;
  out[1] = '.';
  put_chars(out + 2, digits.rest);
  return fmt::format_to(out + (digits.count > 1 ? digits.count + 1 : 1), FMT_COMPILE("e{:+03}"),
                        digits.before_point - 1);
}

// 0.00125
char* write_below_one(char* out, const Digits& digits) {
  std::copy_n("0.000000", 8, out);
  out += 2 - digits.before_point;
  out[0] = digits.first;
  put_chars(out + 1, digits.rest);
  return out + digits.count;
}

// 12.5 and 1250
char* write_from_one(char* out, const Digits& digits) {
  const int point = digits.before_point;
  out[0] = digits.first;
  put_chars(out + 1, digits.rest);
  out[point] = '.';
  put_chars(out + point + 1, digits.rest >> (8 * (point - 1)));
  return out + (point >= digits.count ? point : digits.count + 1);
}

template <class T>
char* write_shortest(char* out, T x) {
  *out = '-';
  out += std::signbit(x) ? 1 : 0;
  if (x == 0) return std::copy_n("0", 1, out);
  if (is_infinite(x)) return std::copy_n("inf", 3, out);
  const Digits digits = shortest_digits(x);
  if (digits.before_point < fewest_plain || digits.before_point > most_plain) return write_with_exponent(out, digits);
  return digits.before_point <= 0 ? write_below_one(out, digits) : write_from_one(out, digits);
}

}  // namespace

char* write_float(char* out, double x) { return write_shortest(out, x); }
char* write_float(char* out, float x) { return write_shortest(out, x); }

}  // namespace datafs::detail
