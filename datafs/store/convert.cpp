#include "datafs/store/convert.hpp"

#include <algorithm>

namespace datafs::detail {

Array as_rows(const Array& input, const Shape& cell, Rows how) {
  if (input.cell() == cell && (how != Rows::one || input.is_scalar())) return input.slice(0, input.rows());
  const std::size_t cell_size = count_of(cell);
  const bool flat = input.cell().empty();
  const bool one = input.shape() == cell || (flat && input.size() == cell_size);
  const bool several = how == Rows::n && flat && cell_size != 0 && input.size() % cell_size == 0;
  if (!one && !several) {
    fail(Errc::wrong_shape, "its rows have shape {}, which {} does not fit", to_string(cell), to_string(input.shape()));
  }
  Shape shape(1 + cell.size(), one ? 1 : input.size() / cell_size);
  std::ranges::copy(cell, shape.begin() + 1);
  return input.reshaped(shape);
}

}  // namespace datafs::detail
