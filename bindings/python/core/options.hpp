// The options of reading, from a `datafs._recipe.Recipe`.
#pragma once

#include "bindings/python/core/interpreter.hpp"
#include "datafs/query/query.hpp"

namespace datafs::python {

template <class T>
T member(const py::handle& from, const char* name) {
  return from.attr(name).cast<T>();
}

LoadOptions load_options_of(const py::handle& reading);
Query query_of(const py::handle& recipe);

}  // namespace datafs::python
