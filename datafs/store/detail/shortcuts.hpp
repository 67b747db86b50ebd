#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace datafs::detail {

struct DirNode;
struct ValueNode;

/// Where the paths that were appended to lately lead. It never allocates, and so may be used under a bias. It must be
/// dropped whenever a node leaves its place.
///
/// A path's hash chooses a bucket, which keeps the two paths that were last added to it.
class Shortcuts {
 public:
  /// The value at `path`, by `walk()` if it is not known. That may give null.
  template <class Walk>
  ValueNode* find(const DirNode* from, std::string_view path, std::uint64_t hash, Walk walk) {
    Bucket& bucket = buckets_[hash % buckets_.size()];
    if (bucket.newer.is_for(from, path)) return bucket.newer.value;
    if (bucket.older.is_for(from, path)) return bucket.older.value;
    ValueNode* value = walk();
    if (value != nullptr && path.size() <= longest_path) {
      bucket.older = bucket.newer;
      bucket.newer = {from, value, static_cast<std::uint8_t>(path.size())};
      path.copy(bucket.newer.path.data(), longest_path);
    }
    return value;
  }

 private:
  static constexpr std::size_t longest_path = 111;  // which makes an entry two cache lines
  static constexpr std::size_t bucket_count = 256;

  struct Entry {
    bool is_for(const DirNode* start, std::string_view wanted) const {
      return from == start && std::string_view(path.data(), size) == wanted;
    }
    const DirNode* from = nullptr;
    ValueNode* value = nullptr;
    std::uint8_t size = 0;
    std::array<char, longest_path> path{};
  };
  struct Bucket {
    Entry newer;
    Entry older;
  };

  std::array<Bucket, bucket_count> buckets_;
};

}  // namespace datafs::detail
