// fmt finds a float's shortest digits. Laying them out takes it longer than that, so this does it with few branches.
#include <fmt/format.h>

#include <array>

#include "datafs/table/detail/number_text.hpp"

namespace datafs::detail {
namespace {

// Splits a number below 1e8 into halves, quarters and digits, all in one word.
std::uint64_t eight_digits(std::uint64_t x) {
  const std::uint64_t halves = x / 10000 | x % 10000 << 32;
  const std::uint64_t hundreds = halves * 10486 >> 20 & 0x7F0000007F;
  const std::uint64_t quarters = hundreds | (halves - hundreds * 100) << 16;
  const std::uint64_t tens = quarters * 103 >> 10 & 0x000F000F000F000F;
  return (tens | (quarters - tens * 10) << 8) + 0x3030303030303030;
}

constexpr auto powers_of_ten = [] {
  std::array<std::uint64_t, 17> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

template <class T>
char* write_shortest(char* out, T x) {
  *out = '-';
  out += std::signbit(x) ? 1 : 0;
  if (x == 0 || is_infinite(x)) return x == 0 ? std::copy_n("0", 1, out) : std::copy_n("inf", 3, out);
  const auto decimal = fmt::detail::dragonbox::to_decimal(std::abs(x));
  const int count = fmt::detail::count_digits(static_cast<std::uint64_t>(decimal.significand));
  const int whole = count + decimal.exponent;  // the digits before the point

  // All 17 places are written, from registers; what is too much gets written over.
  __extension__ using Sixteen = unsigned __int128;
  const std::uint64_t places = decimal.significand * powers_of_ten[static_cast<std::size_t>(17 - count)];
  const auto first = static_cast<char>('0' + places / powers_of_ten[16]);
  const Sixteen rest = eight_digits(places / 100000000 % 100000000) | Sixteen{eight_digits(places % 100000000)} << 64;
  const auto put = [](char* at, Sixteen digits) { std::memcpy(at, &digits, sizeof digits); };
  if (whole <= -4 || whole > 16) {
    out[0] = first;
    out[1] = '.';
    put(out + 2, rest);
    return fmt::format_to(out + (count > 1 ? count + 1 : 1), FMT_COMPILE("e{:+03}"), whole - 1);
  }
  const int small = whole <= 0 ? 1 : 0;  // then the digits follow "0." and perhaps more zeros
  const int point = std::max(whole, 1);
  char* digits = out + small * (2 - whole);
  std::copy_n("00000000", 8, out);
  digits[0] = first;
  put(digits + 1, rest);
  out[point] = '.';
  put(digits + point + 1 - small, rest >> (8 * (point - 1)));
  return whole >= count ? out + whole : digits + count + 1 - small;
}

}  // namespace

char* write_float(char* out, double x) { return write_shortest(out, x); }
char* write_float(char* out, float x) { return write_shortest(out, x); }

}  // namespace datafs::detail
