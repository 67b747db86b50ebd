#include "datafs/stats/detail/large_array.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>

#include "datafs/base/fd.hpp"
#include "datafs/base/resources.hpp"

namespace datafs::detail {
namespace {

thread_local int small_budgets = 0;

}  // namespace

std::size_t budget_of_results() { return small_budgets != 0 ? always_held / 2 : memory_share() / 8; }

std::size_t memory_budget() { return std::min(budget_of_results(), std::size_t{256} << 20); }

SmallBudget::SmallBudget() { ++small_budgets; }
SmallBudget::~SmallBudget() { --small_budgets; }

LargeArray::LargeArray(DType dtype, Shape shape) : dtype_(dtype), shape_(std::move(shape)) {
  const std::size_t size = count_of(shape_) * item_size(dtype);
  if (size <= always_held || size <= budget_of_results()) {
    Buffer buffer(size);
    data_ = buffer.edit();
    bytes_ = buffer.bytes();
    return;
  }
  const Fd file = scratch_file();
  doing("make", scratch_name, [&] {
    errno = posix_fallocate(file.get(), 0, static_cast<off_t>(size));  // or a full disk would be a signal later
    void* start = errno == 0 ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0) : MAP_FAILED;
    if (start == MAP_FAILED) fail_errno();
    data_ = static_cast<char*>(start);
  });
  bytes_ = Bytes::adopt(std::shared_ptr<void>(data_, [size](void* start) { munmap(start, size); }), data_, size);
}

Array converted_in_parts(const Array& array, DType dtype) {
  constexpr std::size_t part = std::size_t{1} << 16;
  if (array.dtype() == dtype || array.size() <= part) return array.astype(dtype);
  LargeArray all(dtype, array.shape());
  char* out = all.data();
  const std::size_t step = std::max<std::size_t>(part / array.cell_size(), 1);
  for (std::size_t first = 0; first < array.rows(); first += step)
    out = std::ranges::copy(array.slice(first, first + step).astype(dtype).bytes().view(), out).out;
  return has_nan(dtype) ? all.array() : all.array().with_gaps(array.gaps());
}

}  // namespace datafs::detail
