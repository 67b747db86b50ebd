// `Table`.
#include "bindings/python/core/arrow.hpp"
#include "bindings/python/core/arrow_input.hpp"
#include "bindings/python/core/home.hpp"
#include "bindings/python/core/module.hpp"
#include "bindings/python/core/values.hpp"
#include "datafs/query/options.hpp"
#include "datafs/table/typeset.hpp"

namespace datafs::python {
namespace {

// Each column is a name, elements and metadata.
Table table_of_columns(const std::vector<std::tuple<py::str, Array, py::dict>>& columns) {
  std::vector<Pinned> values;
  for (const auto& [name, array, meta] : columns) {
    values.push_back(Pinned::value(from_python(name), array));
    if (!meta.empty()) values.back().set_meta(meta_of(meta));
  }
  return Table::of_values(std::move(values));
}

py::list column_names(const Table& table) {
  py::list names;
  for (const std::string& name : table.names()) names.append(to_python(name));
  return names;
}

py::dict column_roles(const Table& table, const OptionTexts& options) {
  const Query query = parse_options(options).query;
  const Schema schema = unlocked([&] { return table.schema({query.runs, query.index}); });
  py::dict roles;
  for (const auto& field : schema.fields) roles[to_python(field.name)] = to_python(to_string(field.role));
  return roles;
}

py::object typeset_text(const Table& table, int markup, std::optional<int> notation, bool full) {
  TypesetOptions options{.markup = static_cast<Markup>(markup), .full = full};
  if (notation) options.notation = static_cast<Notation>(*notation);
  return to_python(unlocked([&] { return typeset(table, options); }));
}

constexpr const char* stream_capsule = "arrow_array_stream";

void free_stream(PyObject* capsule) {
  const std::unique_ptr<ArrowArrayStream> stream(
      static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule, stream_capsule)));
  if (stream->release != nullptr) stream->release(stream.get());
}

py::capsule arrow_capsule(const Table& table) {
  return py::capsule(new ArrowArrayStream(unlocked([&] { return arrow_stream(table); })), stream_capsule, free_stream);
}

}  // namespace

void define_table(py::module_& module) {
  define_arrow_input(module);
  py::class_<Table>(module, "Table")
      .def(py::init(&table_of_columns))
      .def("rows", &Table::rows)
      .def("names", column_names)
      .def("roles", column_roles)
      .def("position", [](const Table& table, const py::handle& name) { return table.position(from_python(name)); })
      .def("column", [](const Table& table, std::size_t c) { return unlocked([&] { return table.column(c); }); })
      .def("own_rows", [](const Table& table, std::size_t c) { return table.source(c).outline().rows(); })
      .def("is_constant", &Table::is_constant)
      .def("meta", [](const Table& table, std::size_t c) { return object_of(table.source(c).meta().items()); })
      .def("typeset", typeset_text)
      .def("slice", &Table::slice)
      .def("to_store",
           [](const Table& table) { return new_home(unlocked([&] { return Store(table.to_directory()); })); })
      .def("arrow_stream", arrow_capsule);
}

}  // namespace datafs::python
