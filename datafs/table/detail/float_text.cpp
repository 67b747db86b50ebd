// A float's shortest digits take one multiplication if it is of a usual size, and else come from Dragonbox. They are
// laid out in registers: all 17 places are written, and what is too much is written over or left beyond the returned
// end.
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

__extension__ using TwoWords = unsigned __int128;

struct Digits {
  char first = '0';
  TwoWords rest = 0;  // padded with '0'; the lowest byte comes first
  int count = 0;
  int before_point = 0;  // 0 or less for a number below 1
};

struct Scaled {
  std::uint64_t significand = 0;  // it may end in zeros
  int exponent = 0;
};

#if __has_include(<dragonbox/dragonbox.h>)
template <class T>
[[gnu::noinline]] Scaled any_decimal(T x) {
  namespace policy = jkj::dragonbox::policy;
  const auto decimal = jkj::dragonbox::to_decimal(x, policy::sign::ignore, policy::trailing_zero::ignore);
  return {decimal.significand, decimal.exponent};
}
#else
// Where Dragonbox is not packaged, as on conda-forge. It gives the same digits, more slowly.
template <class T>
Scaled any_decimal(T x) {
  std::array<char, longest_number> text{};
  std::to_chars(text.data(), &text.back(), std::abs(x), std::chars_format::scientific);
  Scaled decimal{.exponent = 1};
  const char* at = text.data();
  for (; *at != 'e'; ++at) {
    if (*at != '.') decimal = {10 * decimal.significand + static_cast<std::uint64_t>(*at - '0'), decimal.exponent - 1};
  }
  decimal.exponent += std::atoi(at + 1);
  return decimal;
}
#endif

constexpr int fraction_bits = 60;
constexpr std::uint64_t fixed_one = std::uint64_t{1} << fraction_bits;

// 2^-i as a number from 1 to below 10 in fixed point, times a power of ten. All these are exact, and so are their
// halves.
constexpr auto spacings = [] {
  std::array<Scaled, 86> all{{{fixed_one, 0}}};
  for (std::size_t i = 1; i < all.size(); ++i) {
    const auto [before, exponent] = all[i - 1];
    all[i] = before < 2 * fixed_one ? Scaled{5 * before, exponent - 1} : Scaled{before / 2, exponent};
  }
  return all;
}();
static_assert(spacings.back().significand % 2 == 0);

// What lies within half the floats' spacing of `x` reads back as `x`. With that spacing scaled to between 1 and 10, at
// most one multiple of ten does, and else the nearest integer. For doubles from 1e-10 to 9e15, this is exact.
template <class T>
Scaled shortest_decimal(T x) {
  constexpr int stored_bits = std::numeric_limits<T>::digits - 1;
  constexpr std::uint64_t leading_bit = FloatBits<T>::least_normal;
  const std::uint64_t stored = magnitude_bits(x) % leading_bit;
  const std::uint64_t halvings =
      std::numeric_limits<T>::max_exponent - 1 + stored_bits - magnitude_bits(x) / leading_bit;
  if (halvings >= spacings.size() || stored == 0) return any_decimal(x);  // below a power of two, floats lie closer
  const auto [spacing, exponent] = spacings[halvings];
  const TwoWords scaled = TwoWords{leading_bit + stored} * spacing;
  const auto whole = static_cast<std::uint64_t>(scaled >> fraction_bits);
  const std::uint64_t fraction = static_cast<std::uint64_t>(scaled) % fixed_one;
  const std::uint64_t past_tens = whole % 10 * fixed_one + fraction;
  const std::uint64_t nearest = whole + (fraction + whole % 2 + fixed_one / 2 - 1) / fixed_one;  // a tie goes to even
  const std::uint64_t reach = past_tens + spacing / 2;
  const std::uint64_t tens = whole - whole % 10 + (reach > 10 * fixed_one ? 10 : 0);
  const std::uint64_t takes_tens = -std::uint64_t{std::min(past_tens, 10 * fixed_one - past_tens) < spacing / 2};
  return {(tens & takes_tens) | (nearest & ~takes_tens), exponent};  // a branch would go wrong every other time
}

constexpr int most_digits = 17;

int count_digits(std::uint64_t x) {
  if (x >= powers_of_ten[15]) return x >= powers_of_ten[16] ? 17 : 16;    // as for most doubles
  const int at_least = static_cast<int>(std::bit_width(x)) * 1233 >> 12;  // times log10(2)
  return at_least + (x >= powers_of_ten[static_cast<std::size_t>(at_least)] ? 1 : 0);
}

// The last 16 digits, one in each byte. Each step splits all the fields of a vector at once.
inline TwoWords sixteen_digits(std::uint64_t x) {
  using Words = std::uint64_t __attribute__((vector_size(16)));
  using Fields = std::uint16_t __attribute__((vector_size(16)));
  const auto four = [x](std::size_t place) { return x / powers_of_ten[place] - x / powers_of_ten[place + 4] * 10000; };
  const auto fours = std::bit_cast<Fields>(Words{four(12) | four(8) << 32, four(4) | four(0) << 32});
  const Fields twos = fours / 100 | std::bit_cast<Fields>(std::bit_cast<Words>(fours % 100) << 16);
  return std::bit_cast<TwoWords>(twos / 10 | twos % 10 << 8);
}

inline Digits digits_of(Scaled decimal) {
  constexpr std::uint64_t all_zeros = 0x3030303030303030;
  const int count = count_digits(decimal.significand);
  const std::uint64_t places = decimal.significand * powers_of_ten[static_cast<std::size_t>(most_digits - count)];
  const TwoWords rest = sixteen_digits(places);
  const auto middle = static_cast<std::uint64_t>(rest), last = static_cast<std::uint64_t>(rest >> 64);
  return {.first = static_cast<char>('0' + places / powers_of_ten[most_digits - 1]),
          .rest = rest | all_zeros | TwoWords{all_zeros} << 64,
          .count = most_digits - (last != 0 ? std::countl_zero(last) : 64 + std::countl_zero(middle)) / 8,
          .before_point = count + decimal.exponent};
}

void put_chars(char* out, TwoWords chars) { std::memcpy(out, &chars, sizeof chars); }

// 1.25e+20
inline char* write_with_exponent(char* out, Digits digits) {
  out[0] = digits.first;
  out[1] = '.';
  put_chars(out + 2, digits.rest);
  out += digits.count > 1 ? digits.count + 1 : 1;
  const int exponent = digits.before_point - 1;
  *out++ = 'e';
  *out++ = exponent < 0 ? '-' : '+';
  if (std::abs(exponent) < 10) *out++ = '0';
  return fmt::format_to(out, FMT_COMPILE("{}"), std::abs(exponent));
}

// 0.00125, 12.5 and 1250. Measured numbers lie on either side of 1 by chance, so there is no branch on that.
inline char* write_plain(char* out, const Digits& digits) {
  const int is_below_one = static_cast<int>(digits.before_point < 1);
  const int zeros = is_below_one * (1 - digits.before_point);
  const int point = digits.before_point + zeros;
  const int first = zeros + is_below_one;
  const int count = zeros + digits.count;
  std::copy_n("0.000000", 8, out);
  out[first] = digits.first;
  put_chars(out + 1 + first, digits.rest);
  out[point] = '.';
  put_chars(out + zeros + point + 1, digits.rest >> (8 * (point - 1)));
  return out + (count > point ? count + 1 : point);
}

template <class T>
char* write_shortest(char* out, T x) {
  *out = '-';
  out += std::signbit(x) ? 1 : 0;
  if (x == 0) return std::copy_n("0", 1, out);
  if (is_infinite(x)) return std::copy_n("inf", 3, out);
  const Digits digits = digits_of(shortest_decimal(x));
  if (digits.before_point < fewest_plain || digits.before_point > most_plain) return write_with_exponent(out, digits);
  return write_plain(out, digits);
}

}  // namespace

char* write_float(char* out, double x) { return write_shortest(out, x); }
char* write_float(char* out, float x) { return write_shortest(out, x); }

}  // namespace datafs::detail
