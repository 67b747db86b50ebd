// Rows that must be kept for later, in memory up to a budget, and beyond it in nameless files in `TMPDIR`.
#pragma once

#include <atomic>
#include <mutex>

#include "datafs/base/fd.hpp"
#include "datafs/table/table.hpp"

namespace datafs::detail {

/// How many bytes a result may take in memory, before a scratch file is worth its time.
std::size_t budget_of_results();
/// The same of rows that are only kept for later, for which a scratch file costs little.
std::size_t memory_budget();

/// While it lives, the calling thread has the least budget, as it is a guest in someone else's process.
class SmallBudget {
 public:
  SmallBudget();
  SmallBudget(const SmallBudget&) = delete;
  SmallBudget& operator=(const SmallBudget&) = delete;
  ~SmallBudget();
};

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

/// Numbers to be filled in, which lie in a scratch file if they are beyond the budget.
class LargeArray {
 public:
  LargeArray(DType dtype, Shape shape);
  template <class T = char>
  T* data() {
    return reinterpret_cast<T*>(data_);
  }
  /// Once they are filled in.
  Array array() const { return Array::from_bytes(dtype_, shape_, bytes_); }

 private:
  DType dtype_;
  Shape shape_;
  Bytes bytes_;
  char* data_ = nullptr;
};

/// As `Array::astype` between types of numbers, for an array whose copy may not fit in memory.
Array converted_in_parts(const Array& array, DType dtype);

}  // namespace datafs::detail
