#include "bindings/c/tensor.hpp"

#include "datafs/store/limits.hpp"

namespace datafs::c {

static_assert(static_cast<int>(DType::string) == DATAFS_STRING - DATAFS_BOOL);

DType checked_dtype(int dtype) {
  if (dtype < DATAFS_BOOL || dtype > DATAFS_STRING)
    fail(std::errc::invalid_argument, "{} is no dtype, as DATAFS_FLOAT64 is", dtype);
  return static_cast<DType>(dtype - DATAFS_BOOL);
}

Shape checked_shape(int rank, const std::size_t* shape) {
  if (rank < 0 || std::cmp_greater(rank, limits::rank))
    fail(std::errc::invalid_argument, "the rank is {}, and must be from 0 to {}", rank, limits::rank);
  const std::span extents = given(shape, static_cast<std::size_t>(rank), "the shape");
  return {extents.begin(), extents.end()};
}

Array Tensor::array() const {
  const DType type = checked_dtype(dtype);
  const Shape extents = checked_shape(rank, shape);
  if (type != DType::string) return Array::copy_of(type, extents, data);
  const std::size_t count = Array::blank(type, 0, extents).cell_size();
  const std::span texts = given(static_cast<const char* const*>(data), count, "the data");
  for (const char* text : texts) given(text, "a string");
  return Array(texts).reshaped(extents);
}

Row values_below(const Dir& dir, const Path& path) {
  if (!dir.is_directory(path)) {
    // An array that was set has the caller's bits. Scalars and series tell their gaps from failed numbers already.
    const Pinned value = dir.pin(path);
    return {{path, value.elements().as_given(!value.is_series && !value.outline().shape.empty())}};
  }
  Row row;
  for (const DirEntry& entry : dir.list(path))
    std::ranges::move(values_below(dir, path / entry.name), std::back_inserter(row));
  return row;
}

void check_fits(const Array& array, const Shape& room) {
  const bool is_flat_fit = room.size() <= 1 && array.size() == (room.empty() ? 1 : room.front());
  if (!is_flat_fit && array.shape() != room)
    fail(Errc::wrong_shape, "it has shape {}, not {}", to_string(array.shape()), to_string(room));
}

void copy_numbers(const Array& stored, const Path& path, DType dtype, const Shape& room, void* data) {
  hand_over(stored, path, dtype, room, data,
            [&](const Array& array) { std::memcpy(data, array.bytes().data(), array.bytes().size()); });
}

Lent::Lent(Array lent) : array(std::move(lent)), shape(array.shape()) {
  shape.reserve(1);  // so that a scalar's is no null pointer
  if (array.dtype() != DType::string) return;
  texts.reserve(array.size());
  for (std::size_t i = 0; i < array.size(); ++i) texts.emplace_back(array.text(i));
}

}  // namespace datafs::c

using namespace datafs;
using namespace datafs::c;

int datafs_array_dtype(const datafs_array* array) {
  return result_or(0, [&] { return static_cast<int>(use(array).array.dtype()) + DATAFS_BOOL; });
}

int datafs_array_rank(const datafs_array* array) {
  return result_or(-1, [&] { return static_cast<int>(use(array).shape.size()); });
}

size_t datafs_array_size(const datafs_array* array) {
  return result_or<size_t>(0, [&] { return use(array).array.size(); });
}

const size_t* datafs_array_shape(const datafs_array* array) {
  return result_or<const size_t*>(nullptr, [&] { return use(array).shape.data(); });
}

const void* datafs_array_data(const datafs_array* array, int dtype) {
  return result_or<const void*>(nullptr, [&]() -> const void* {
    const Array& numbers = use(array).array;
    if (numbers.dtype() == DType::string) fail(Errc::wrong_type, "it holds text, which datafs_array_text gives");
    if (numbers.dtype() != checked_dtype(dtype))
      fail(Errc::wrong_type, "it holds {}, not {}", to_string(numbers.dtype()), to_string(checked_dtype(dtype)));
    if (numbers.empty()) return array;  // anything but null
    return numbers.bytes().data();
  });
}

const char* datafs_array_text(const datafs_array* array, size_t i, size_t* length) {
  return result_or<const char*>(nullptr, [&] {
    const Lent& lent = use(array);
    if (lent.array.dtype() != DType::string)
      fail(Errc::wrong_type, "it holds {}, not text", to_string(lent.array.dtype()));
    if (i >= lent.texts.size()) fail(std::errc::invalid_argument, "there is no string {} of {}", i, lent.texts.size());
    if (length != nullptr) *length = lent.texts[i].size();
    return lent.texts[i].c_str();
  });
}

int datafs_array_is_missing(const datafs_array* array, size_t row) {
  return result_or(-1, [&] {
    const Array& rows = use(array).array;
    if (row >= rows.rows()) fail(std::errc::invalid_argument, "there is no row {} of {}", row, rows.rows());
    return rows.is_missing(row);
  });
}
