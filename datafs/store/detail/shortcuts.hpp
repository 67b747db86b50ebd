#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace datafs::detail {

struct DirNode;
struct ValueNode;

/// Where the paths that were appended to lately lead. It never allocates, and so may be used under a bias. It must be
/// dropped whenever a node leaves its place.
class Shortcuts {
 public:
  /// The value at `path`, by `walk()` if it is not known. That may give null.
  template <class Walk>
  ValueNode* find(const DirNode* from, std::string_view path, Walk walk) {
    auto& pair = entries_[hash(from, path)];
    for (const Entry& entry : pair) {
      if (entry.from == from && std::string_view(entry.path.data(), entry.size) == path) return entry.value;
    }
    ValueNode* value = walk();
    if (value != nullptr && path.size() <= longest) {
      pair[1] = pair[0];
      pair[0] = {from, value, static_cast<std::uint8_t>(path.size())};
      path.copy(pair[0].path.data(), longest);
    }
    return value;
  }

 private:
  static constexpr std::size_t longest = 111;
  struct Entry {
    const DirNode* from = nullptr;
    ValueNode* value = nullptr;
    std::uint8_t size = 0;
    std::array<char, longest> path{};
  };

  static std::uint8_t hash(const DirNode* from, std::string_view path) {
    auto state = reinterpret_cast<std::uintptr_t>(from);
    const auto add = [&](std::uint64_t word) { state = (state ^ state >> 32 ^ word) * 0x9E3779B97F4A7C15; };
    std::uint64_t word = 0;
    for (std::size_t end = path.size(); end > 0 && path.size() >= 8; end -= std::min<std::size_t>(end, 8)) {
      std::memcpy(&word, &path[end - std::min<std::size_t>(end, 8)], 8);
      add(word);
    }
    for (std::size_t i = 0; path.size() < 8 && i < path.size(); ++i)
      word = word << 8 | static_cast<std::uint8_t>(path[i]);
    add(word);
    return static_cast<std::uint8_t>(state >> 56);
  }

  std::array<std::array<Entry, 2>, 256> entries_;
};

}  // namespace datafs::detail
