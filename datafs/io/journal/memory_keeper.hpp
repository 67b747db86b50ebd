// What the writer does after each flush to keep within `AutosaveOptions::memory`, and within its share of the disk.
#pragma once

#include "datafs/io/journal/run_writer.hpp"

namespace datafs::detail {

class MemoryKeeper {
 public:
  /// 0 is the default.
  MemoryKeeper(SavedDir& dir, std::uint64_t memory);

  /// Whether the rows of a run of this size should stay in its file.
  bool is_too_much(std::uint64_t size) const { return size > memory_ / 4; }
  /// Lets go of the rows that the disk has, if they are too many, and tells the loggers how far they may go.
  void let_go(const RunWriter& file);
  /// The rows that have left memory are to be taken from another file.
  void change_file() { released_.clear(); }

  /// The large values that these changes have overwritten are left out of timed flushes for a while.
  void note_written(std::span<const Tracker::Update> updates, std::chrono::steady_clock::duration took);
  /// As `WriteBudget::resting`.
  std::map<std::uint64_t, std::size_t> resting();

 private:
  struct Rest {
    std::chrono::steady_clock::time_point until;
    std::size_t rows = 0;
  };
  SavedDir::Release release(const RunWriter& file, const std::shared_ptr<const PieceFiles>& files, std::uint64_t id,
                            std::size_t step);

  SavedDir& dir_;
  std::uint64_t memory_;
  bool has_begun_ = false;
  bool has_warned_ = false;
  std::uint64_t freed_from_heap_ = 0;                          // and not yet given back to the system
  std::unordered_map<std::uint64_t, std::uint64_t> released_;  // each id's `Placed::version`
  std::map<std::uint64_t, Rest> rests_;
};

}  // namespace datafs::detail
