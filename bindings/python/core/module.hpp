// The parts of `datafs._core`. It has no manners of its own: the package's Python code gives it those.
#pragma once

#include "bindings/python/core/interpreter.hpp"

namespace datafs::python {

void define_array(py::module_& module);
void define_store(py::module_& module);
void define_log(py::module_& module);
void define_run(py::module_& module);
void define_files(py::module_& module);
void define_job(py::module_& module);
void define_provenance(py::module_& module);
void define_tracing(py::module_& module);
void define_table(py::module_& module);
void define_queries(py::module_& module);

}  // namespace datafs::python
