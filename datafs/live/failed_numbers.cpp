#include "datafs/live/failed_numbers.hpp"

#include "datafs/live/overlap.hpp"
#include "datafs/table/detail/convert.hpp"

namespace datafs::detail {
namespace {

// The stored column of that name, or else the one whose place it takes, as after renaming.
std::optional<std::size_t> column_before_edit(const Table& stored, const Table& written, std::size_t column) {
  const std::string& name = written.source(column).name;
  if (stored.contains(name)) return stored.position(name);
  if (column < stored.columns() && !written.contains(stored.source(column).name)) return column;
  return std::nullopt;
}

Array with_failures_restored(const Array& stored, Array written, std::span<const std::size_t> origins) {
  if (is_integer(written.dtype())) written = converted_exactly(written, DType::float64).value_or(written);
  if (!has_nan(written.dtype()) || written.cell() != stored.cell()) return written;
  const Array before = stored.take(origins).astype(is_complex(stored.dtype()) ? DType::complex128 : DType::float64);
  const auto had_failed = [&](std::size_t i) {
    return is_complex(before.dtype()) ? is_failed(before.numbers<std::complex<double>>()[i])
                                      : is_failed(before.numbers<double>()[i]);
  };
  return visit(written.dtype(), [&]<class T>(std::type_identity<T>) {
    if constexpr (has_nan(dtype_of<T>)) {
      std::vector<T> numbers(written.numbers<T>().begin(), written.numbers<T>().end());
      for (std::size_t i = 0; i < numbers.size(); ++i) {
        if (is_nan(numbers[i]) && had_failed(i)) convert(failed_number<double>, numbers[i]);
      }
      return Array(std::move(numbers)).reshaped(written.shape());
    }
    return written;
  });
}

bool has_failed_numbers(const Pinned& value) {
  return has_nan(value.outline().dtype) && count_failed(value.elements()) != 0;
}

}  // namespace

Table with_failed_numbers_of(const Table& stored, Table written) {
  std::vector<std::pair<std::size_t, std::size_t>> failed;  // each column's position before and after
  for (std::size_t c = 0; c < written.columns(); ++c) {
    const std::optional<std::size_t> before = column_before_edit(stored, written, c);
    if (before && has_failed_numbers(stored.source(*before))) failed.emplace_back(*before, c);
  }
  if (failed.empty()) return written;

  std::vector<ColumnPair> pairs;
  for (std::size_t c = 0; c < written.columns(); ++c) {
    const std::optional<std::size_t> before = column_before_edit(stored, written, c);
    if (before && !stored.is_constant(*before)) pairs.push_back({stored.column(*before), written.column(c)});
  }
  const std::vector<std::size_t> origins = find_origins(pairs, written.rows());
  const std::vector<std::size_t> first_row(written.rows(), 0);
  for (const auto& [before, after] : failed) {
    const Array restored = with_failures_restored(stored.column(before), written.column(after),
                                                  stored.is_constant(before) ? first_row : origins);
    written = written.with_column(written.source(after).name, restored);
  }
  return written;
}

}  // namespace datafs::detail
