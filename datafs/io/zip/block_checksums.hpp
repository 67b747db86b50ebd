#pragma once

#include <atomic>

#include "datafs/io/disk/reader.hpp"

namespace datafs::detail {

/// Verifies parts of a stored member, which has only one checksum for all its bytes. The first read goes through them
/// all, and notes the checksum so far after each block. Thread-safe.
class BlockChecksums {
 public:
  BlockChecksums() = default;
  BlockChecksums(const BlockChecksums&) = delete;
  BlockChecksums& operator=(const BlockChecksums&) = delete;
  ~BlockChecksums() { delete sums_.load(); }

  /// `member` has its bytes, and `crc` is theirs.
  void read(const Reader& member, std::uint32_t crc, std::uint64_t offset, std::span<char> out);

 private:
  using Sums = std::vector<std::uint32_t>;
  std::atomic<const Sums*> sums_ = nullptr;
};

}  // namespace datafs::detail
