#pragma once

#include <initializer_list>
#include <string>
#include <variant>
#include <vector>

#include "datafs/store/array.hpp"

namespace datafs {

class Meta;
bool operator==(const Meta& a, const Meta& b);  // GCC does not export a mere friend

/// A JSON value that keeps its keys in order and holds NaN and infinity too. A node's metadata is an object.
class Meta {
 public:
  using List = std::vector<Meta>;
  using Object = std::vector<std::pair<std::string, Meta>>;
  /// `std::uint64_t` only where `std::int64_t` is too small.
  using Variant = std::variant<std::nullptr_t, bool, std::int64_t, std::uint64_t, double, std::string, List, Object>;

  Meta() = default;
  Meta(std::nullptr_t) {}
  template <class T>
  requires std::is_arithmetic_v<T> Meta(T x) {
    if constexpr (std::is_same_v<T, bool>) {
      value_ = x;
    } else if constexpr (std::is_floating_point_v<T>) {
      value_ = static_cast<double>(x);
    } else if (std::in_range<std::int64_t>(+x)) {
      value_ = static_cast<std::int64_t>(x);  // NOLINT(bugprone-signed-char-misuse): int8 is a number here
    } else {
      value_ = static_cast<std::uint64_t>(x);
    }
  }
  Meta(const char* text) : value_(std::string(text)) {}
  Meta(std::string_view text) : value_(std::string(text)) {}
  Meta(std::string text) : value_(std::move(text)) {}
  Meta(List list) : value_(std::move(list)) {}
  Meta(Object object) : value_(std::move(object)) {}
  template <class T>
  Meta(const std::vector<T>& list) : value_(List(list.begin(), list.end())) {}

  const Variant& variant() const { return value_; }
  bool is_null() const { return is<std::nullptr_t>(); }
  /// Whether it holds exactly this alternative of `Variant`.
  template <class T>
  bool is() const {
    return std::holds_alternative<T>(value_);
  }
  /// A number, converted without loss, or a `std::string`. Throws `Errc::wrong_type` otherwise.
  template <Element T>
  T as() const {
    return std::visit(
        []<class From>(const From& from) -> T {
          if constexpr (std::is_same_v<From, T>) return from;
          if constexpr (detail::Number<From> && detail::Number<T>) {
            if (T to{}; detail::convert(from, to)) return to;
          }
          detail::fail(Errc::wrong_type, "the metadata does not fit in {}", to_string(dtype_of<T>));
        },
        value_);
  }

  /// The elements of a list, or the members of an object. Empty for anything else.
  const List& list() const;
  const Object& items() const;
  std::size_t size() const { return list().size() + items().size(); }
  bool empty() const { return size() == 0; }

  bool contains(std::string_view key) const;
  /// The member, or null if there is none.
  const Meta& operator[](std::string_view key) const;
  /// Adds or replaces a member. Anything but an object first becomes an empty one.
  void set(std::string_view key, Meta value);
  bool erase(std::string_view key);

  /// Order matters, and NaN equals NaN.
  friend bool operator==(const Meta& a, const Meta& b);

 private:
  Variant value_;
};

}  // namespace datafs
