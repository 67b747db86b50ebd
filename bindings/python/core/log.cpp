// `Log`, its stats and its histograms.
#include "datafs/log/log.hpp"

#include <deque>

#include "bindings/python/core/home.hpp"
#include "bindings/python/core/module.hpp"
#include "bindings/python/core/values.hpp"

namespace datafs::python {
namespace {

using Names = std::vector<std::string>;

// Does nothing for None.
template <class Take>
void give_to_stat(const py::handle& x, Take take) {
  if (!is_absent(x)) give(x, take, stat_array_of);
}

// A `Log` whose stats are found by Python's strings, and declared by their first values.
class NamedLog : public Homed<Log> {
 public:
  NamedLog(const Homed<Dir>& in, const Names& levels, const Names& reducers, const Names& keep_open_only)
      : Homed(in.with(unlocked([&] {
          return Log(in.held, levels,
                     {.keep_open_only = keep_open_only, .reducers = {reducers.begin(), reducers.end()}});
        }))),
        levels_(levels) {}

  /// Adds a value to those of a row of `level`. None adds nothing.
  void add(std::vector<StatValue>& row, std::string_view level, const py::handle& name, const py::handle& x) {
    give_to_stat(x, [&](const auto& value) { row.emplace_back(stat(name, level, value), value); });
  }

  void end(std::string_view level, const std::vector<StatValue>& row) const {
    // The levels above reduce many rows.
    write([&] { held.end(level, row); }, level != levels_.back());
  }

  void set(const py::dict& values) {
    home->before_writing();
    for (const auto& [name, x] : values) {
      give_to_stat(x, [&, &name = name](const auto& value) { stat(name, "", value).set(value); });
    }
  }

  const Names& levels() const { return levels_; }

 private:
  template <class T>
  const AnyStat& stat(const py::handle& name, std::string_view level, const T& first_value) {
    if (PyObject* position = PyDict_GetItem(positions_.ptr(), name.ptr())) return stats_[PyLong_AsSize_t(position)];
    return declare(name, level, first_value);
  }

  const AnyStat& declare(const py::handle& name, std::string_view level, const Array& first_value) {
    const Path path = from_python(name);
    const std::optional<AnyStat> known = held.find_stat(path);
    stats_.push_back(
        known ? *known
              : held.any_stat(path, first_value.dtype(), {.level = std::string(level), .cell = first_value.shape()}));
    const AnyStat& added = stats_.back();
    positions_[name] = stats_.size() - 1;
    return added;
  }

  Names levels_;
  std::deque<AnyStat> stats_;  // which stay where they are
  py::dict positions_;         // in `stats_`, by name
};

// `end(level, values=None, /, **values)`. It is called at every step, and pybind11's dispatch would cost more than the
// row does.
PyObject* end_level(PyObject* self, PyObject* const* arguments, Py_ssize_t count, PyObject* keywords) try {
  if (count < 1 || count > 2 || !PyUnicode_Check(arguments[0]))
    throw py::type_error("end() takes the name of a level, perhaps a mapping, and then values by keyword");
  auto& log = py::handle(self).cast<NamedLog&>();
  const auto level = py::handle(arguments[0]).cast<std::string_view>();
  const Py_ssize_t named = keywords == nullptr ? 0 : PyTuple_GET_SIZE(keywords);
  std::vector<StatValue> row;
  row.reserve(static_cast<std::size_t>(named));
  if (count == 2 && arguments[1] != Py_None) {
    for (const auto& [name, x] : py::dict(py::reinterpret_borrow<py::object>(arguments[1])))
      log.add(row, level, name, x);
  }
  for (Py_ssize_t i = 0; i < named; ++i) log.add(row, level, PyTuple_GET_ITEM(keywords, i), arguments[count + i]);
  log.end(level, row);
  Py_RETURN_NONE;
} catch (...) {
  set_python_error();
  return nullptr;
}

void define_end(const py::class_<NamedLog>& log) {
  static PyMethodDef method = {
      "end", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(end_level)), METH_FASTCALL | METH_KEYWORDS,
      "end($self, level, values=None, /, **named)\n--\n\n"
      "Adds a row to the level as one commit, with these values and those set before.\n\n"
      "A new stat takes its type and shape from its first value. None leaves a gap, and NaN has failed."};
  log.attr("end") =
      py::reinterpret_steal<py::object>(PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(log.ptr()), &method));
}

StatOptions stat_options_of(const py::dict& given) {
  StatOptions options{.level = given["level"].cast<std::string>(),
                      .cell = given["cell"].cast<Shape>(),
                      .meta = meta_of(given["meta"]).items(),
                      .is_x = given["is_x"].cast<bool>(),
                      .is_weight = given["is_weight"].cast<bool>()};
  for (const auto& [level, names] : given["reducers"].cast<std::map<std::string, Names>>())
    options.reducers[level] = {names.begin(), names.end()};
  return options;
}

void add_to_histogram(const Homed<Histogram>& self, const py::handle& x) {
  give(x, [&](const Array& values) { self.held.add_all(values.astype(DType::float64).numbers<double>()); });
}

}  // namespace

void define_log(py::module_& module) {
  using Text = const std::string&;
  module.attr("unset_bits") = py::dict(py::arg("float32") = unset_bits<float>, py::arg("float64") = unset_bits<double>);
  py::class_<NamedLog> log(module, "Log");
  define_end(log);
  log.def(py::init<const Homed<Dir>&, const Names&, const Names&, const Names&>())
      .def("_levels", &NamedLog::levels)
      .def("_set", &NamedLog::set)
      .def("_stat",
           [](const NamedLog& self, Text name, Text dtype, const py::dict& options) {
             return self.with(self.held.any_stat(name, dtype_named(dtype), stat_options_of(options)));
           })
      .def("_histogram",
           [](const NamedLog& self, Text name, const std::vector<double>& edges, const py::dict& options) {
             return self.with(self.held.histogram(name, edges, stat_options_of(options)));
           })
      .def("_end_rows",
           [](const NamedLog& self, const py::dict& values) {
             const Row columns = row_of(values);
             self.write([&] { self.held.end_rows(columns); }, true);
           })
      .def("_latest", [](const NamedLog& self, Text level, Text column) { return self.held.latest(level, column); })
      .def("_counter", [](const NamedLog& self, Text level) { return self.held.counter(level); })
      .def("_set_counter", [](const NamedLog& self, Text level, std::int64_t n) { self.held.set_counter(level, n); })
      .def("_step", [](const NamedLog& self) { return self.held.step(); })
      .def("_rewind", [](const NamedLog& self, const std::vector<std::int64_t>& step) {
        unlocked([&] { self.held.rewind(step); });
      });
  py::class_<Homed<AnyStat>>(module, "Stat")
      .def("set", [](const Homed<AnyStat>& self,
                     const py::handle& x) { give_to_stat(x, [&](const auto& value) { self.held.set(value); }); })
      .def("latest", [](const Homed<AnyStat>& self, Text level, Text name) { return self.held.latest(level, name); })
      .def("so_far", [](const Homed<AnyStat>& self, Text level, Text reducer) {
        return unlocked([&] { return self.held.so_far(level, reducer); });
      });
  py::class_<Homed<Histogram>>(module, "Histogram").def("add", add_to_histogram);
}

}  // namespace datafs::python
