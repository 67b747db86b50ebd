#pragma once

#include "datafs/io/disk/content.hpp"

namespace datafs::detail {

/// Deflates content with ISA-L, in pieces that are compressed on their own. So threads can share the work, memory is
/// bounded, and the bytes do not depend on the number of threads.
class Deflater {
 public:
  explicit Deflater(ContentPtr content) : content_(std::move(content)) {}
  /// The next compressed bytes, valid until the next call. Empty at the end.
  std::string_view next();
  /// Of the content, once the end is reached.
  std::uint32_t crc() const { return crc_; }

 private:
  void compress_batch();

  ContentPtr content_;
  std::uint64_t offset_ = 0;
  std::uint32_t crc_ = 0;
  std::vector<Bytes> batch_;
  std::size_t given_ = 0;
};

}  // namespace datafs::detail
