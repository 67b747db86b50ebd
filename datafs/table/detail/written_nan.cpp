#include "datafs/table/detail/written_nan.hpp"

#include <algorithm>

namespace datafs::detail {

Array with_failed_end(const Array& column) {
  if (column.dtype() != DType::float64 || column.shape().size() != 1) return column;
  const std::span<const double> numbers = column.numbers<double>();
  const auto first = std::ranges::find_if(numbers, is_written_nan);
  if (first == numbers.end() || !std::all_of(first, numbers.end(), is_gap<double>)) return column;
  std::vector<double> marked(numbers.begin(), numbers.end());
  std::ranges::replace_if(marked, is_written_nan, failed_number<double>);
  return marked;
}

}  // namespace datafs::detail
