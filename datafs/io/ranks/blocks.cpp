#include "datafs/io/ranks/blocks.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "datafs/io/ranks/marks.hpp"

namespace datafs::detail {
namespace {

// A box has a corner for each choice of its dimensions.
constexpr std::size_t most_divided_dimensions = 8;

std::size_t cells_in(const Shape& shape) {
  std::size_t cells = 1;
  for (const std::size_t extent : shape) {
    if (__builtin_mul_overflow(cells, extent, &cells))
      fail(Errc::too_large, "the shape {} has too many cells", to_string(shape));
  }
  return cells;
}

Shape extents_in(const Meta& list) {
  Shape shape;
  for (const Meta& extent : list.list()) shape.push_back(extent.as<std::size_t>());
  return shape;
}

Shape followed_by(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string kind_of_block(const RankBlock& block, bool is_series) {
  const Shape leading(block.leading.begin() + (is_series && !block.leading.empty() ? 1 : 0), block.leading.end());
  return fmt::format("{} in a whole of {}", to_string(block.dtype), to_string(followed_by(leading, block.whole)));
}

// How often a cell is covered is the sum of these weights over the cells that lie before it in every dimension.
void add_corners(std::map<Shape, std::int64_t>& weights, const BlockBox& box, const Shape& whole) {
  for (unsigned choice = 0; choice < 1U << whole.size(); ++choice) {
    Shape corner = box.offset;
    std::int64_t weight = 1;
    for (std::size_t d = 0; d < whole.size(); ++d) {
      if ((choice >> d & 1) == 0) continue;
      corner[d] += box.count[d];
      weight *= corner[d] < whole[d] ? -1 : 0;
    }
    if (weight != 0) weights[corner] += weight;
  }
}

[[noreturn]] void fail_tiling_at(const Shape& cell, std::span<const std::optional<RankBlock>> blocks,
                                 const Shape& whole) {
  std::vector<std::size_t> owners;
  for (std::size_t rank = 0; rank < blocks.size(); ++rank) {
    if (blocks[rank] && blocks[rank]->box.within({cell, Shape(cell.size(), 1)}).cells() != 0) owners.push_back(rank);
  }
  if (owners.empty()) {
    fail(Errc::wrong_shape, "the blocks leave a hole: no rank has the cell {} of the whole {}", to_string(cell),
         to_string(whole));
  }
  fail(Errc::wrong_shape,
       "the blocks of ranks {} and {} overlap at the cell {} of the whole {}; if they have ghost cells, say how many",
       owners.front(), owners.back(), to_string(cell), to_string(whole));
}

// A box within elements that lie row-major.
struct Window {
  Shape extents, offset;

  std::size_t position_of(const Shape& index) const {
    std::size_t position = 0;
    for (std::size_t d = 0; d < extents.size(); ++d) position = position * extents[d] + offset[d] + index[d];
    return position;
  }
};

void copy_window(const char* source, const Window& from, char* target, const Window& to, const Shape& count,
                 std::size_t item) {
  std::size_t outer = count.size() - 1;
  std::size_t line = count.back();
  while (outer > 0 && count[outer] == from.extents[outer] && count[outer] == to.extents[outer]) line *= count[--outer];
  Shape index(count.size());
  for (std::size_t lines = cells_in(count) / line; lines > 0; --lines) {
    std::memcpy(target + to.position_of(index) * item, source + from.position_of(index) * item, line * item);
    for (std::size_t d = outer; d-- > 0 && ++index[d] == count[d];) index[d] = 0;
  }
}

bool is_covered(std::span<const std::optional<RankBlock>> blocks, const BlockBox& box) {
  std::size_t cells = 0;
  for (const std::optional<RankBlock>& block : blocks) cells += block ? block->box.within(box).cells() : 0;
  return cells == box.cells();
}

// Integers cannot say that a part of a row is missing, so all of it is.
void note_missing(std::vector<std::size_t>& rows, const Array& block, std::size_t from, std::size_t to,
                  std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    if (block.is_missing(from + i)) rows[to + i] = Array::no_row;
  }
}

}  // namespace

std::size_t BlockBox::cells() const { return cells_in(count); }

BlockBox BlockBox::within(const BlockBox& other) const {
  BlockBox both = *this;
  for (std::size_t d = 0; d < offset.size(); ++d) {
    both.offset[d] = std::max(offset[d], other.offset[d]);
    const std::size_t end = std::min(offset[d] + count[d], other.offset[d] + other.count[d]);
    both.count[d] = end - std::min(end, both.offset[d]);
  }
  return both;
}

std::optional<RankBlock> RankBlock::of(const Pinned& value) {
  const Meta& placement = value.meta()[block_key];
  if (value.kind != Kind::value || placement.is_null()) return std::nullopt;
  return of(value.outline(), placement);
}

RankBlock RankBlock::of(const Outline& value, const Meta& placement) {
  RankBlock block{.dtype = value.dtype,
                  .whole = extents_in(placement["shape"]),
                  .box = {.offset = extents_in(placement["offset"])},
                  .ghosts_before = extents_in(placement["ghosts_before"]),
                  .ghosts_after = extents_in(placement["ghosts_after"])};
  const std::size_t divided = block.whole.size();
  if (value.dtype == DType::string) fail(Errc::wrong_type, "it holds text, and only numbers can be placed");
  if (divided == 0 || divided > most_divided_dimensions)
    fail(Errc::wrong_shape, "a whole has 1 to {} dimensions, not {}", most_divided_dimensions, divided);
  if (block.box.offset.size() != divided || block.ghosts_before.size() != divided ||
      block.ghosts_after.size() != divided)
    fail(Errc::wrong_shape, "the whole has {} dimensions, so the offset and the ghost cells need as many", divided);
  if (value.shape.size() < divided) {
    fail(Errc::wrong_shape, "it has the shape {}, with fewer dimensions than the whole {}", to_string(value.shape),
         to_string(block.whole));
  }
  block.leading = value.shape;
  block.leading.resize(value.shape.size() - divided);
  cells_in(followed_by(block.leading, block.whole));
  for (std::size_t d = 0; d < divided; ++d) {
    const std::size_t extent = value.shape[block.leading.size() + d];
    if (block.ghosts_before[d] > extent || block.ghosts_after[d] > extent - block.ghosts_before[d])
      fail(Errc::wrong_shape, "it has the shape {}, with no room for its ghost cells", to_string(value.shape));
    block.box.count.push_back(extent - block.ghosts_before[d] - block.ghosts_after[d]);
  }
  block.box.check_within(block.whole);
  return block;
}

void BlockBox::check_within(const Shape& whole) const {
  bool fits = offset.size() == whole.size() && count.size() == whole.size();
  for (std::size_t d = 0; fits && d < whole.size(); ++d)
    fits = offset[d] <= whole[d] && count[d] <= whole[d] - offset[d];
  if (fits) return;
  fail(Errc::wrong_shape, "a block of {} at the offset {} does not lie within the whole {}", to_string(count),
       to_string(offset), to_string(whole));
}

Meta RankBlock::placement() const {
  return Meta::Object{
      {"shape", whole}, {"offset", box.offset}, {"ghosts_before", ghosts_before}, {"ghosts_after", ghosts_after}};
}

Shape RankBlock::shape_with_ghosts() const {
  Shape shape = leading;
  for (std::size_t d = 0; d < whole.size(); ++d) shape.push_back(ghosts_before[d] + box.count[d] + ghosts_after[d]);
  return shape;
}

void check_tiling(std::span<const std::optional<RankBlock>> blocks, bool is_series) {
  const auto first = std::ranges::find_if(blocks, [](const auto& block) { return block.has_value(); });
  if (first == blocks.end()) return;
  const Shape& whole = (*first)->whole;
  const std::string kind = kind_of_block(**first, is_series);
  std::map<Shape, std::int64_t> weights{{Shape(whole.size()), -1}};
  for (std::size_t rank = 0; rank < blocks.size(); ++rank) {
    if (!blocks[rank]) continue;
    if (const std::string other = kind_of_block(*blocks[rank], is_series); other != kind)
      fail(Errc::wrong_shape, "it is {} on rank {}, and {} on rank {}", kind, first - blocks.begin(), other, rank);
    if (blocks[rank]->whole != whole)
      fail(Errc::wrong_shape, "ranks {} and {} divide different dimensions of it", first - blocks.begin(), rank);
    if (blocks[rank]->box.cells() != 0) add_corners(weights, blocks[rank]->box, whole);
  }
  if (cells_in(whole) == 0) return;
  for (const auto& [cell, weight] : weights) {
    if (weight != 0) fail_tiling_at(cell, blocks, whole);
  }
}

Array assemble_blocks(std::span<const std::optional<RankBlock>> blocks, const Shape& leading, const BlockBox& wanted,
                      const std::function<Array(std::size_t rank)>& elements_of) {
  const auto first = std::ranges::find_if(blocks, [](const auto& block) { return block.has_value(); });
  wanted.check_within((*first)->whole);
  const std::size_t item = item_size((*first)->dtype);
  const Shape shape = followed_by(leading, wanted.count);
  const auto memory =
      std::make_shared_for_overwrite<char[]>(cells_in(followed_by(shape, {item})));  // NOLINT(*-c-arrays)
  if (!is_covered(blocks, wanted)) std::memset(memory.get(), 0, cells_in(shape) * item);
  std::vector<std::size_t> rows;
  for (std::size_t rank = 0; rank < blocks.size() && cells_in(shape) != 0; ++rank) {
    const BlockBox both = blocks[rank] ? blocks[rank]->box.within(wanted) : BlockBox{{}, {0}};
    if (both.cells() == 0) continue;
    RankBlock block = *blocks[rank];
    block.leading = leading;
    const Array elements = elements_of(rank);
    Window from{block.shape_with_ghosts(), Shape(leading.size())};
    if (elements.dtype() != block.dtype || elements.shape() != from.extents)
      fail(Errc::damaged, "the block of rank {} is not of the type and shape that the job has noted", rank);
    Window to{shape, Shape(leading.size())};
    for (std::size_t d = 0; d < both.offset.size(); ++d) {
      from.offset.push_back(both.offset[d] - block.box.offset[d] + block.ghosts_before[d]);
      to.offset.push_back(both.offset[d] - wanted.offset[d]);
    }
    const Shape count = followed_by(leading, both.count);
    copy_window(elements.bytes().data(), from, memory.get(), to, count, item);
    if (!elements.has_missing_rows()) continue;
    while (rows.size() < shape.front()) rows.push_back(rows.size());
    note_missing(rows, elements, from.offset.front(), to.offset.front(), count.front());
  }
  const Array assembled = Array::adopt((*first)->dtype, shape, memory.get(), memory);
  return rows.empty() ? assembled : assembled.take(rows);
}

}  // namespace datafs::detail
