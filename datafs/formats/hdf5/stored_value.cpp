#include "datafs/formats/hdf5/stored_value.hpp"

#include <algorithm>
#include <atomic>

#include "datafs/formats/hdf5/scratch.hpp"

namespace datafs::detail::hdf5 {
namespace {

bool has_partly_missing_row(const StoredRows& rows) {
  const std::size_t cell = rows.array.cell_size();
  for (std::size_t start = 0; start < rows.missing.size(); start += cell) {
    for (std::size_t i = start + 1; i < start + cell; ++i) {
      if (rows.missing[i] != rows.missing[start]) return true;
    }
  }
  return false;
}

template <class Float, class Stored>
void put_floats(const StoredRows& rows, const std::optional<Scaling>& scaling, Float* out) {
  const std::span<const Stored> numbers = rows.array.numbers<Stored>();
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (!rows.missing.empty() && rows.missing[i]) {
      out[i] = std::numeric_limits<Float>::quiet_NaN();
      continue;
    }
    out[i] = static_cast<Float>(numbers[i]);
    if (scaling) {
      out[i] *= static_cast<Float>(scaling->factor);
      out[i] += static_cast<Float>(scaling->offset);
    } else if constexpr (std::is_integral_v<Stored> && sizeof(Stored) == sizeof(double)) {
      if (static_cast<long double>(out[i]) != static_cast<long double>(numbers[i]))
        fail(Errc::unsupported, "its missing elements need floats, and those would round its integers");
    }
  }
}

Array as_floats(const StoredRows& rows, DType dtype, const std::optional<Scaling>& scaling) {
  const std::size_t size = rows.array.size() * item_size(dtype);
  const std::shared_ptr<char> bytes = zeroed_bytes(size, size);
  visit(rows.array.dtype(), [&]<class Stored>(std::type_identity<Stored>) {
    if constexpr (std::is_arithmetic_v<Stored>) {
      if (dtype == DType::float32)
        return put_floats<float, Stored>(rows, scaling, reinterpret_cast<float*>(bytes.get()));
      put_floats<double, Stored>(rows, scaling, reinterpret_cast<double*>(bytes.get()));
    }
  });
  return Array::adopt(dtype, rows.array.shape(), bytes.get(), bytes);
}

// Each `cell` elements are missing together, or not at all.
Array with_missing_cells(const StoredRows& rows, std::size_t cell) {
  std::vector<std::size_t> picks(rows.array.size() / cell);
  for (std::size_t i = 0; i < picks.size(); ++i) {
    const auto first = rows.missing.begin() + static_cast<std::ptrdiff_t>(i * cell);
    const auto last = first + static_cast<std::ptrdiff_t>(cell);
    picks[i] = std::find(first, last, false) == last ? Array::no_row : i;
  }
  return rows.array.reshaped({picks.size(), cell}).take(picks).reshaped(rows.array.shape());
}

class StoredSource final : public Source {
 public:
  explicit StoredSource(StoredValue value) : value_(std::move(value)) {}

  Outline outline() const override { return {dtype(), value_.outline.shape}; }
  Array elements() const override { return shown(value_.read(0, value_.outline.rows())); }
  Array rows(std::size_t begin, std::size_t end) const override {
    if (value_.outline.shape.empty()) return Source::rows(begin, end);
    end = std::min(end, value_.outline.rows());
    return shown(value_.read(std::min(begin, end), end));
  }
  bool reads_in_part() const override { return !value_.outline.shape.empty() && value_.reads_in_part; }

 private:
  // It takes no lock, since reading takes the library's, and whoever holds that may ask.
  DType dtype() const {
    if (value_.scaling) return value_.scaling->dtype;
    if (!is_known_) {
      needs_floats_ = needs_floats();
      is_known_ = true;
    }
    return needs_floats_ ? DType::float64 : value_.outline.dtype;
  }

  bool needs_floats() const {
    const Outline& stored = value_.outline;
    if (has_nan(stored.dtype) || stored.dtype == DType::string || stored.shape.size() < 2) return false;
    if (!value_.may_lack_elements()) return false;
    if (!value_.is_searched) return true;
    constexpr std::size_t elements_at_once = std::size_t{1} << 20;
    const std::size_t cell = count_of(stored.cell());
    if (cell < 2) return false;
    const std::size_t step = value_.reads_in_part ? 1 + elements_at_once / cell : stored.rows();
    for (std::size_t row = 0; row < stored.rows(); row += step) {
      if (has_partly_missing_row(value_.read(row, std::min(row + step, stored.rows())))) return true;
    }
    return false;
  }

  Array shown(const StoredRows& rows) const {
    const DType wanted = dtype();
    if (!value_.scaling && wanted == rows.array.dtype() && rows.missing.empty()) return rows.array;
    if (is_float(wanted)) return as_floats(rows, wanted, value_.scaling);
    if (is_complex(wanted)) return with_missing_cells(rows, 1);
    if (wanted != DType::string && has_partly_missing_row(rows))
      fail(Errc::damaged, "the file has changed since it was opened; open it again");
    return with_missing_cells(rows, rows.array.cell_size());
  }

  StoredValue value_;
  mutable std::atomic<bool> is_known_ = false;
  mutable std::atomic<bool> needs_floats_ = false;
};

}  // namespace

std::shared_ptr<const Source> source_of(StoredValue value) { return std::make_shared<StoredSource>(std::move(value)); }

}  // namespace datafs::detail::hdf5
