#include "datafs/io/text/usual_rows.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include "datafs/table/detail/number_text.hpp"

namespace datafs::detail {
namespace {

constexpr bool is_little_endian = std::endian::native == std::endian::little;
constexpr std::ptrdiff_t most_looked_ahead = 64;

__extension__ using Product = unsigned __int128;

// Its first 64 bits, rounded down, times a power of two.
struct PowerOfTen {
  std::uint64_t bits = 0;
  int exponent = 0;
};

constexpr int largest_power = 280;  // with which no number is subnormal or infinite
constexpr auto binary_powers_of_ten = [] {
  std::array<PowerOfTen, 2 * largest_power + 1> powers{};
  for (const int step : {1, -1}) {
    Product bits = Product{1} << 123;
    for (int power = 0, exponent = -63; power * step <= largest_power; power += step) {
      const int position = largest_power + power;
      powers[static_cast<std::size_t>(position)] = {static_cast<std::uint64_t>(bits >> 60), exponent};
      bits = step > 0 ? bits * 10 : bits * 16 / 10;
      for (exponent -= step > 0 ? 0 : 4; bits >> 124 != 0; bits >>= 1) ++exponent;
    }
  }
  return powers;
}();

// Appends up to eight digits to `value`, and says how many. It has no branch, which would go wrong at each number's
// end.
[[gnu::always_inline]] inline int take_eight_digits(const char*& at, std::uint64_t& value) {
  std::uint64_t word = 0;
  std::memcpy(&word, at, sizeof word);
  word ^= 0x3030303030303030;
  const int count = std::countr_zero(((word + 0x7676767676767676) | word) & 0x8080808080808080) / 8;
  word = word << (32 - 4 * count) << (32 - 4 * count);
  word = word * (10 << 8 | 1) >> 8 & 0x00FF00FF00FF00FF;
  word = word * (100 << 16 | 1) >> 16 & 0x0000FFFF0000FFFF;
  value = value * powers_of_ten[static_cast<std::size_t>(count)] + (word * (10000ULL << 32 | 1) >> 32);
  at += count;
  return count;
}

// The same of up to 24, with which `value` may overflow.
[[gnu::always_inline]] inline int take_many_digits(const char*& at, std::uint64_t& value) {
  int count = take_eight_digits(at, value);
  if (count != 8 || *at < '0' || *at > '9') return count;
  count += take_eight_digits(at, value);
  return count + take_eight_digits(at, value);
}

// As Eisel and Lemire do. The first 64 bits of the product are too low by less than 5, so they say how to round unless
// they lie that close to halfway between two doubles.
inline bool to_double(std::uint64_t digits, int exponent, bool is_negative, double& real) {
  constexpr std::uint64_t halfway = 0x400, most_error = 5;
  const int position = largest_power + exponent;
  if (position < 0 || position > 2 * largest_power) return false;
  const PowerOfTen power = binary_powers_of_ten[static_cast<std::size_t>(position)];
  const int zeros = std::countl_zero(digits | 1);
  const auto product = static_cast<std::uint64_t>(Product{digits << zeros} * power.bits >> 64);
  const int shift = 1 - static_cast<int>(product >> 63);
  const std::uint64_t first_bits = product << shift;
  const int biased = power.exponent + 64 + 63 - zeros - shift + 1022;  // the leading bit adds one
  const std::uint64_t bits = (static_cast<std::uint64_t>(biased) << 52) + (((first_bits >> 10) + 1) >> 1);
  real = std::bit_cast<double>((digits != 0 ? bits : 0) | std::uint64_t{is_negative} << 63);
  return halfway - first_bits % (2 * halfway) > most_error;
}

// Where a number of few enough digits ends. Null for any other.
inline const char* parse_usual_number(const char* at, PlainNumber& number) {
  constexpr int most_digits = 19;
  const bool is_negative = *at == '-';
  at += is_negative ? 1 : 0;
  const char first = *at;
  if (first < '0' || first > '9') return nullptr;
  std::uint64_t digits = 0;
  int whole = 1;
  if (at[1] == '.') {
    digits = static_cast<std::uint64_t>(*at++ - '0');
  } else {
    whole = take_many_digits(at, digits);
  }
  if (*at != '.' && *at != 'e' && *at != 'E') {
    if (whole >= most_digits || (first == '0' && (whole > 1 || is_negative))) return nullptr;
    number = {PlainNumber::Kind::integer, static_cast<std::int64_t>(digits) * (1 - 2 * int{is_negative})};
    return at;
  }
  const int places = *at == '.' ? take_many_digits(++at, digits) : 0;
  if (whole + places > most_digits) return nullptr;
  int exponent = 0;
  if (*at == 'e' || *at == 'E') {
    const int sign = 1 - 2 * int{*++at == '-'};
    at += int{*at == '-'} + int{*at == '+'};
    const char* const begin = at;
    for (; at != begin + 3 && *at >= '0' && *at <= '9'; ++at) exponent = 10 * exponent + sign * (*at - '0');
    if (at == begin) return nullptr;
  }
  number.kind = PlainNumber::Kind::real;
  return to_double(digits, exponent - places, is_negative, number.real) ? at : nullptr;
}

// The same of any plain number, or of none.
[[gnu::noinline]] const char* parse_any_number(const char* begin, const char* end, PlainNumber& number) {
  const char* at = std::find_if(begin + (*begin == '-' ? 1 : 0), end, [](char c) { return c < '0' || c > '9'; });
  if (at == end) return nullptr;
  if (*at == '.' || *at == 'e' || *at == 'E' || *at == 'N') {
    const auto parsed = std::from_chars(begin, end, number.real);
    number.kind = PlainNumber::Kind::real;
    return parsed.ec == std::errc() ? parsed.ptr : nullptr;
  }
  number = at == begin ? PlainNumber{PlainNumber::Kind::real, 0, std::numeric_limits<double>::quiet_NaN()}
                       : parse_plain_number({begin, at});
  return number.kind != PlainNumber::Kind::none ? at : nullptr;
}

}  // namespace

bool take_usual_row(std::string_view& text, char separator, std::span<UsualField> fields) {
  const char* at = text.data();
  const char* const end = at + text.size();
  const auto skip_spaces = [&] {
    while (at != end && *at == ' ') ++at;
    return at != end;
  };
  for (UsualField& field : fields) {
    if (!skip_spaces()) return false;
    const char* const begin = at;
    if (field.is_text) {
      at = parse_field({begin, end}, separator, field.text);
      if (separator == ' ' && field.text.blank()) return false;
    } else {
      at = is_little_endian && end - begin > most_looked_ahead ? parse_usual_number(begin, field.number) : nullptr;
      if (at == nullptr) at = parse_any_number(begin, end, field.number);
      if (at == begin && (separator == ' ' || &field == fields.data())) return false;
    }
    if (at == nullptr || at == end) return false;
    if (&field != &fields.back() && (separator == '\n' || *at++ != separator)) return false;
  }
  const bool may_have_comment = fields.back().is_text && fields.back().text.raw.find('#') != std::string_view::npos;
  if (may_have_comment || !skip_spaces()) return false;
  if (*at == '\r' && at + 1 != end) ++at;
  if (*at != '\n') return false;
  text = {at + 1, end};
  return true;
}

}  // namespace datafs::detail
