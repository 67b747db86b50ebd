#pragma once

#include "datafs/io/disk/content.hpp"
#include "datafs/io/zip/block_checksums.hpp"

namespace datafs::detail {

/// Deflates content with ISA-L, in pieces that are compressed on their own. So threads can share the work, memory is
/// bounded, and the bytes do not depend on the number of threads.
class Deflater {
 public:
  explicit Deflater(ContentPtr content) : content_(std::move(content)), checksums_(content_->size(), true) {}
  /// The next compressed bytes, valid until the next call. Empty at the end.
  std::string_view next();
  /// Of the content, once the end is reached.
  const BlockChecksums& checksums() const { return checksums_; }

 private:
  void compress_batch();

  ContentPtr content_;
  std::uint64_t offset_ = 0;
  BlockChecksums checksums_;
  std::vector<Bytes> batch_;
  std::size_t given_ = 0;
};

/// Fills `out` from the start of a deflate stream. Returns whether that has so many bytes.
bool inflate_into(std::string_view packed, std::span<char> out);

}  // namespace datafs::detail
