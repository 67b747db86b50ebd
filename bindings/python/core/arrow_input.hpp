// What another library gives through Arrow's C interfaces, as objects that `datafs._arrow` decodes.
#pragma once

#include "bindings/python/core/interpreter.hpp"

namespace datafs::python {

void define_arrow_input(py::module_& module);

}  // namespace datafs::python
