// numpy's scalars and plain arrays, without a call into Python.
#pragma once

#include <span>

#include "bindings/python/core/interpreter.hpp"

namespace datafs::python {

/// They are valid while the object lives, and no Python code runs.
struct Elements {
  DType dtype;
  const void* data;
  std::span<const Py_intptr_t> shape;
};

/// Before any of the others.
void find_numpy();
/// Of a scalar or a contiguous array of bools or real numbers. Nothing for any other object, or for a subclass.
std::optional<Elements> elements_of(PyObject* x);
/// The object whose buffer a numpy array shows, if it was made by `frombuffer`, or is a view of one that was. Else
/// null.
PyObject* buffer_owner_of(PyObject* x);
/// For one number that is present. Null for any other array.
py::object numpy_scalar_of(const Array& array);

}  // namespace datafs::python
