// Python's objects as values and metadata.
#pragma once

#include "bindings/python/core/interpreter.hpp"

namespace datafs::python {

/// Whether it is None, or what pandas or numpy has in place of a missing value.
bool is_absent(const py::handle& x);
/// Anything that `datafs._arrays.to_core` takes.
Array array_of(const py::handle& x);
/// The same for a stat or for rows to append, which must tell the elements that are missing from those that are NaN.
Array stat_array_of(const py::handle& x);

/// Calls `take` with the number itself if `x` is a plain float or int, which is quicker, and else with an `Array`.
template <class Take>
void give(const py::handle& x, Take take, Array (*convert)(const py::handle&) = array_of) {
  if (PyFloat_Check(x.ptr())) return take(PyFloat_AS_DOUBLE(x.ptr()));
  if (PyLong_CheckExact(x.ptr())) {
    int overflow = 0;
    const std::int64_t number = PyLong_AsLongLongAndOverflow(x.ptr(), &overflow);
    if (overflow == 0) return take(number);
  }
  take(convert(x));
}

DType dtype_named(const std::string& name);
/// Of a mapping from paths to values.
Row row_of(const py::dict& values, Array (*convert)(const py::handle&) = array_of);

Meta meta_of(const py::handle& x, std::size_t depth = 0);
py::object object_of(const Meta& meta);

}  // namespace datafs::python
