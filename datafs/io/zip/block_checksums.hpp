// Zip has one checksum for a member. To verify a part, a reader needs the checksum so far at both its ends.
#pragma once

#include "datafs/base/fork.hpp"
#include "datafs/io/disk/parts.hpp"
#include "datafs/io/zip/records.hpp"

namespace datafs::detail {

inline constexpr std::uint16_t block_checksums_field = 0xD936;
/// So many bytes are deflated on their own.
inline constexpr std::size_t deflate_piece_size = 256 << 10;

/// The checksum so far after each block of a member. docs/format.md has the bytes of the extra field that holds them.
class BlockChecksums {
 public:
  /// For a member of this size, whose bytes are yet to be added.
  BlockChecksums(std::uint64_t size, bool is_deflated);
  /// Nothing unless the field is that of a member with this size and checksum.
  static std::optional<BlockChecksums> parse(std::string_view field, const ZipEntry& entry);

  /// The member's next bytes.
  void add(std::string_view bytes);
  /// The same for a piece that has been deflated to `packed_size` bytes.
  void add_deflated(std::string_view piece, std::size_t packed_size);
  std::uint32_t crc() const { return crc_; }

  /// 0 if the member is too short to be worth a field.
  std::size_t field_size() const;
  std::string field() const;

  /// Reads some of the member from its bytes in the archive. Returns whether they are right.
  bool read(const Reader& packed, std::uint64_t offset, std::span<char> out) const;

 private:
  std::uint64_t first_size() const;
  std::size_t block_at(std::uint64_t offset) const;
  std::uint64_t start_of(std::size_t block) const;
  std::size_t count() const { return size_ == 0 ? 0 : block_at(size_ - 1) + 1; }
  bool read_stored(const Reader& packed, std::uint64_t offset, std::span<char> out) const;
  bool read_deflated(const Reader& packed, std::uint64_t offset, std::span<char> out) const;

  std::uint64_t size_;
  bool is_deflated_;
  std::uint64_t block_size_;
  std::uint64_t added_ = 0, packed_ = 0;
  std::uint32_t crc_ = 0;
  // Before each block, and after the last.
  std::vector<std::uint32_t> sums_{0};
  std::vector<std::uint64_t> packed_offsets_;  // only if it is deflated
};

/// Reads verified parts of one member. Thread-safe.
class MemberParts {
 public:
  /// Whether its header has checksums for its blocks.
  bool has_checksums(const Reader& zip, const ZipEntry& entry) const { return written(zip, entry).has_value(); }
  /// A stored member without those is first read whole, to find them. Of a deflated one, returns false in that case.
  bool read(const Reader& zip, const ZipEntry& entry, std::uint64_t position, std::uint64_t offset,
            std::span<char> out) const;
  /// Reads all of a stored member, unless that has been done.
  const BlockChecksums& measured(const Reader& member, std::uint32_t crc) const;

 private:
  const std::optional<BlockChecksums>& written(const Reader& zip, const ZipEntry& entry) const;

  MadeOnce<std::optional<BlockChecksums>> written_;
  MadeOnce<BlockChecksums> measured_;
  mutable ForkSafeMutex measuring_;
};

}  // namespace datafs::detail
