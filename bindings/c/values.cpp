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

void copy_out(const Dir& dir, const char* path, DType dtype, const Shape& room, void* data) {
  if (dtype == DType::string) fail(Errc::wrong_type, "strings come from datafs_get_text or datafs_read");
  copy_numbers(dir.read(given(path, "the path")), dir.path() / path, dtype, room, data);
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

int datafs_set_all(const datafs_dir* dir, const datafs_dir* values) {
  return code_of([&] { use(dir).set_all(values_below(use(values))); });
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

int datafs_append_row(const datafs_dir* dir, const datafs_dir* row) {
  return code_of([&] { use(dir).append_row(values_below(use(row))); });
}

int datafs_append_rows(const datafs_dir* dir, const datafs_dir* columns) {
  return code_of([&] { use(dir).append_rows(values_below(use(columns))); });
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
    const Array stored = use(dir).read(given(path, "the path"));
    hand_over(stored, use(dir).path() / path, DType::string, checked_shape(rank, shape), data,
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
