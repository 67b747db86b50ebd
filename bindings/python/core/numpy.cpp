// It uses only those macros of numpy that need no table of functions, so one build serves numpy 1 and 2.
#include "bindings/python/core/numpy.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION  // NOLINT(cppcoreguidelines-macro-usage): numpy's own switch
#include <numpy/ndarraytypes.h>
// After the types that it uses.
#include <numpy/arrayscalars.h>

namespace datafs::python {
namespace {

struct NumpyType {
  DType dtype;
  std::size_t offset;  // of a scalar's number
  PyTypeObject* scalar = nullptr;
  PyObject* description = nullptr;
};

// The usual ones first.
std::array<NumpyType, 11> numpy_types = {{{DType::float32, offsetof(PyFloatScalarObject, obval)},
                                          {DType::int64, offsetof(PyLongLongScalarObject, obval)},
                                          {DType::float64, offsetof(PyDoubleScalarObject, obval)},
                                          {DType::int32, offsetof(PyIntScalarObject, obval)},
                                          {DType::boolean, offsetof(PyBoolScalarObject, obval)},
                                          {DType::uint8, offsetof(PyUByteScalarObject, obval)},
                                          {DType::int8, offsetof(PyByteScalarObject, obval)},
                                          {DType::int16, offsetof(PyShortScalarObject, obval)},
                                          {DType::uint16, offsetof(PyUShortScalarObject, obval)},
                                          {DType::uint32, offsetof(PyUIntScalarObject, obval)},
                                          {DType::uint64, offsetof(PyULongLongScalarObject, obval)}}};
PyTypeObject* ndarray = nullptr;

PyTypeObject* kept_type(py::object type) { return reinterpret_cast<PyTypeObject*>(type.release().ptr()); }

}  // namespace

void find_numpy() {
  const py::module_ numpy = py::module_::import("numpy");
  ndarray = kept_type(numpy.attr("ndarray"));
  for (NumpyType& type : numpy_types) {
    py::object description = numpy.attr("dtype")(to_string(type.dtype));
    type.scalar = kept_type(description.attr("type"));
    type.description = description.release().ptr();
  }
}

std::optional<Elements> elements_of(PyObject* x) {
  if (Py_TYPE(x) != ndarray) {
    const auto* const type = std::ranges::find(numpy_types, Py_TYPE(x), &NumpyType::scalar);
    if (type == numpy_types.end()) return std::nullopt;
    return Elements{type->dtype, reinterpret_cast<const char*>(x) + type->offset, {}};
  }
  auto* const array = reinterpret_cast<PyArrayObject*>(x);
  const auto* const type =
      std::ranges::find(numpy_types, reinterpret_cast<PyObject*>(PyArray_DESCR(array)), &NumpyType::description);
  if (type == numpy_types.end() || !PyArray_CHKFLAGS(array, NPY_ARRAY_C_CONTIGUOUS | NPY_ARRAY_ALIGNED))
    return std::nullopt;
  return Elements{
      type->dtype, PyArray_DATA(array), {PyArray_DIMS(array), static_cast<std::size_t>(PyArray_NDIM(array))}};
}

PyObject* buffer_owner_of(PyObject* x) {
  while (x != nullptr && PyObject_TypeCheck(x, ndarray)) x = PyArray_BASE(reinterpret_cast<PyArrayObject*>(x));
  return x != nullptr && PyMemoryView_Check(x) ? PyMemoryView_GET_BASE(x) : nullptr;
}

py::object numpy_scalar_of(const Array& array) {
  const auto* const type = std::ranges::find(numpy_types, array.dtype(), &NumpyType::dtype);
  if (type == numpy_types.end() || !array.is_scalar() || array.has_missing_rows()) return {};
  if (type->dtype == DType::boolean) return py::handle(reinterpret_cast<PyObject*>(type->scalar))(array.as<bool>());
  PyObject* const scalar = PyType_GenericAlloc(type->scalar, 0);
  if (scalar == nullptr) throw py::error_already_set();
  std::memcpy(reinterpret_cast<char*>(scalar) + type->offset, array.bytes().data(), array.bytes().size());
  return py::reinterpret_steal<py::object>(scalar);
}

}  // namespace datafs::python
