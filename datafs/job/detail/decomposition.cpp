#include "datafs/job/detail/decomposition.hpp"

#include <algorithm>

#include "datafs/io/ranks/marks.hpp"
#include "datafs/job/detail/rank_file.hpp"

namespace datafs::detail {

Meta describe_blocks(const Pinned& top) {
  Meta::Object blocks;
  for_each_value_below(top, [&](const Path& path, const Pinned& value) {
    if (!value.meta().contains(block_key)) return;
    Outline outline = value.outline();
    if (value.is_series) outline.shape.front() = 0;
    blocks.emplace_back(path.string(), Meta::Object{{"type", static_cast<int>(outline.dtype)},
                                                    {"shape", outline.shape},
                                                    {"is_series", value.is_series},
                                                    {"placement", value.meta()[block_key]}});
  });
  return blocks;
}

Decomposition::Decomposition(std::span<const Meta> ranks) {
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    for (const Meta::Object::value_type& entry : ranks[rank].items()) {
      const Meta& block = entry.second;
      Whole& whole = values.try_emplace(entry.first, Whole{block["is_series"].as<bool>()}).first->second;
      whole.blocks.resize(ranks.size());
      Outline outline{static_cast<DType>(block["type"].as<int>())};
      for (const Meta& extent : block["shape"].list()) outline.shape.push_back(extent.as<std::size_t>());
      doing(fmt::format("place rank {}'s block of", rank), entry.first, [&] {
        if (whole.is_series != block["is_series"].as<bool>())
          fail(Errc::wrong_shape, "some ranks append to it, and others set it");
        whole.blocks[rank] = RankBlock::of(outline, block["placement"]);
      });
    }
  }
  for (const auto& value : values)
    doing("join the blocks of", value.first, [&] { check_tiling(value.second.blocks, value.second.is_series); });
}

bool Decomposition::has_series() const {
  return std::ranges::any_of(values, [](const auto& value) { return value.second.is_series; });
}

}  // namespace datafs::detail
