#include "datafs/io/ranks/whole.hpp"

#include <algorithm>

#include "datafs/io/ranks/reading.hpp"
#include "datafs/store/builder.hpp"

namespace datafs::detail {
namespace {

const RankBlock* first_block_in(const StretchBlocks& all) {
  const auto found = std::ranges::find_if(all.blocks, [](const auto& block) { return block.has_value(); });
  return found != all.blocks.end() ? &found->value() : nullptr;
}

Shape with_extents(Shape first, const Shape& last) {
  first.insert(first.end(), last.begin(), last.end());
  return first;
}

}  // namespace

StretchBlocks::StretchBlocks(std::span<const Share> shares, const Pinned* Share::*tree) {
  for (const Share& share : shares) {
    if (share.*tree == nullptr) continue;
    blocks.resize(share.rank + 1);
    values.resize(share.rank + 1);
    values.back() = share.*tree;
    try {
      blocks.back() = RankBlock::of(*values.back());
    } catch (const Error& error) {
      if (!error.action().empty()) throw;
      raise(error.code(), fmt::format("on rank {}, {}", share.rank, error.reason()));
    }
  }
}

std::optional<std::size_t> StretchBlocks::rank_without_block() const {
  for (std::size_t rank = 0; rank < values.size(); ++rank) {
    if (values[rank] != nullptr && !blocks[rank]) return rank;
  }
  return std::nullopt;
}

bool StretchBlocks::has_too_few_cells() const {
  std::size_t cells = 0;
  for (const auto& block : blocks) cells += block ? block->box.cells() : 0;
  const RankBlock* first = first_block_in(*this);
  return first == nullptr || cells < count_of(first->whole);
}

void StretchBlocks::check(bool is_series) const {
  if (const auto rank = rank_without_block())
    fail(Errc::wrong_shape, "it is a block of a whole, but rank {} has not placed it", *rank);
  check_tiling(blocks, is_series);
}

WholeValue::WholeValue(const SharedNode& node, const RankBlock& model)
    : job_(node.job), label_(node.label()), dtype_(model.dtype), leading_(model.leading), whole_(model.whole) {
  if (!leading_.empty()) leading_.front() = 0;
}

std::shared_ptr<const Source> WholeValue::of_set_value(const SharedNode& node) {
  const std::vector<Share> shares = node.set_shares();
  const StretchTrees& stretch = node.job->stretches[shares.front().stretch];
  if (stretch.set_values == StretchTrees::SetValues::present && !stretch.is_settled() && !are_of_one_instant(shares)) {
    fail(std::errc::resource_unavailable_try_again,
         "the ranks have saved their blocks at different steps, and the job has no checkpoint to show in their place; "
         "the job's flush() or checkpoint() saves them at one step");
  }
  StretchBlocks blocks(shares, &Share::set);
  blocks.check(false);
  const RankBlock model = *first_block_in(blocks);
  const auto whole = std::make_shared<WholeValue>(node, model);
  whole->add({std::move(blocks), {0, model.leading.empty() ? 0 : model.leading.front()}});
  return whole;
}

void WholeValue::add_rows(StretchBlocks blocks, RowRange rows) {
  blocks.check(true);
  const RankBlock& own = *first_block_in(blocks);
  if (own.leading.empty()) fail(Errc::wrong_shape, "it is a series, so its rows cannot be divided among the ranks");
  const Outline later{own.dtype, with_extents(own.leading, own.whole)};
  if (later.dtype != dtype_ || later.cell() != outline().cell() || own.whole != whole_) {
    fail(Errc::wrong_shape, "its rows are {} {} before a restart, and {} {} after it", to_string(dtype_),
         to_string(outline().cell()), to_string(later.dtype), to_string(later.cell()));
  }
  add({std::move(blocks), rows});
}

void WholeValue::add_missing_rows(std::size_t count) { add({std::nullopt, {0, count}}); }

void WholeValue::add(Piece piece) {
  if (!leading_.empty()) leading_.front() += piece.rows.end - piece.rows.begin;
  const auto is_cheap = [](const Pinned* value) { return value == nullptr || is_read_in_part(*value); };
  if (piece.blocks && !std::ranges::all_of(piece.blocks->values, is_cheap)) reads_in_part_ = false;
  pieces_.push_back(std::move(piece));
}

Outline WholeValue::outline() const { return {dtype_, with_extents(leading_, whole_)}; }

Array WholeValue::rows(std::size_t begin, std::size_t end) const {
  BlockBox box{Shape(whole_.size()), whole_};
  if (leading_.empty()) {
    end = std::min(end, whole_.front());
    box.offset.front() = std::min(begin, end);
    box.count.front() = end - box.offset.front();
  }
  return block(box, {begin, end});
}

Array WholeValue::block(const BlockBox& box, RowRange rows) const {
  return doing("read", label_, [&] {
    box.check_within(whole_);
    if (leading_.empty()) return block_without_leading(box);
    std::vector<Array> found;
    std::size_t next = 0;
    for (const Piece& piece : pieces_) {
      const std::size_t first = std::exchange(next, next + piece.rows.end - piece.rows.begin);
      const std::size_t begin = std::max(first, rows.begin), end = std::min(next, rows.end);
      if (begin >= end) continue;
      found.push_back(block_of_piece(piece, box, {piece.rows.begin + begin - first, piece.rows.begin + end - first}));
    }
    if (found.size() == 1) return found.front();
    Builder all(block_of_piece({}, box, {0, 0}));
    for (const Array& some : found) all.append(some);
    return all.pin();
  });
}

Array WholeValue::block_of_piece(const Piece& piece, const BlockBox& box, RowRange rows) const {
  Shape leading = leading_;
  leading.front() = rows.end - rows.begin;
  if (!piece.blocks)
    return Array::blank(dtype_, leading.front(), Outline{dtype_, with_extents(leading, box.count)}.cell());
  return assemble_blocks(piece.blocks->blocks, leading, box, [&](std::size_t rank) {
    return some_rows_of(*piece.blocks->values[rank], rows.begin, rows.end);
  });
}

// Each block is first narrowed to the rows that are wanted of it, so that no others are read.
Array WholeValue::block_without_leading(const BlockBox& box) const {
  const StretchBlocks& all = pieces_.front().blocks.value();
  std::vector<std::optional<RankBlock>> narrowed(all.blocks.size());
  std::vector<std::size_t> first_rows(all.blocks.size());
  for (std::size_t rank = 0; rank < all.blocks.size(); ++rank) {
    const std::optional<RankBlock>& own = all.blocks[rank];
    if (!own) continue;
    const BlockBox both = own->box.within(box);
    if (both.cells() == 0) continue;
    first_rows[rank] = own->ghosts_before.front() + both.offset.front() - own->box.offset.front();
    RankBlock& narrow = narrowed[rank].emplace(*own);
    narrow.box.offset.front() = both.offset.front();
    narrow.box.count.front() = both.count.front();
    narrow.ghosts_before.front() = narrow.ghosts_after.front() = 0;
  }
  if (box.cells() == 0) return Array::blank(dtype_, box.count.front(), Outline{dtype_, box.count}.cell());
  return assemble_blocks(narrowed, {}, box, [&](std::size_t rank) {
    return some_rows_of(*all.values[rank], first_rows[rank], first_rows[rank] + narrowed[rank]->box.count.front());
  });
}

Array read_block(const Pinned& whole, const BlockBox& box, RowRange rows) {
  if (const auto* value = dynamic_cast<const WholeValue*>(whole.source.get())) return value->block(box, rows);
  if (whole.kind == Kind::value) whole.outline();  // which throws if its blocks do not join
  fail(Errc::wrong_type, "the job has not placed it, so it has no blocks");
}

}  // namespace datafs::detail
