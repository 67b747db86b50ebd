// Setting, appending and getting, by path and through a series.
#include "bindings/c/tensor.hpp"

using namespace datafs;
using namespace datafs::c;

// NOLINTNEXTLINE(readability-identifier-naming)
struct datafs_series : Holder<datafs_series, AnySeries> {
  using Holder::Holder;
  static constexpr char type_name[] = "datafs_series";
};

namespace {

// A flat shape fits any with as many elements, but (3, 2) does not fit (2, 3).
void check_fits(const Array& array, const Shape& room) {
  const bool is_flat_fit = room.size() <= 1 && array.size() == (room.empty() ? 1 : room.front());
  if (!is_flat_fit && array.shape() != room)
    fail(Errc::wrong_shape, "it has shape {}, not {}", to_string(array.shape()), to_string(room));
}

// Gives `copy` the value as `dtype`, if it fits the caller's room and no row is missing.
template <class Copy>
void get(const Dir& dir, const char* path, DType dtype, const Shape& room, const void* destination, Copy copy) {
  const Array stored = dir.read(given(path, "the path"));
  if (!stored.empty()) given(destination, "the destination");
  doing("read", (dir.path() / path).string(), [&] {
    check_fits(stored, room);
    const Array array = stored.astype(dtype);
    if (array.has_missing_rows())
      fail(Errc::wrong_type, "row {} is missing, which {} cannot say", array.missing_rows()[0].begin, to_string(dtype));
    if (!array.empty()) copy(array);
  });
}

void copy_out(const Dir& dir, const char* path, DType dtype, const Shape& room, void* data) {
  if (dtype == DType::string) fail(Errc::wrong_type, "strings come from datafs_get_text or datafs_read");
  get(dir, path, dtype, room, data,
      [&](const Array& array) { std::memcpy(data, array.bytes().data(), array.bytes().size()); });
}

void copy_strings(const Array& array, std::size_t width, char* data) {
  for (const std::string_view text : View<std::string>(array)) {
    if (text.size() >= width)
      fail(Errc::too_large, "a string has {} bytes, and there is room for {}", text.size(),
           width - (width == 0 ? 0 : 1));
  }
  for (std::size_t i = 0; i < array.size(); ++i) data[i * width + array.text(i).copy(data + i * width, width)] = '\0';
}

template <class T>
[[gnu::noinline]] int append_or_fail(const datafs_series* series, T x, const char* function) {
  return code_of([&] { use(series).append(x); }, function);
}

template <class T>
int append_number(const datafs_series* series, T x, const char* function = __builtin_FUNCTION()) {
  if (is_usable(series) && series->held.try_append(x)) [[likely]] {
    return 0;
  }
  return append_or_fail(series, x, function);
}

}  // namespace

int datafs_set(const datafs_dir* dir, const char* path, int dtype, int rank, const size_t* shape, const void* data) {
  return code_of([&] { use(dir).set(given(path, "the path"), Tensor{dtype, rank, shape, data}.array()); });
}

int datafs_set_f64(const datafs_dir* dir, const char* path, double x) {
  return code_of([&] { use(dir).set(given(path, "the path"), x); });
}

int datafs_set_i64(const datafs_dir* dir, const char* path, int64_t x) {
  return code_of([&] { use(dir).set(given(path, "the path"), x); });
}

int datafs_set_text(const datafs_dir* dir, const char* path, const char* text) {
  return code_of([&] { use(dir).set(given(path, "the path"), given(text, "the text")); });
}

int datafs_append(const datafs_dir* dir, const char* path, int dtype, int rank, const size_t* shape, const void* data) {
  return code_of([&] {
    Tensor{dtype, rank, shape, data}.give([&](const auto& x) { use(dir).append(given(path, "the path"), x); });
  });
}

int datafs_append_f64(const datafs_dir* dir, const char* path, double x) {
  return code_of([&] { use(dir).append(given(path, "the path"), x); });
}

int datafs_append_i64(const datafs_dir* dir, const char* path, int64_t x) {
  return code_of([&] { use(dir).append(given(path, "the path"), x); });
}

int datafs_append_text(const datafs_dir* dir, const char* path, const char* text) {
  return code_of([&] { use(dir).append(given(path, "the path"), given(text, "the text")); });
}

int datafs_get(const datafs_dir* dir, const char* path, int dtype, int rank, const size_t* shape, void* data) {
  return code_of([&] { copy_out(use(dir), path, checked_dtype(dtype), checked_shape(rank, shape), data); });
}

int datafs_get_f64(const datafs_dir* dir, const char* path, double* x) {
  return code_of([&] { copy_out(use(dir), path, DType::float64, {}, x); });
}

int datafs_get_i64(const datafs_dir* dir, const char* path, int64_t* x) {
  return code_of([&] { copy_out(use(dir), path, DType::int64, {}, x); });
}

int datafs_get_text(const datafs_dir* dir, const char* path, int rank, const size_t* shape, size_t width, char* data) {
  return code_of([&] {
    get(use(dir), path, DType::string, checked_shape(rank, shape), data,
        [&](const Array& array) { copy_strings(array, width, data); });
  });
}

datafs_array* datafs_read(const datafs_dir* dir, const char* path) {
  return handle_of<datafs_array>([&] { return use(dir).read(given(path, "the path")); });
}

datafs_series* datafs_series_open(const datafs_dir* dir, const char* path, int dtype, int rank, const size_t* cell) {
  return handle_of<datafs_series>(
      [&] { return use(dir).any_series(given(path, "the path"), checked_dtype(dtype), checked_shape(rank, cell)); });
}

int datafs_series_append(const datafs_series* series, int dtype, int rank, const size_t* shape, const void* data) {
  return code_of([&] { Tensor{dtype, rank, shape, data}.give([series](const auto& x) { use(series).append(x); }); });
}

int datafs_series_append_f64(const datafs_series* series, double x) { return append_number(series, x); }

int datafs_series_append_i64(const datafs_series* series, int64_t x) { return append_number(series, x); }

int datafs_series_append_text(const datafs_series* series, const char* text) {
  return code_of([&] { use(series).append(given(text, "the text")); });
}

int datafs_series_append_missing(const datafs_series* series, size_t rows) {
  return code_of([&] { use(series).append_missing(rows); });
}

int datafs_series_rows(const datafs_series* series, size_t* rows) {
  return code_of([&] { *given(rows, "the destination") = use(series).rows(); });
}
