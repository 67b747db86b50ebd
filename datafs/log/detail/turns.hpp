#pragma once

#include <atomic>

namespace datafs::detail {

/// Threads that do nothing but add rows to one log would hand its memory from core to core at every row, which takes
/// several times as long as the row. So one of them steps aside for a moment. A thread that works between its rows
/// never does.
class Turn {
 public:
  /// `crowd` counts the turns that are being taken or waited for.
  explicit Turn(std::atomic<unsigned>& crowd);
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();

 private:
  std::atomic<unsigned>& crowd_;
  bool is_timed_ = false;
};

}  // namespace datafs::detail
