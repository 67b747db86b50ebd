#include "datafs/store/detail/backing.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "datafs/base/resources.hpp"
#include "datafs/store/detail/block.hpp"

namespace datafs::detail {
namespace {

// A thread that meets a page fault waits while a mapping is made.
constexpr std::size_t most_mapped_at_once = std::size_t{4} << 20;

// Beside those of its ranges, a block has one that can be written to, and perhaps one that is only reserved.
constexpr std::size_t most_mappings_of_block = 2;

std::atomic<std::size_t> mappings_in_use = 0;

// Private, since some file systems refuse shared mappings. Nothing writes to it, so it shows the file all the same.
void* map_file(void* at, std::size_t size, const Fd& file, std::uint64_t position) {
  return mmap(at, size, PROT_READ, MAP_PRIVATE | (at != nullptr ? MAP_FIXED : 0), file.get(),
              static_cast<off_t>(position));
}

// A fixed mapping that is refused may already have taken away what was at its addresses, so this asks first.
bool can_be_mapped(const SharedFile& file) {
  void* page = map_file(nullptr, page_size(), *file.descriptor(), 0);
  return page != MAP_FAILED && munmap(page, page_size()) == 0;
}

std::uintptr_t address_of(const char* at) { return reinterpret_cast<std::uintptr_t>(at); }
char* rounded_down(char* at, std::size_t step) { return at - address_of(at) % step; }
char* rounded_up(char* at, std::size_t step) { return rounded_down(at + step - 1, step); }

// One thread adds to the list while others read it, and a fork may come at any time, so it takes no lock.
struct ListedRange {
  SharedFilePtr file;
  std::uint64_t position = 0;
  std::atomic<std::size_t> size = 0;
  std::atomic<ListedRange*> next = nullptr;
};

struct BackedBlock : MappedBlock {
  explicit BackedBlock(std::size_t step) : MappedBlock(Kind::backed), step(step) {
    count_mappings(is_all_writable ? 1 : 2);
  }
  BackedBlock(const BackedBlock&) = delete;
  BackedBlock& operator=(const BackedBlock&) = delete;
  ~BackedBlock() {
    for (ListedRange* it = head.next; it != nullptr;) delete std::exchange(it, it->next);
    mappings_in_use -= mappings;
  }

  void count_mappings(std::size_t count) {
    mappings += count;
    mappings_in_use += count;
  }
  void reserve(std::size_t needed);
  void make_writable(char* begin, char* end) const;
  /// Returns the end of what can be written to now.
  char* commit(char* begin, std::size_t needed) const;
  /// Of the range at `at`, the pages from `from` on. Returns their range.
  std::span<char> map_pages(char* at, const FileRange& range, char* from) const;
  void list(const FileRange& range);
  FileRanges listed(std::size_t most) const;

  char* data = nullptr;
  std::atomic<std::size_t> step;
  const bool is_all_writable = !address_space_is_scarce();
  std::size_t mappings = 0;
  ListedRange head;  // empty
  ListedRange* last = &head;
};

void BackedBlock::reserve(std::size_t needed) {
  constexpr std::size_t most_room = std::size_t{64} << 30;
  const bool has_huge_pages = step >= Backing::huge_step;
  // Small steps are for many blocks, each of which would need a page table of its own if they lay far apart.
  const std::size_t least_room = has_huge_pages ? std::size_t{1} << 30 : std::size_t{16} << 20;
  constexpr std::size_t slack = std::size_t{4} << 20;  // for rounding to pages of either size
  rlimit addresses{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &addresses);
  const bool are_limited = addresses.rlim_cur != RLIM_INFINITY;
  for (std::size_t room = are_limited ? needed / 4 : std::clamp(16 * needed, least_room, most_room);; room /= 4) {
    length = (needed + room + slack) / page_size() * page_size();
    void* found = mmap(nullptr, length, is_all_writable ? PROT_READ | PROT_WRITE : PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (found != MAP_FAILED) {
      base = static_cast<char*>(found);
      break;
    }
    if (room < slack) throw std::bad_alloc();
  }
  choose_pages(step);
}

void BackedBlock::make_writable(char* begin, char* end) const {
  if (is_all_writable) return;
  begin = rounded_down(begin, page_size());
  end = std::min(rounded_up(end, page_size()), base + length);
  if (mprotect(begin, static_cast<std::size_t>(end - begin), PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
}

char* BackedBlock::commit(char* begin, std::size_t needed) const {
  constexpr std::size_t least_filled = 32 << 10, most_filled = 256 << 10;
  const std::size_t ahead = step < Backing::huge_step ? std::min<std::size_t>(step, most_filled) : step.load();
  const bool fills = ahead >= least_filled && ahead <= most_filled;
  if (is_all_writable && !fills) return base + length;
  char* end = std::min(rounded_up(data + needed + 1, ahead), base + length);
  make_writable(begin, end);
  char* first = rounded_up(begin, page_size());
  if (fills && first < end) fault_in({first, end});
  return end;
}

std::span<char> BackedBlock::map_pages(char* at, const FileRange& range, char* from) const {
  char* begin = std::max(at == data ? base : rounded_up(at, page_size()), rounded_down(from, page_size()));
  char* end = rounded_down(at + range.size, page_size());
  if ((address_of(at) - range.position) % page_size() != 0 || begin >= end) return {at, 0};
  const std::shared_ptr<const Fd> file = range.file->descriptor();
  const std::size_t most = from == data ? range.size : most_mapped_at_once;
  for (char* piece = begin; piece < end; piece = std::min(end, rounded_up(piece + most, page_size()))) {
    const auto size = static_cast<std::size_t>(std::min(end, rounded_up(piece + most, page_size())) - piece);
    if (map_file(piece, size, *file, range.position + (address_of(piece) - address_of(at))) == MAP_FAILED) fail_errno();
  }
  return {std::max(begin, at), end};
}

void BackedBlock::list(const FileRange& range) {
  if (last->file && last->file->identity() == range.file->identity() && last->position + last->size == range.position) {
    last->size += range.size;
    return;
  }
  last->next = new ListedRange{range.file, range.position, range.size};
  last = last->next;
  count_mappings(range.position % page_size() == 0 || last == head.next ? 1 : 2);  // else its first page is a copy
}

FileRanges BackedBlock::listed(std::size_t most) const {
  FileRanges ranges;
  // A range grows only while it is the last, so its size is read after its successor.
  for (const ListedRange *it = head.next, *next = nullptr; it != nullptr && most != 0; it = next) {
    next = it->next;
    most -= ranges.emplace_back(FileRange{it->file, it->position, std::min(most, it->size.load())}).size;
  }
  return ranges;
}

// Where in a page the first byte must lie for the largest range to be mapped.
std::size_t phase_of(const FileRanges& ranges) {
  constexpr std::size_t alignment = 16;
  const auto largest = std::ranges::max_element(ranges, {}, &FileRange::size);
  if (largest == ranges.end()) return 0;
  const std::size_t phase = (largest->position - size_of({ranges.begin(), largest})) % page_size();
  return phase % alignment == 0 ? phase : 0;
}

}  // namespace

void delete_backed(Block* block) noexcept { delete static_cast<BackedBlock*>(block); }

void add_range(FileRanges& ranges, FileRange range) {
  if (!ranges.empty() && ranges.back().file == range.file &&
      ranges.back().position + ranges.back().size == range.position) {
    ranges.back().size += range.size;
  } else {
    ranges.push_back(std::move(range));
  }
}

std::size_t size_of(const FileRanges& ranges) {
  std::size_t size = 0;
  for (const FileRange& range : ranges) size += range.size;
  return size;
}

std::size_t common_size(const FileRanges& a, const FileRanges& b) {
  std::size_t size = 0;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    if (a[i].file->identity() != b[i].file->identity() || a[i].position != b[i].position) break;
    size += std::min(a[i].size, b[i].size);
    if (a[i].size != b[i].size) break;
  }
  return size;
}

std::size_t page_size() {
  static const auto size = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return size;
}

bool has_mappings_to_spare(std::size_t count) {
  static const std::size_t allowed = [] {
    std::size_t most = 65530;
    std::ifstream("/proc/sys/vm/max_map_count") >> most;
    return most / 4 * 3;
  }();
  return mappings_in_use + count <= allowed;
}

std::optional<Bytes> Backing::view(const FileRange& range) {
  const std::size_t phase = range.position % page_size();
  const std::size_t length = phase + range.size;
  if (!has_mappings_to_spare(1)) return std::nullopt;
  void* base = map_file(nullptr, length, *range.file->descriptor(), range.position - phase);
  if (base == MAP_FAILED) return std::nullopt;
  ++mappings_in_use;
  const std::shared_ptr<const void> mapping(base, [length](void* address) {
    munmap(address, length);
    --mappings_in_use;
  });
  return Bytes::adopt(mapping, static_cast<const char*>(base) + phase, range.size);
}

std::optional<Buffer> Backing::map(const FileRanges& ranges, const char* same, std::size_t step) {
  if (!has_mappings_to_spare(ranges.size() + most_mappings_of_block) || !can_be_mapped(*ranges.back().file))
    return std::nullopt;
  return map_with_room(ranges, same, step, size_of(ranges));
}

Buffer Backing::map_with_room(const FileRanges& ranges, const char* same, std::size_t step, std::size_t needed) {
  auto block = std::make_unique<BackedBlock>(step);
  block->reserve(needed);
  block->data = block->base + phase_of(ranges);
  char* at = block->data;
  for (const FileRange& range : ranges) {
    const auto copy = [&](char* begin, char* end) {
      if (begin == end) return;
      block->make_writable(begin, end);
      if (same == nullptr) return range.file->read(range.position + static_cast<std::size_t>(begin - at), {begin, end});
      std::copy_n(same + (begin - block->data), end - begin, begin);
    };
    const std::span<char> mapped = block->map_pages(at, range, block->data);
    copy(at, mapped.data());
    copy(mapped.data() + mapped.size(), at + range.size);
    block->list(range);
    at += range.size;
  }
  Buffer made;
  made.capacity_ = static_cast<std::size_t>(block->commit(at, needed) - block->data);
  made.bytes_.data_ = block->data;
  made.bytes_.size_ = size_of(ranges);
  made.bytes_.block_ = block.release();
  return made;
}

bool Backing::is_on_heap(const Bytes& bytes) {
  return bytes.block_ != nullptr && bytes.block_->kind == Block::Kind::heap;
}

void Backing::fault_ahead(const Bytes& bytes) noexcept {
  Block* block = bytes.block_;
  if (block != nullptr && (block->kind == Block::Kind::mapped || block->kind == Block::Kind::backed))
    static_cast<MappedBlock*>(block)->fault_ahead(bytes);
}

FileRanges Backing::of(const Bytes& bytes) {
  if (bytes.block_ == nullptr || bytes.block_->kind != Block::Kind::backed) return {};
  const auto& block = static_cast<const BackedBlock&>(*bytes.block_);
  return bytes.data() == block.data ? block.listed(bytes.size()) : FileRanges();
}

bool Backing::extend(const Bytes& bytes, const FileRanges& ranges, std::size_t step) {
  if (of(bytes).empty()) return false;
  auto& block = static_cast<BackedBlock&>(*bytes.block_);
  const FileRanges known = block.listed(SIZE_MAX);
  const std::size_t done = size_of(known);
  if (common_size(known, ranges) != std::min(done, size_of(ranges))) return false;
  if (ranges.size() > known.size() && !has_mappings_to_spare(ranges.size() - known.size())) return false;
  if (block.step.exchange(step) > step) block.choose_pages(step);
  std::size_t offset = 0;
  for (const FileRange& range : ranges) {
    if (offset + range.size > done) {
      const std::size_t skipped = done - std::min(done, offset);
      block.map_pages(block.data + offset, range, block.data + done);
      block.list({range.file, range.position + skipped, range.size - skipped});
    }
    offset += range.size;
  }
  return true;
}

bool Backing::grow(Buffer& buffer, std::size_t needed) {
  const Bytes& bytes = buffer.bytes_;
  if (bytes.block_ == nullptr || bytes.block_->kind != Block::Kind::backed) return false;
  const auto& block = static_cast<const BackedBlock&>(*bytes.block_);
  if (buffer.capacity_ != 0 && needed < static_cast<std::size_t>(block.base + block.length - block.data)) {
    buffer.capacity_ = static_cast<std::size_t>(block.commit(block.data + buffer.capacity_, needed) - block.data);
    return true;
  }
  const FileRanges ranges = of(bytes);
  if (size_of(ranges) < page_size()) return false;
  Buffer moved = map_with_room(ranges, bytes.data(), block.step, needed);
  moved.put(bytes.data() + moved.size(), bytes.size() - moved.size());
  buffer = std::move(moved);
  return true;
}

}  // namespace datafs::detail
