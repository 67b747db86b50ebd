#include "datafs/io/journal/memory_keeper.hpp"

#include <malloc.h>

#include <bit>

#include "datafs/base/resources.hpp"
#include "datafs/base/text.hpp"

namespace datafs::detail {

MemoryKeeper::MemoryKeeper(SavedDir& dir, std::uint64_t memory)
    : dir_(dir),
      // Less would only make a flush of every few rows.
      memory_(std::max<std::uint64_t>(memory != 0 ? memory : memory_share() / 4, piece_limit)) {
  dir_.backlog().set_limits(memory_ / 8, memory_ / 2);
}

SavedDir::Release MemoryKeeper::release(const RunWriter& file, const std::shared_ptr<const PieceFiles>& files,
                                        std::uint64_t id, std::size_t step) {
  const Tracker::Known& known = *file.tracker().find(id);
  const std::shared_ptr<const SavedValue> value = file.history().present().source(known.number, files, 0);
  SavedDir::Release worst = SavedDir::Release::done;
  for (std::size_t part = 0; value && part < Builder::parts; ++part) {
    const std::optional<FileRanges> ranges = value->ranges(part);
    if (ranges && size_of(*ranges) >= large_value_size)
      worst = std::max(worst, dir_.let_go(id, known.rewritten, part, *ranges, step));
  }
  return worst;
}

// A value on the heap may have room for twice its rows, and is copied when it outgrows that. So until the rows have
// begun to leave, they may take only half of the memory.
// A value that is overwritten would only be read back at its next change, so it stays.
void MemoryKeeper::let_go(const RunWriter& file) {
  const auto& values = file.tracker().placed();
  const std::uint64_t share = std::bit_floor(memory_ / 4 / std::max<std::size_t>(values.size(), 1));
  dir_.backlog().set_step(std::clamp<std::uint64_t>(share / 2, Backlog::least_step, Backlog::most_step));
  std::uint64_t flushed = 0;
  for (const auto& [id, value] : values) flushed += value.is_overwritten ? 0 : value.size;
  if (!has_begun_ && !is_too_much(flushed)) return dir_.backlog().set_limits(memory_ / 8, memory_ / 2 - flushed);

  // Beside its step, a value with huge pages holds the one that it is filling.
  const std::size_t step =
      std::clamp<std::uint64_t>(share < Backing::huge_step ? share : share / 2, page_size(), Backing::most_step);
  const std::shared_ptr<const PieceFiles> files = file.piece_files();
  std::erase_if(released_, [&](const auto& entry) { return !values.contains(entry.first); });
  std::uint64_t refused = 0;
  for (const auto& [id, value] : values) {
    const auto before = released_.find(id);
    if (value.is_overwritten || value.size < large_value_size) continue;
    if (before != released_.end() && before->second == value.version) continue;
    const SavedDir::Release result = release(file, files, id, step);
    if (result == SavedDir::Release::refused) refused += value.size;
    if (result == SavedDir::Release::done && released_.insert_or_assign(id, value.version).second)
      freed_from_heap_ += value.size;
  }
  if (freed_from_heap_ > memory_ / 16) {
    malloc_trim(0);
    freed_from_heap_ = 0;
  }
  if (refused > memory_ && !std::exchange(has_warned_, true)) {
    print_warning(
        "warning: flushed rows stay in memory beyond AutosaveOptions::memory, since the file cannot be mapped or the "
        "values are too many for vm.max_map_count");
  }
  has_begun_ = true;
  dir_.backlog().set_limits(memory_ / 4, memory_ / 4 * 3);
}

void MemoryKeeper::note_written(std::span<const Tracker::Update> updates, std::chrono::steady_clock::duration took) {
  constexpr std::size_t least_size = std::size_t{8} << 20;
  constexpr int rest_for_each_write = 19;  // with the folds that they cause, they then take under a tenth of the time
  for (const Tracker::Update& update : updates) {
    if (update.placed && update.placed->is_overwritten && update.placed->size >= least_size) {
      rests_[update.id] = {std::chrono::steady_clock::now() + rest_for_each_write * took, update.known.rows};
    } else if (update.placed || update.has_lost_pieces) {
      rests_.erase(update.id);
    }
  }
}

std::map<std::uint64_t, std::size_t> MemoryKeeper::resting() {
  std::erase_if(rests_,
                [now = std::chrono::steady_clock::now()](const auto& entry) { return entry.second.until <= now; });
  std::map<std::uint64_t, std::size_t> rows;
  for (const auto& [id, rest] : rests_) rows[id] = rest.rows;
  return rows;
}

}  // namespace datafs::detail
