// How the ranks have divided each placed value.
#pragma once

#include <map>

#include "datafs/io/ranks/blocks.hpp"

namespace datafs::detail {

/// One rank's part of a `Decomposition`, which does not change as series grow.
Meta describe_blocks(const Pinned& top);

struct Decomposition {
  struct Whole {
    bool is_series = false;
    std::vector<std::optional<RankBlock>> blocks;  // by rank
  };

  Decomposition() = default;
  /// From `describe_blocks` of each rank. Throws if the blocks of some value overlap or leave a hole.
  explicit Decomposition(std::span<const Meta> ranks);
  bool has_series() const;

  std::map<std::string, Whole> values;  // by path
};

}  // namespace datafs::detail
