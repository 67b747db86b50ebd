// How much memory work on long columns may take, and arrays that need not fit in it.
#pragma once

#include "datafs/store/array.hpp"

namespace datafs::detail {

/// So few bytes are not worth asking for a budget.
inline constexpr std::size_t always_held = std::size_t{8} << 20;
inline constexpr const char* scratch_name = "a scratch file in TMPDIR";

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

/// Numbers to be filled in, which lie in a scratch file if they are beyond the budget.
class LargeArray {
 public:
  LargeArray(DType dtype, Shape shape);
  template <class T = char>
  T* data() {
    return reinterpret_cast<T*>(data_);
  }
  template <class T>
  std::span<T> as() {
    return {data<T>(), bytes_.size() / sizeof(T)};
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
