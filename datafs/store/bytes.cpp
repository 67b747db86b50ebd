#include "datafs/store/bytes.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

#include "datafs/base/resources.hpp"
#include "datafs/store/detail/backing.hpp"
#include "datafs/store/detail/block.hpp"

namespace datafs::detail {

namespace {

struct ForeignBlock : Block {
  explicit ForeignBlock(std::shared_ptr<const void> owner) : Block(Kind::foreign), owner(std::move(owner)) {}
  std::shared_ptr<const void> owner;
};

// Page faults dominate appending, so large values live in huge pages. Small ones would be bloated by them, and
// would use up the process's mappings.
constexpr std::size_t granule = std::size_t{2} << 20;
constexpr std::size_t largest_on_heap = granule / 2;

std::size_t whole_granules(std::size_t size) { return (size + granule - 1) / granule * granule; }

// Some kernels' huge pages are as large as 512 MiB.
std::size_t step_for(std::size_t size) { return size > huge_page_size() / 2 ? Backing::most_step : 0; }

// Calls `map(length)` with ever less headroom beyond `needed` until it succeeds. Returns null if it never does.
template <class Map>
char* map_with_headroom(std::size_t needed, bool growing, std::size_t& length, Map map) {
  constexpr std::size_t most_headroom = std::size_t{64} << 30;
  std::size_t headroom = 0;
  if (growing) headroom = address_space_is_scarce() ? needed / 8 : std::min(needed, most_headroom / 64) * 64;
  for (;; headroom /= 4) {
    const std::size_t asked = whole_granules(needed + headroom);
    if (void* base = map(asked); base != MAP_FAILED) {
      length = asked;
      return static_cast<char*>(base);
    }
    if (headroom < granule) return nullptr;
  }
}

// Columns that all began on a huge-page boundary would share their cache sets.
std::size_t next_stagger() {
  static std::atomic<std::size_t> count = 0;
  return count.fetch_add(1, std::memory_order_relaxed) % 61 * 17 * 64;
}

}  // namespace

void fault_in(std::span<char> pages) noexcept {
  constexpr int populate_write = 23;  // MADV_POPULATE_WRITE, which older headers lack
  madvise(pages.data(), pages.size(), populate_write);
}

MappedBlock::~MappedBlock() {
  faulter.reset();
  if (base != nullptr) munmap(base, length);
}

void MappedBlock::choose_pages(std::size_t step) {
  madvise(base, length, step >= granule ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  most_lead = step >= granule ? step : 0;
}

// The lead grows with the bytes, so that it adds little to their memory. A call for each page keeps the process's other
// threads from waiting long to change its mappings.
void MappedBlock::fault_ahead(const Bytes& bytes) noexcept try {
  const auto next_page = [&](std::size_t offset) {
    const auto start = reinterpret_cast<std::uintptr_t>(base);
    return whole_granules(start + offset) - start;
  };
  const auto used = static_cast<std::size_t>(bytes.data() - base) + bytes.size();
  const std::size_t end = next_page(used + std::min(bytes.size() / 8, most_lead.load()));
  const std::lock_guard lock(asking);
  const std::size_t begin = next_page(std::max(used, faulted));
  if (is_faulting || begin >= end || end > length) return;
  faulted = end;
  is_faulting = true;
  faulter.emplace(1, [this, begin, end] {
    for (std::size_t at = begin; at < end; at += granule) fault_in({base + at, granule});
    is_faulting = false;
  });
} catch (const std::bad_alloc&) {
  is_faulting = false;  // the append meets the fault itself
}

void retain(Block* block) noexcept { block->holders.fetch_add(1, std::memory_order_relaxed); }

void release(Block* block) noexcept {
  if (block->holders.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  if (block->kind == Block::Kind::heap) {
    std::free(block);
  } else if (block->kind == Block::Kind::foreign) {
    delete static_cast<ForeignBlock*>(block);
  } else if (block->kind == Block::Kind::backed) {
    delete_backed(block);
  } else {
    delete static_cast<MappedBlock*>(block);
  }
}

Bytes Bytes::copy(std::string_view text) { return Buffer(borrow(text.data(), text.size())).bytes(); }

Bytes Bytes::adopt(std::shared_ptr<const void> owner, const void* data, std::size_t size) {
  Bytes bytes = borrow(data, size);
  bytes.block_ = new ForeignBlock(std::move(owner));
  return bytes;
}

Bytes Bytes::adopt(std::string text) {
  const auto owner = std::make_shared<const std::string>(std::move(text));
  return adopt(owner, owner->data(), owner->size());
}

Buffer::Buffer(Bytes bytes) : bytes_(std::move(bytes)) {
  if (bytes_.borrowed()) move_to(size(), false);
}

Buffer::Buffer(std::size_t size) {
  if (size != 0) move_to(size, false);
  bytes_.size_ = size;
}

bool Buffer::exclusive() const noexcept {
  const Block* block = bytes_.block_;
  const bool is_writable = block != nullptr && (block->kind == Block::Kind::heap || block->kind == Block::Kind::mapped);
  return is_writable && block->holders.load(std::memory_order_acquire) == 1;
}

void Buffer::truncate(std::size_t size) noexcept {
  if (size >= bytes_.size_) return;
  if (!exclusive()) capacity_ = 0;
  bytes_.size_ = size;
  if (size == 0 && capacity_ == 0) bytes_ = {};
}

char* Buffer::edit() {
  if (size() != 0 && !exclusive()) move_to(size(), false);
  return const_cast<char*>(bytes_.data_);
}

void Buffer::make_headroom() noexcept {
  constexpr std::size_t times_its_size = 8, ample = std::size_t{16} << 30;
  if (size() <= largest_on_heap || capacity_ >= std::min(times_its_size * size(), size() + ample)) return;
  if (!address_space_is_scarce()) remap(size());
}

void Buffer::grow(std::size_t needed) {
  if (!Backing::grow(*this, needed) && !remap(needed)) move_to(needed, true);
}

bool Buffer::remap(std::size_t needed) noexcept {
  if (!exclusive() || bytes_.block_->kind != Block::Kind::mapped) return false;
  auto& block = static_cast<MappedBlock&>(*bytes_.block_);
  block.faulter.reset();
  block.is_faulting = false;
  const auto offset = static_cast<std::size_t>(bytes_.data_ - block.base);
  char* base = map_with_headroom(offset + needed, true, block.length, [&](std::size_t length) {
    return mremap(block.base, block.length, length, MREMAP_MAYMOVE);
  });
  if (base == nullptr) return false;
  block.base = base;
  block.choose_pages(step_for(needed));
  bytes_.data_ = base + offset;
  capacity_ = block.length - offset;
  return true;
}

void Buffer::move_to(std::size_t needed, bool growing) {
  Buffer moved;
  if (needed > (growing ? largest_on_heap : 8 * granule)) {
    auto block = std::make_unique<MappedBlock>(Block::Kind::mapped);
    const std::size_t stagger = next_stagger();
    block->base = map_with_headroom(stagger + needed, growing, block->length, [](std::size_t length) {
      return mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    });
    if (block->base != nullptr) {
      block->choose_pages(step_for(needed));
      moved.bytes_.data_ = block->base + stagger;
      moved.capacity_ = block->length - stagger;
      moved.bytes_.block_ = block.release();
    }
  }
  if (moved.capacity_ == 0) {
    moved.capacity_ = growing ? std::max({needed, 2 * size(), std::size_t{32}}) : needed;
    void* memory = std::malloc(sizeof(Block) + moved.capacity_);
    if (memory == nullptr) throw std::bad_alloc();
    moved.bytes_.block_ = new (memory) Block(Block::Kind::heap);
    moved.bytes_.data_ = static_cast<char*>(memory) + sizeof(Block);
  }
  moved.put(bytes_.data_, size());
  *this = std::move(moved);
}

}  // namespace datafs::detail
