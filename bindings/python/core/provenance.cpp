// What says which run this is: its provenance, and where its parameters are.
#include "datafs/log/provenance.hpp"

#include "bindings/python/core/home.hpp"
#include "bindings/python/core/module.hpp"
#include "datafs/model/schema.hpp"

namespace datafs::python {

void define_provenance(py::module_& module) {
  module.def("record_provenance",
             [](const Homed<Dir>& dir, const std::vector<std::string>& command, const std::filesystem::path& script) {
               dir.write([&] { record_provenance(dir.held, {.command = command, .script = script}); }, true);
             });
  module.attr("parameter_directories") =
      std::vector<std::string>(parameter_directories().begin(), parameter_directories().end());
}

}  // namespace datafs::python
