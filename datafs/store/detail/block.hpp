#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "datafs/base/helpers.hpp"
#include "datafs/store/bytes.hpp"

namespace datafs::detail {

/// A heap block's bytes follow this header, so that a scalar costs one small allocation.
struct alignas(16) Block {
  enum class Kind : std::uint8_t { heap, mapped, foreign, backed };
  explicit Block(Kind kind) : kind(kind) {}
  std::atomic<std::size_t> holders = 1;
  Kind kind;
};

/// A block that has a range of addresses to itself.
struct MappedBlock : Block {
  using Block::Block;
  MappedBlock(const MappedBlock&) = delete;
  MappedBlock& operator=(const MappedBlock&) = delete;
  ~MappedBlock();

  /// `step` is as in `Backing::map`.
  void choose_pages(std::size_t step);
  /// As `Backing::fault_ahead`.
  void fault_ahead(const Bytes& bytes) noexcept;

  char* base = nullptr;
  std::size_t length = 0;
  std::atomic<std::size_t> most_lead = 0;
  std::mutex asking;  // values may share the block
  std::atomic<bool> is_faulting = false;
  std::size_t faulted = 0;         // from `base`
  std::optional<Helpers> faulter;  // must end before the addresses change
};

void delete_backed(Block* block) noexcept;
/// One call takes half the time of a fault for each page. An older kernel refuses it, which does no harm.
void fault_in(std::span<char> pages) noexcept;

}  // namespace datafs::detail
