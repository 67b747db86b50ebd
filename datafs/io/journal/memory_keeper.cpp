#include "datafs/io/journal/memory_keeper.hpp"

#include <sys/resource.h>

#include "datafs/base/resources.hpp"

namespace datafs::detail {
namespace {

std::uint64_t job_memory() {
  rlimit data{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_DATA, &data);
  return std::min<std::uint64_t>(memory_limit(), data.rlim_cur);
}

}  // namespace

MemoryKeeper::MemoryKeeper(SavedDir& dir, std::uint64_t memory)
    : dir_(dir),
      // Less would only make a flush of every few rows.
      memory_(std::max<std::uint64_t>(memory != 0 ? memory : job_memory() / 4, large_value_size)) {
  dir_.backlog().set_limits(memory_ / 4, memory_);
}

// A value that is overwritten would only be read back at its next change, so it stays.
void MemoryKeeper::let_go(const Tracker& tracker) {
  const auto& values = tracker.large_values();
  std::uint64_t flushed = 0;
  for (const auto& [id, value] : values) {
    for (std::size_t part = 0; part < Builder::parts && !has_begun_ && !value.saved->is_overwritten; ++part)
      flushed += value.saved->layout.size(part);
  }
  has_begun_ = has_begun_ || flushed > memory_ / 2;
  if (!has_begun_) return dir_.backlog().set_limits(memory_ / 4, memory_ - flushed);

  // Each value then has a page's worth of memory ahead of its rows.
  const bool huge_pages = values.size() * huge_page_size() <= memory_ / 4;
  std::erase_if(done_, [&](const auto& entry) { return !values.contains(entry.first); });
  for (const auto& [id, value] : values) {
    if (value.saved->is_overwritten || done_[id] == value.saved) continue;
    bool is_done = true;
    for (std::size_t part = 0; part < Builder::parts; ++part) {
      const FileRanges ranges = value.saved->layout.ranges(part, tracker.files);
      if (size_of(ranges) >= large_value_size / 2)
        is_done = dir_.let_go(id, value.rewritten, part, ranges, huge_pages) && is_done;
    }
    if (is_done) done_[id] = value.saved;
  }
  dir_.backlog().set_limits(memory_ / 4, memory_);
}

void MemoryKeeper::note_written(const Tracker::Changes& changes, std::chrono::steady_clock::duration took) {
  constexpr std::size_t least_size = std::size_t{8} << 20;
  constexpr int rest_for_each_write = 19;  // with the folds that they cause, they then take under a tenth of the time
  for (const Tracker::Changes::Update& update : changes.known) {
    if (update.large && update.large->is_overwritten && update.large->layout.size(0) >= least_size) {
      rests_[update.id] = {std::chrono::steady_clock::now() + rest_for_each_write * took, update.known.rows};
    } else if (update.has_new_content) {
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
