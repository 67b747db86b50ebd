// `Dir` and `Series`.
#include <functional>
#include <numeric>

#include "bindings/python/core/home.hpp"
#include "bindings/python/core/module.hpp"
#include "bindings/python/core/numpy.hpp"
#include "bindings/python/core/values.hpp"
#include "datafs/c.hpp"
#include "datafs/store/widening.hpp"

namespace datafs::python {
namespace {

using HomedDir = Homed<Dir>;
using HomedSeries = Homed<AnySeries>;
using Text = const std::string&;

// A large value may have to come from its file first.
Array read_value(const HomedDir& self, Text path) {
  const Shape shape = self.held.status(path).shape;
  const std::size_t size = std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
  return unlocked_if(is_much(size), [&] { return self.held.read(path); });
}

// None unless it is a number or a string, which are read at every step.
py::object read_scalar(const HomedDir& self, Text path) {
  const Status status = self.held.status(path);
  if (status.kind != Kind::value || !status.shape.empty()) return py::none();
  const Array value = self.held.read(path);
  if (value.dtype() == DType::string && value.is_scalar() && !value.has_missing_rows()) return to_python(value.text(0));
  py::object number = numpy_scalar_of(value);
  return number ? std::move(number) : py::none();
}

// Of a scalar or a column of numbers whose type nobody has declared.
template <class T>
void widen_for(const HomedDir& self, const Path& path, const T& value) {
  const Status status = self.held.status(path);
  if (status.kind != Kind::value || status.dtype == DType::float64 || status.shape.size() > 1) return;
  if constexpr (std::is_arithmetic_v<T>) {
    if (status.dtype == dtype_of<T>) return;
  }
  const DType dtype = type_to_hold(status.dtype, value);
  if (dtype == status.dtype || self.home->is_shared || self.home->declared.contains(status.id)) return;
  self.held.put(path, widened(self.held.pin(path), dtype), CopyOptions::overwrite_existing);
}

// What is more than a scalar may be a checkpoint, which no flush must save without the rows before it.
void end_row_of_run(const HomedDir& self) { self.home->step_row->end_after({}); }

py::tuple status_of(const HomedDir& self, Text path) {
  const Status status = self.held.status(path);
  return py::make_tuple(to_string(status.kind), to_string(status.dtype), status.shape);
}

std::vector<std::string> names_in(const HomedDir& self, Text path) {
  std::vector<std::string> names;
  for (DirEntry& entry : self.held.list(path)) names.push_back(std::move(entry.name));
  return names;
}

std::vector<std::string> paths_matching(const HomedDir& self, Text pattern) {
  std::vector<std::string> paths;
  for (const Path& path : unlocked([&] { return self.held.glob(pattern); })) paths.push_back(path.string());
  return paths;
}

// As one commit.
void replace_directory(const HomedDir& self, Text path, const HomedDir& content) {
  end_row_of_run(self);
  self.write(
      [&] {
        if (self.held.is_directory(path)) {
          mirror(self.held.open_dir(path), content.held.pin());
        } else {
          self.held.put(path, content.held.pin());
        }
      },
      true);
}

template <void (Dir::*Write)(const Row&) const>
void write_row(const HomedDir& self, const py::dict& values) {
  const Row row = row_of(values, Write == &Dir::set_all ? array_of : stat_array_of);
  if (Write == &Dir::set_all) end_row_of_run(self);
  for (const auto& [path, value] : row) widen_for(self, path, value);
  self.write([&] { (self.held.*Write)(row); });
}

void append_to(const HomedDir& self, Text path, const py::handle& x) {
  if (is_absent(x)) {
    if (const Status status = self.held.status(path); status.kind == Kind::value) {
      const Shape cell(status.shape.begin() + (status.shape.empty() ? 0 : 1), status.shape.end());
      return self.write([&] { self.held.any_series(path, status.dtype, cell).append_missing(); });
    }
  }
  const auto append = [&](const auto& value) {
    widen_for(self, path, value);
    self.write([&] { self.held.append(path, value); });
  };
  give(x, append, stat_array_of);
}

py::tuple handle_for_c(const HomedDir& self) {
  self.home->is_shared = true;
  datafs_dir* handle = to_c(self.held);
  return py::make_tuple(reinterpret_cast<std::uintptr_t>(handle), py::capsule(handle, datafs_free));
}

void define_values(py::class_<HomedDir>& dir) {
  dir.def("read", read_value)
      .def("read_scalar", read_scalar)
      .def("set",
           [](const HomedDir& self, Text path, const py::handle& x) {
             give(x, [&](const auto& value) {
               widen_for(self, path, value);
               if constexpr (std::is_same_v<decltype(value), const Array&>) {
                 if (!value.is_scalar()) end_row_of_run(self);
               }
               self.write([&] { self.held.set(path, value); });
             });
           })
      .def("append", append_to)
      .def("set_all", write_row<&Dir::set_all>)
      .def("append_row", write_row<&Dir::append_row>)
      .def("append_rows", write_row<&Dir::append_rows>)
      .def("truncate", [](const HomedDir& self, Text path, std::size_t rows) { self.held.truncate(path, rows); })
      .def("series",
           [](const HomedDir& self, Text path, Text dtype, const Shape& cell) {
             const AnySeries series = self.held.any_series(path, dtype_named(dtype), cell);
             self.home->declared.insert(self.held.status(path).id);
             return self.with(series);
           })
      .def("write_file",
           [](const HomedDir& self, Text path, Text bytes) {
             end_row_of_run(self);
             self.write([&] { self.held.write_file(path, bytes); });
           })
      .def("read_file", [](const HomedDir& self,
                           Text path) { return py::bytes(unlocked([&] { return self.held.read_file(path); })); })
      .def("meta", [](const HomedDir& self, Text path) { return object_of(self.held.meta(path).items()); })
      .def("set_meta", [](const HomedDir& self, Text path, Text key,
                          const py::handle& value) { self.held.set_meta(path, key, meta_of(value)); })
      .def("remove_meta", [](const HomedDir& self, Text path, Text key) { return self.held.remove_meta(path, key); });
}

void define_tree(py::class_<HomedDir>& dir) {
  dir.def(py::init([] { return new_home(Store()); }))
      .def("path", [](const HomedDir& self) { return self.held.path().string(); })
      .def("is_same", [](const HomedDir& self, const HomedDir& other) { return self.held == other.held; })
      .def("dir", [](const HomedDir& self, Text path) { return self.with(self.held.dir(path)); })
      .def("open_dir", [](const HomedDir& self, Text path) { return self.with(self.held.open_dir(path)); })
      .def("create_directory", [](const HomedDir& self, Text path) { return self.held.create_directory(path); })
      .def("status", status_of)
      .def("list", names_in)
      .def("glob", paths_matching)
      .def("replace_directory", replace_directory)
      .def("copy", [](const HomedDir& self, Text from, Text to) { unlocked([&] { self.held.copy(from, to); }); })
      .def("rename", [](const HomedDir& self, Text from, Text to) { self.held.rename(from, to); })
      .def("remove", [](const HomedDir& self, Text path) { return self.held.remove(path); })
      .def("remove_all", [](const HomedDir& self, Text path) { return self.held.remove_all(path); })
      .def("handle_for_c", handle_for_c);
}

}  // namespace

void define_store(py::module_& module) {
  py::class_<HomedDir> dir(module, "Dir");
  define_tree(dir);
  define_values(dir);
  py::class_<HomedSeries>(module, "Series")
      .def("append",
           [](const HomedSeries& self, const py::handle& x) {
             if (is_absent(x)) return self.write([&] { self.held.append_missing(); });
             give(
                 x, [&](const auto& value) { self.write([&] { self.held.append(value); }); }, stat_array_of);
           })
      .def("append_rows",
           [](const HomedSeries& self, const py::handle& x) {
             const Array rows = stat_array_of(x);
             self.write([&] { self.held.append_rows(rows); }, is_much(rows.size()));
           })
      .def("read", [](const HomedSeries& self) { return self.held.read(); })
      .def("rows", [](const HomedSeries& self) { return self.held.rows(); });
}

}  // namespace datafs::python
