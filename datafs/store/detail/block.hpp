#pragma once

#include <atomic>

#include "datafs/store/bytes.hpp"

namespace datafs::detail {

/// A heap block's bytes follow this header, so that a scalar costs one small allocation.
struct alignas(16) Block {
  enum class Kind : std::uint8_t { heap, mapped, foreign, backed };
  explicit Block(Kind kind) : kind(kind) {}
  std::atomic<std::size_t> holders = 1;
  Kind kind;
};

void delete_backed(Block* block) noexcept;

}  // namespace datafs::detail
