#include "bindings/python/core/values.hpp"

#include <numeric>
#include <unordered_map>

#include "bindings/python/core/module.hpp"
#include "bindings/python/core/numpy.hpp"
#include "datafs/store/limits.hpp"

namespace datafs::python {
namespace {

template <class T>
py::bytes bytes_of(const std::vector<T>& elements) {
  return {reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(T)};
}

// `numbers` is contiguous, and has as many bytes as the shape needs.
Array copy_of_numbers(const std::string& dtype, const Shape& shape, const py::buffer& numbers) {
  const py::buffer_info buffer = numbers.request();
  return unlocked_if(is_much(static_cast<std::size_t>(buffer.size)),
                     [&] { return Array::copy_of(dtype_named(dtype), shape, buffer.ptr); });
}

Array copy_of_elements(const Elements& plain) {
  const Shape shape(plain.shape.begin(), plain.shape.end());
  const std::size_t size = std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
  return unlocked_if(is_much(size), [&] { return Array::copy_of(plain.dtype, shape, plain.data); });
}

// As `Array::is_given`. What is read from a store or a table is a view of an `Array`.
bool is_given(const py::handle& x) {
  const py::handle owner = buffer_owner_of(x.ptr());
  return !owner || !py::isinstance<Array>(owner);
}

Array copy_of_strings(const Shape& shape, const py::list& strings) {
  std::vector<std::string> texts;
  texts.reserve(strings.size());
  for (const py::handle text : strings) texts.push_back(from_python(text));
  return Array(texts).reshaped(shape);
}

// One byte for each row.
Array with_missing_rows(const Array& array, const std::string& is_missing) {
  std::vector<RowRange> ranges;
  for (std::size_t row = 0; (row = is_missing.find('\1', row)) != std::string::npos; row = ranges.back().end)
    ranges.push_back({row, std::min(is_missing.find('\0', row), is_missing.size())});
  return array.with_missing(ranges);
}

py::object missing_rows_of(const Array& array) {
  if (!array.has_missing_rows()) return py::none();
  std::vector<char> is_missing(array.rows());
  for (const RowRange& range : array.missing_rows()) std::fill_n(&is_missing[range.begin], range.end - range.begin, 1);
  return bytes_of(is_missing);
}

// The strings that differ, and for each element the int64 position of its own. A column often repeats a few.
py::tuple distinct_strings(const Array& array) {
  const View<std::string> texts(array);
  std::unordered_map<std::string_view, std::int64_t> known;
  std::vector<std::int64_t> positions(texts.size());
  py::list distinct;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (i != 0 && texts[i] == texts[i - 1]) {
      positions[i] = positions[i - 1];
      continue;
    }
    const auto [entry, is_new] = known.try_emplace(texts[i], std::ssize(known));
    if (is_new) distinct.append(to_python(texts[i]));
    positions[i] = entry->second;
  }
  return py::make_tuple(distinct, bytes_of(positions));
}

Meta whole_number_meta(const py::handle& x) {
  if (py::int_(0) <= x && x <= py::int_(UINT64_MAX)) return x.cast<std::uint64_t>();
  if (py::int_(INT64_MIN) <= x && x < py::int_(0)) return x.cast<std::int64_t>();
  fail(Errc::too_large, "an integer in metadata must fit in 64 bits");
}

}  // namespace

bool is_absent(const py::handle& x) {
  if (PyFloat_CheckExact(x.ptr())) return false;
  const std::string_view type = Py_TYPE(x.ptr())->tp_name;
  return x.is_none() || type.ends_with("NAType") || type.ends_with("NaTType") || type == "MaskedConstant";
}

Array array_of(const py::handle& x) {
  if (const std::optional<Elements> plain = elements_of(x.ptr())) return copy_of_elements(*plain).as_given(is_given(x));
  if (PyBool_Check(x.ptr())) return x.ptr() == Py_True;
  if (PyUnicode_Check(x.ptr())) return from_python(x);
  static const py::handle to_core = py::object(py::module_::import("datafs._arrays").attr("to_core")).release();
  return call(to_core, x).cast<Array>();
}

Array stat_array_of(const py::handle& x) {
  if (PyBool_Check(x.ptr()) || PyUnicode_Check(x.ptr()) || elements_of(x.ptr())) return array_of(x);
  static const py::handle to_stat = py::object(py::module_::import("datafs._arrays").attr("to_stat")).release();
  return call(to_stat, x).cast<Array>();
}

DType dtype_named(const std::string& name) {
  if (const std::optional<DType> dtype = parse_dtype(name)) return *dtype;
  fail(Errc::wrong_type, "datafs has no type '{}'", name);
}

Row row_of(const py::dict& values, Array (*convert)(const py::handle&)) {
  Row row;
  for (const auto& [path, x] : values)
    give(
        x, [&, &path = path](auto value) { row.emplace_back(from_python(path), value); }, convert);
  return row;
}

Meta meta_of(const py::handle& x, std::size_t depth) {
  if (depth > limits::meta_depth) fail(Errc::too_large, "metadata may be nested {} deep", limits::meta_depth);
  if (x.is_none()) return nullptr;
  if (py::isinstance<py::bool_>(x)) return x.cast<bool>();
  if (py::isinstance<py::int_>(x)) return whole_number_meta(x);
  if (py::isinstance<py::float_>(x)) return x.cast<double>();
  if (py::isinstance<py::str>(x)) return from_python(x);
  if (py::isinstance<py::dict>(x)) {
    Meta::Object members;
    for (const auto& [key, value] : x.cast<py::dict>())
      members.emplace_back(from_python(key), meta_of(value, depth + 1));
    return members;
  }
  if (py::isinstance<py::list>(x) || py::isinstance<py::tuple>(x)) {
    Meta::List elements;
    for (const py::handle element : x) elements.push_back(meta_of(element, depth + 1));
    return elements;
  }
  if (py::hasattr(x, "tolist")) return meta_of(call(x.attr("tolist")), depth + 1);
  fail(Errc::wrong_type, "metadata is what JSON holds, and not {}", Py_TYPE(x.ptr())->tp_name);
}

py::object object_of(const Meta& meta) {
  return std::visit(
      []<class T>(const T& x) -> py::object {
        if constexpr (std::is_same_v<T, Meta::Object>) {
          py::dict members;
          for (const auto& [key, value] : x) members[to_python(key)] = object_of(value);
          return members;
        } else if constexpr (std::is_same_v<T, Meta::List>) {
          py::list elements;
          for (const Meta& element : x) elements.append(object_of(element));
          return elements;
        } else if constexpr (std::is_same_v<T, std::string>) {
          return to_python(x);
        } else {
          return py::cast(x);
        }
      },
      meta.variant());
}

void define_array(py::module_& module) {
  find_numpy();
  module.def("is_absent", is_absent);
  module.def("is_given", is_given);
  py::class_<Array>(module, "Array", py::buffer_protocol())
      .def_buffer([](const Array& array) {
        return py::buffer_info(reinterpret_cast<const std::uint8_t*>(array.bytes().data()),
                               static_cast<py::ssize_t>(array.bytes().size()));
      })
      .def_static("of_numbers", copy_of_numbers)
      .def_static("of_strings", copy_of_strings)
      .def("with_missing", with_missing_rows)
      .def("as_given", [](Array array, bool given) { return std::move(array).as_given(given); })
      .def_property_readonly("is_given", &Array::is_given)
      .def("missing", missing_rows_of)
      .def("distinct_strings", distinct_strings)
      .def_property_readonly("dtype", [](const Array& array) { return to_string(array.dtype()); })
      .def_property_readonly("shape", &Array::shape);
}

}  // namespace datafs::python
