#include "datafs/store/meta.hpp"

#include <algorithm>
#include <unordered_set>

#include "datafs/base/text.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/store/limits.hpp"

namespace datafs {
namespace {

template <class T>
const T& or_empty(const Meta::Variant& value) {
  static const T& none = *new T();  // destructors of statics still use it
  const T* held = std::get_if<T>(&value);
  return held != nullptr ? *held : none;
}

std::size_t checked_size(std::string_view text) {
  if (!is_utf8(text)) detail::fail(Errc::wrong_type, "the metadata \"{}\" is not UTF-8", text.substr(0, 40));
  return text.size();
}

std::size_t checked_size(const Meta& meta, std::size_t depth) {
  if (depth > limits::meta_depth) detail::fail(Errc::too_large, "metadata nests more than {} deep", limits::meta_depth);
  std::size_t size = 8 + checked_size(or_empty<std::string>(meta.variant()));
  for (const Meta& element : meta.list()) size += checked_size(element, depth + 1);
  std::unordered_set<std::string_view> keys;
  for (const auto& [key, value] : meta.items()) {
    if (!keys.insert(key).second) detail::fail(Errc::bad_name, "the metadata has the key '{}' twice", key);
    size += checked_size(key) + checked_size(value, depth + 1);
  }
  return size;
}

}  // namespace

const Meta::List& Meta::list() const { return or_empty<List>(value_); }
const Meta::Object& Meta::items() const { return or_empty<Object>(value_); }

bool Meta::contains(std::string_view key) const {
  return std::ranges::find(items(), key, &Object::value_type::first) != items().end();
}

const Meta& Meta::operator[](std::string_view key) const {
  static const Meta& null = *new Meta();
  const auto found = std::ranges::find(items(), key, &Object::value_type::first);
  return found != items().end() ? found->second : null;
}

void Meta::set(std::string_view key, Meta value) {
  auto& object = is<Object>() ? std::get<Object>(value_) : value_.emplace<Object>();
  const auto found = std::ranges::find(object, key, &Object::value_type::first);
  if (found != object.end()) {
    found->second = std::move(value);
  } else {
    object.emplace_back(key, std::move(value));
  }
}

bool Meta::erase(std::string_view key) {
  auto* object = std::get_if<Object>(&value_);
  return object != nullptr && std::erase_if(*object, [&](const auto& member) { return member.first == key; }) != 0;
}

bool operator==(const Meta& a, const Meta& b) {
  if (!a.is<double>() || !b.is<double>()) return a.value_ == b.value_;
  const auto x = std::get<double>(a.value_);
  const auto y = std::get<double>(b.value_);
  if (detail::is_nan(x) || detail::is_nan(y)) return detail::is_nan(x) && detail::is_nan(y);
  const bool zeros = detail::magnitude_bits(x) == 0 && detail::magnitude_bits(y) == 0;
  return zeros || std::bit_cast<std::uint64_t>(x) == std::bit_cast<std::uint64_t>(y);
}

void detail::check_meta(const Meta& meta) { checked_size(meta, 0); }

void detail::check_new_meta(const Meta& meta) {
  if (checked_size(meta, 0) > limits::meta_bytes) {
    fail(Errc::too_large, "the metadata is larger than the limit of {} MiB", limits::meta_bytes >> 20);
  }
}

}  // namespace datafs
