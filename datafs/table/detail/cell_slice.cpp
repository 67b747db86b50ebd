#include "datafs/table/detail/cell_slice.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/stats/detail/sample.hpp"

namespace datafs::detail {
namespace {

// Nothing if it reaches outside.
std::optional<RowRange> extent_of(const Subscript& subscript, std::size_t size) {
  const auto whole = static_cast<std::int64_t>(size);
  const auto from_front = [&](std::int64_t index) { return index < 0 ? index + whole : index; };
  const std::int64_t begin = from_front(subscript.begin);
  if (begin < 0 || begin >= whole) return std::nullopt;
  const std::int64_t end = subscript.is_range ? from_front(subscript.end.value_or(whole)) : begin + 1;
  if (end <= begin || end > whole) return std::nullopt;
  return RowRange{static_cast<std::size_t>(begin), static_cast<std::size_t>(end)};
}

[[noreturn]] void fail_outside(const Shape& cell, std::span<const Subscript> subscripts) {
  std::vector<std::string> texts;
  for (const auto& [begin, end, is_range] : subscripts) {
    texts.push_back(is_range && begin == 0 ? "" : std::to_string(begin));
    if (is_range) texts.back() += end ? fmt::format(":{}", *end) : ":";
  }
  fail(Errc::wrong_shape, "rows of shape {} have no element [{}]{}", to_string(cell), fmt::join(texts, ","),
       subscripts.size() == cell.size() ? "" : "; give an index for each dimension of one row, and none for the rows");
}

}  // namespace

Array slice_cells(const Array& column, std::span<const Subscript> subscripts) {
  const Shape& cell = column.cell();
  if (subscripts.size() != cell.size()) fail_outside(cell, subscripts);
  Shape shape = {column.rows()};
  std::vector<std::size_t> elements = {0};
  for (std::size_t d = 0; d < cell.size(); ++d) {
    const std::optional<RowRange> extent = extent_of(subscripts[d], cell[d]);
    if (!extent) fail_outside(cell, subscripts);
    if (subscripts[d].is_range) shape.push_back(extent->end - extent->begin);
    for (const std::size_t outer : std::exchange(elements, {})) {
      for (std::size_t i = extent->begin; i < extent->end; ++i) elements.push_back(outer * cell[d] + i);
    }
  }
  if (shape.size() == 1) return column_of(column, elements.front());
  std::vector<std::size_t> picked;
  picked.reserve(column.rows() * elements.size());
  for (std::size_t row = 0; row < column.rows(); ++row) {
    for (const std::size_t element : elements) picked.push_back(row * column.cell_size() + element);
  }
  return column.reshaped({column.size()}).take(picked).reshaped(shape);
}

}  // namespace datafs::detail
