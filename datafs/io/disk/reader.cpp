#include "datafs/io/disk/reader.hpp"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "datafs/base/resources.hpp"
#include "datafs/stats/detail/parallel.hpp"

namespace datafs::detail {
namespace {

// Smaller files are read whole, so that thousands of them hold neither descriptors nor mappings.
constexpr std::uint64_t small_file = 64 << 10;

std::atomic<std::uint64_t> held_bytes = 0;

struct HeldBytes {
  explicit HeldBytes(Bytes held) : bytes(std::move(held)) { held_bytes += bytes.size(); }
  HeldBytes(const HeldBytes&) = delete;
  HeldBytes& operator=(const HeldBytes&) = delete;
  ~HeldBytes() { held_bytes -= bytes.size(); }
  Bytes bytes;
};

// What has been read from files may take a third of the process's memory, which leaves room to compute with it.
bool fits_in_memory(std::uint64_t size) {
  constexpr std::uint64_t always_fits = 4 << 20, worth_asking = 64 << 20;
  if (held_bytes + size <= always_fits) return true;
  return held_bytes + size <= memory_share() / 3 && (size < worth_asking || size <= memory_available() / 2);
}

bool is_on_local_disk(const Fd& file) {
  constexpr std::uint32_t zfs = 0x2FC12FC1;
  constexpr std::array<std::uint32_t, 8> local = {
      EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,     F2FS_SUPER_MAGIC,
      TMPFS_MAGIC,      SQUASHFS_MAGIC,  OVERLAYFS_SUPER_MAGIC, zfs};
  struct statfs system {};
  return fstatfs(file.get(), &system) == 0 && std::ranges::count(local, static_cast<std::uint32_t>(system.f_type)) != 0;
}

}  // namespace

Mapping mapping_for(std::optional<bool> map, const SharedFile& file) {
  if (map == false) return Mapping::never;
  return map == true && is_on_local_disk(*file.descriptor()) ? Mapping::if_large : Mapping::if_they_do_not_fit;
}

bool should_map(Mapping mapping, std::uint64_t size) {
  constexpr std::uint64_t least_size = 16 << 10;
  return size >= least_size && mapping != Mapping::never && (mapping == Mapping::if_large || !fits_in_memory(size));
}

Bytes counted_as_held(Bytes bytes) {
  if (!should_map(Mapping::if_large, bytes.size())) return bytes;
  const auto held = std::make_shared<const HeldBytes>(std::move(bytes));
  return Bytes::adopt(held, held->bytes.data(), held->bytes.size());
}

Reader::Reader(SharedFilePtr file, Mapping mapping, off_t size)
    : file_(std::move(file)), size_(static_cast<std::uint64_t>(size)), mapping_(mapping), is_whole_(true) {}

Reader::Reader(const SharedFilePtr& file, Mapping mapping) : Reader(file, mapping, file->status().st_size) {}

Reader Reader::at(const fs::path& path, std::optional<bool> map) {
  const SharedFilePtr file = SharedFile::at(path);
  return {file, mapping_for(map, *file), file->first_status().st_size};
}

const Reader::Kept* Reader::kept_with(std::uint64_t offset, std::uint64_t size) const {
  const std::uint64_t position = start_ + offset;
  for (const Kept& end : ends_) {
    if (position >= end.position && position + size <= end.position + end.bytes.size()) return &end;
  }
  return nullptr;
}

Bytes Reader::copy(std::uint64_t offset, std::uint64_t size) const {
  constexpr std::uint64_t piece = 4 << 20;  // most of the time goes to getting fresh pages, which all cores can do
  Buffer buffer(size);
  char* const out = buffer.edit();
  parallel_for((size + piece - 1) / piece, [&](std::size_t i) {
    read(offset + i * piece, {out + i * piece, std::min(piece, size - i * piece)});
  });
  return buffer.bytes();
}

void Reader::check_range(std::uint64_t offset, std::uint64_t size) const {
  if (offset > size_ || size > size_ - offset) fail(Errc::damaged, "it ends early, after {} bytes", size_);
}

std::optional<FileRange> Reader::range(std::uint64_t offset, std::uint64_t size) const {
  check_range(offset, size);
  return file_ ? std::optional(FileRange{file_, start_ + offset, size}) : std::nullopt;
}

std::optional<Bytes> Reader::mapped(std::uint64_t offset, std::uint64_t size, Mapping mapping) const {
  if (!file_ || !should_map(mapping, size)) return std::nullopt;
  // A mapping beyond the end would raise SIGBUS, where reading says what is wrong.
  if (static_cast<std::uint64_t>(file_->status().st_size) < start_ + offset + size) return std::nullopt;
  return Backing::view({file_, start_ + offset, size});
}

Bytes Reader::read(std::uint64_t offset, std::uint64_t size) const {
  check_range(offset, size);
  if (!file_) return bytes_.slice(start_ + offset, size);
  if (const Kept* end = kept_with(offset, size)) return end->bytes.slice(start_ + offset - end->position, size);
  if (std::optional<Bytes> bytes = mapped(offset, size, mapping_)) return *bytes;
  return counted_as_held(copy(offset, size));
}

void Reader::read(std::uint64_t offset, std::span<char> out) const {
  check_range(offset, out.size());
  if (!file_) {
    std::copy_n(bytes_.data() + start_ + offset, out.size(), out.data());
  } else if (const Kept* end = kept_with(offset, out.size())) {
    std::copy_n(end->bytes.data() + (start_ + offset - end->position), out.size(), out.data());
  } else {
    file_->read(start_ + offset, out);
  }
}

Reader Reader::from(std::uint64_t offset) const {
  check_range(offset, 0);
  return part(offset, size_ - offset);
}

Reader Reader::part(std::uint64_t offset, std::uint64_t size) const {
  check_range(offset, size);
  Reader part = *this;
  part.start_ += offset;
  part.size_ = size;
  part.is_whole_ = false;
  return part;
}

Reader Reader::with_ends_read(std::size_t first, std::size_t last) const {
  if (!file_ || size_ <= small_file) return detached_if_cheap();
  Reader reader = with_end_read(last);
  reader.ends_.front() = {start_, copy(0, first)};
  return reader;
}

Reader Reader::with_end_read(std::size_t last) const {
  const std::uint64_t offset = size_ - std::min<std::uint64_t>(size_, last);
  Reader reader = *this;
  reader.ends_.back() = {start_ + offset, copy(offset, size_ - offset)};
  return reader;
}

Reader Reader::detached_if_cheap() const {
  if (!file_) return *this;
  if (size_ <= small_file) return Reader(copy(0, size_));
  const std::optional<Bytes> bytes = mapping_ == Mapping::if_large ? mapped(0, size_, mapping_) : std::nullopt;
  return bytes ? Reader(*bytes, true) : *this;
}

Reader Reader::detached(bool is_scanned) const {
  constexpr std::uint64_t worth_not_holding = std::uint64_t{64} << 20;
  if (!file_) return *this;
  const bool spares_memory =
      is_scanned && size_ >= worth_not_holding && mapping_ != Mapping::never && is_on_local_disk(*file_->descriptor());
  const std::optional<Bytes> bytes = mapped(0, size_, spares_memory ? Mapping::if_large : mapping_);
  return bytes ? Reader(*bytes, true) : Reader(all());
}

}  // namespace datafs::detail
