#include "bindings/python/core/module.hpp"
#include "datafs/formats.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace datafs::python;
  datafs::register_formats();
  translate_errors();
  module.attr("version") = DATAFS_VERSION;
  define_array(module);
  define_store(module);
  define_log(module);
  define_run(module);
  define_table(module);
  define_files(module);
  define_job(module);
  define_provenance(module);
  define_tracing(module);
  define_queries(module);
}
