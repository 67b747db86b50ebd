// What the writer does after each flush to keep within `AutosaveOptions::memory`, and within its share of the disk.
#pragma once

#include "datafs/io/journal/tracker.hpp"

namespace datafs::detail {

class MemoryKeeper {
 public:
  /// 0 is the default.
  MemoryKeeper(SavedDir& dir, std::uint64_t memory);

  /// Lets go of the rows that the disk has, if they are too many, and tells the loggers how far they may go.
  void let_go(const Tracker& tracker);

  /// The large values that these changes have overwritten are left out of timed flushes for a while.
  void note_written(const Tracker::Changes& changes, std::chrono::steady_clock::duration took);
  /// As `Thrift::resting`.
  std::map<std::uint64_t, std::size_t> resting();

 private:
  struct Rest {
    std::chrono::steady_clock::time_point until;
    std::size_t rows = 0;
  };

  SavedDir& dir_;
  std::uint64_t memory_;
  bool has_begun_ = false;
  std::unordered_map<std::uint64_t, std::shared_ptr<const SavedLarge>> done_;  // by id
  std::map<std::uint64_t, Rest> rests_;
};

}  // namespace datafs::detail
