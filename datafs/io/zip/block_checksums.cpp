#include "datafs/io/zip/block_checksums.hpp"

#include <bit>

#include "datafs/io/zip/deflate.hpp"
#include "datafs/io/zip/zip.hpp"

namespace datafs::detail {
namespace {

// The usual header of a .npy file is a block of its own, so that batches of rows begin and end with blocks.
constexpr std::uint64_t first_stored_block = 128;
constexpr std::uint64_t least_stored_block = 16 << 10, largest_block = 1 << 30;
constexpr std::size_t number_size = sizeof(std::uint32_t);
// A header has room for 65,535 bytes of fields.
constexpr std::uint64_t most_numbers = 16000;

std::uint64_t block_size_for(std::uint64_t size, bool is_deflated) {
  const std::uint64_t most_blocks = is_deflated ? most_numbers / 2 : most_numbers;
  return std::bit_ceil(std::max(size / most_blocks + 1, is_deflated ? deflate_piece_size : least_stored_block));
}

void append_u32(std::string& out, std::uint64_t number) {
  const auto narrow = static_cast<std::uint32_t>(number);
  out.append(reinterpret_cast<const char*>(&narrow), sizeof narrow);
}

}  // namespace

BlockChecksums::BlockChecksums(std::uint64_t size, bool is_deflated)
    : size_(size), is_deflated_(is_deflated), block_size_(block_size_for(size, is_deflated)) {
  if (is_deflated) packed_offsets_.push_back(0);
}

std::uint64_t BlockChecksums::first_size() const { return is_deflated_ ? block_size_ : first_stored_block; }

std::size_t BlockChecksums::block_at(std::uint64_t offset) const {
  return offset < first_size() ? 0 : 1 + (offset - first_size()) / block_size_;
}

std::uint64_t BlockChecksums::start_of(std::size_t block) const {
  return block == 0 ? 0 : std::min(size_, first_size() + (block - 1) * block_size_);
}

void BlockChecksums::add(std::string_view bytes) {
  while (!bytes.empty() && added_ < size_) {
    const std::uint64_t end = start_of(sums_.size());
    const std::string_view some = bytes.substr(0, end - added_);
    crc_ = crc32_of(some, crc_);
    added_ += some.size();
    bytes.remove_prefix(some.size());
    if (added_ == end) sums_.push_back(crc_);
  }
}

void BlockChecksums::add_deflated(std::string_view piece, std::size_t packed_size) {
  add(piece);
  packed_ += packed_size;
  packed_offsets_.resize(sums_.size(), packed_);
}

std::size_t BlockChecksums::field_size() const {
  constexpr std::size_t least_blocks = 4;
  if (size_ < least_blocks * block_size_ || block_size_ > largest_block) return 0;
  return number_size * (1 + count() * (is_deflated_ ? 2 : 1));
}

std::string BlockChecksums::field() const {
  std::string out;
  append_u32(out, block_size_);
  for (std::size_t end = 1; end < sums_.size(); ++end) {
    if (is_deflated_) append_u32(out, packed_offsets_[end] - packed_offsets_[end - 1]);
    append_u32(out, sums_[end]);
  }
  return out;
}

std::optional<BlockChecksums> BlockChecksums::parse(std::string_view field, const ZipEntry& entry) {
  BlockChecksums blocks(entry.size, entry.compressed);
  if (field.empty() || field.size() != blocks.field_size()) return std::nullopt;
  if (number_at<std::uint32_t>(field, 0) != blocks.block_size_) return std::nullopt;
  blocks.sums_.reserve(blocks.count() + 1);
  for (std::size_t at = number_size; at < field.size(); at += number_size) {
    if (entry.compressed) {
      blocks.packed_ += number_at<std::uint32_t>(field, at);
      blocks.packed_offsets_.push_back(blocks.packed_);
      at += number_size;
    }
    blocks.sums_.push_back(number_at<std::uint32_t>(field, at));
  }
  if (blocks.sums_.back() != entry.crc || (entry.compressed && blocks.packed_ != entry.packed_size))
    return std::nullopt;
  return blocks;
}

bool BlockChecksums::read(const Reader& packed, std::uint64_t offset, std::span<char> out) const {
  return is_deflated_ ? read_deflated(packed, offset, out) : read_stored(packed, offset, out);
}

bool BlockChecksums::read_stored(const Reader& packed, std::uint64_t offset, std::span<char> out) const {
  const std::uint64_t end = offset + out.size();
  const std::size_t first = block_at(offset), last = block_at(end - 1) + 1;
  std::uint32_t sum = sums_.at(first);
  const auto add_unwanted = [&](std::uint64_t from, std::uint64_t to) {
    if (from == to) return;
    Buffer bytes(to - from);
    packed.read(from, {bytes.edit(), bytes.size()});
    sum = crc32_of(bytes.bytes().view(), sum);
  };
  add_unwanted(start_of(first), offset);
  packed.read(offset, out);
  sum = crc32_of({out.data(), out.size()}, sum);
  add_unwanted(end, start_of(last));
  return sum == sums_.at(last);
}

bool BlockChecksums::read_deflated(const Reader& packed, std::uint64_t offset, std::span<char> out) const {
  const std::uint64_t end = offset + out.size();
  for (std::size_t block = block_at(offset); start_of(block) < end; ++block) {
    const std::uint64_t start = start_of(block), size = start_of(block + 1) - start;
    const std::uint64_t from = std::max(start, offset), to = std::min(start + size, end);
    Buffer partly_wanted(to - from == size ? 0 : size);
    const std::span<char> bytes(partly_wanted.size() != 0 ? partly_wanted.edit() : &out[from - offset], size);
    Buffer input(packed_offsets_.at(block + 1) - packed_offsets_[block]);
    packed.read(packed_offsets_[block], {input.edit(), input.size()});
    if (!inflate_into(input.bytes().view(), bytes)) return false;
    if (crc32_of({bytes.data(), size}, sums_[block]) != sums_[block + 1]) return false;
    if (partly_wanted.size() != 0) std::copy_n(&bytes[from - start], to - from, &out[from - offset]);
  }
  return true;
}

const std::optional<BlockChecksums>& MemberParts::written(const Reader& zip, const ZipEntry& entry) const {
  return written_.get([&]() -> std::optional<BlockChecksums> {
    if (BlockChecksums(entry.size, entry.compressed).field_size() == 0) return std::nullopt;
    return BlockChecksums::parse(extra_field(local_fields(zip, entry).view(), block_checksums_field), entry);
  });
}

const BlockChecksums& MemberParts::measured(const Reader& member, std::uint32_t crc) const {
  if (const BlockChecksums* known = measured_.find()) return *known;
  const std::lock_guard lock(measuring_);
  return measured_.get([&] {
    constexpr std::uint64_t at_once = 256 << 10;
    BlockChecksums blocks(member.size(), false);
    Buffer scratch(std::min(at_once, member.size()));
    for (std::uint64_t offset = 0; offset < member.size(); offset += at_once) {
      const std::span<char> bytes(scratch.edit(), std::min(at_once, member.size() - offset));
      member.read(offset, bytes);
      blocks.add({bytes.data(), bytes.size()});
    }
    if (blocks.crc() != crc) fail(Errc::damaged, "its checksum is wrong");
    return blocks;
  });
}

// Where bytes disagree with a written checksum, the damage may be in that. Only the member's own can tell.
bool MemberParts::read(const Reader& zip, const ZipEntry& entry, std::uint64_t position, std::uint64_t offset,
                       std::span<char> out) const {
  if (offset > entry.size || out.size() > entry.size - offset)
    fail(Errc::damaged, "it ends early, after {} bytes", entry.size);
  if (out.empty()) return true;
  const Reader packed = zip.part(position, entry.packed_size);
  if (measured_.find() == nullptr) {
    const std::optional<BlockChecksums>& blocks = written(zip, entry);
    if (blocks && blocks->read(packed, offset, out)) return true;
  }
  if (entry.compressed) return false;
  if (!measured(packed, entry.crc).read(packed, offset, out))
    fail(Errc::damaged, "its checksum is wrong, since the file has changed while it was open");
  return true;
}

}  // namespace datafs::detail
