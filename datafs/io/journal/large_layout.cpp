#include "datafs/io/journal/large_layout.hpp"

namespace datafs::detail {

LargeLayout LargeLayout::of_stored(Outline outline, const StoredNumbers& stored) {
  LargeLayout layout{.outline = std::move(outline), .stored = stored, .is_stated = false};
  for (std::uint64_t at = 0; at < stored.size; at += piece_limit)
    layout.parts[0].push_back({at, 0, static_cast<std::uint32_t>(std::min(piece_limit, stored.size - at)), 1});
  return layout;
}

std::size_t LargeLayout::size(std::size_t part) const {
  std::size_t total = 0;
  for (const LargePiece& piece : parts.at(part)) total += piece.size;
  return total;
}

FileRange LargeLayout::range_of(const LargePiece& piece, const RunFiles& files) const {
  if (piece.is_in_snapshot == 0 && files.journal) return {files.journal, piece.position, piece.size};
  if (piece.is_in_snapshot == 0 || !stored || !files.snapshot || piece.position > stored->size ||
      piece.size > stored->size - piece.position)
    fail(Errc::damaged, "its journal speaks of bytes that its snapshot does not have");
  return {files.snapshot, stored->position + piece.position, piece.size};
}

FileRanges LargeLayout::ranges(std::size_t part, const RunFiles& files) const {
  FileRanges all;
  for (const LargePiece& piece : parts.at(part)) add_range(all, range_of(piece, files));
  return all;
}

}  // namespace datafs::detail
