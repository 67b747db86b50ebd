// Rows that must be kept for later, in memory up to a budget, and beyond it in nameless files in `TMPDIR`.
#pragma once

#include <atomic>
#include <mutex>

#include "datafs/base/fd.hpp"
#include "datafs/stats/detail/large_array.hpp"
#include "datafs/table/table.hpp"

namespace datafs::detail {

/// Some rows of one column, which can be read again.
using Piece = std::shared_ptr<const Source>;

Piece piece_in_memory(Array rows);

/// Some rows of a long value, which are read only when they are used.
Piece window_on(Piece whole, RowRange rows);

/// Any thread may use it. The budget is shared by all the spools of a process.
class Spool {
 public:
  Piece keep(Array rows);
  /// A constant is kept once, and a window on a file stays there.
  Piece keep(const Table& table, std::size_t column);

 private:
  Piece spilled(const Array& rows);
  Array in_huge_pages(const Array& rows);

  std::once_flag knows_budget_, has_file_;
  std::size_t budget_ = 0;
  std::shared_ptr<const Fd> file_;
  std::atomic<std::uint64_t> end_ = 0;
  std::mutex mutex_;
  Buffer block_;
};

}  // namespace datafs::detail
