#include "datafs/io/disk/natural_order.hpp"

#include <algorithm>
#include <charconv>
#include <string_view>
#include <tuple>

namespace datafs::detail {
namespace {

// A name as characters and numbers, in a form that compares.
class NameTokens {
 public:
  NameTokens(std::string_view name, std::size_t at) : name_(name), at_(at) {}

  /// The character, which is '0' for any number; its value; and its digits, if a double may not hold them all.
  std::tuple<int, double, std::string_view> next() {
    constexpr std::size_t exact_digits = 15;
    if (at_ == name_.size()) return {-1, 0, {}};
    if (!has_digit(at_)) return {static_cast<unsigned char>(name_[at_++]), 0, {}};
    const std::string_view number = name_.substr(at_, number_end() - at_);
    at_ += number.size();
    double value = 0;
    std::from_chars(number.data(), number.data() + number.size(), value);
    return {'0', value, number.size() > exact_digits ? number : ""};
  }

 private:
  bool has_digit(std::size_t at) const { return at < name_.size() && name_[at] >= '0' && name_[at] <= '9'; }
  bool goes_on(std::size_t at, std::string_view mark) const {
    return name_.substr(at).starts_with(mark) && has_digit(at + mark.size());
  }
  std::size_t digits_end(std::size_t at) const {
    while (has_digit(at)) ++at;
    return at;
  }

  std::size_t number_end() const {
    const std::size_t whole = digits_end(at_);
    const std::size_t end = goes_on(whole, ".") ? digits_end(whole + 1) : whole;
    const bool is_in_version = (at_ >= 2 && name_[at_ - 1] == '.' && has_digit(at_ - 2)) || goes_on(end, ".");
    if (is_in_version) return whole;
    return goes_on(end, "e-") || goes_on(end, "e+") ? digits_end(end + 2) : end;
  }

  std::string_view name_;
  std::size_t at_;
};

// The length of a beginning that both have, and that ends outside any number.
std::size_t shared_start(const std::string& a, const std::string& b) {
  const auto may_be_in_number = [](char c) {
    return (c >= '0' && c <= '9') || c == '.' || c == 'e' || c == '-' || c == '+';
  };
  auto at = static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
  while (at != 0 && may_be_in_number(a[at - 1])) --at;
  return at;
}

}  // namespace

bool comes_naturally_before(const std::string& a, const std::string& b) {
  const std::size_t start = shared_start(a, b);
  for (NameTokens first(a, start), second(b, start);;) {
    const auto x = first.next();
    const auto y = second.next();
    if (x != y) return x < y;
    if (std::get<int>(x) < 0) return a < b;
  }
}

}  // namespace datafs::detail
