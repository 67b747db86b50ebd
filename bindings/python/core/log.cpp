// `Log`, its stats and its histograms.
#include "datafs/log/log.hpp"

#include "bindings/python/core/home.hpp"
#include "bindings/python/core/keyed_stats.hpp"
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

// Python's `Log` derives from it, and has the method `_flat`.
class NamedLog : public Homed<Log> {
 public:
  NamedLog(const Homed<Dir>& in, const Names& levels, const Names& reducers, const Names& keep_open_only)
      : Homed(in.with(unlocked([&] {
          return Log(in.held, levels,
                     {.keep_open_only = keep_open_only, .reducers = {reducers.begin(), reducers.end()}});
        }))),
        levels_(levels),
        stats_(held) {}

  // The quick way sets the stats one by one, so no other thread may be ending a row.
  void end(const py::handle& self, std::string_view level, const GivenValues& given) {
    home->before_writing();
    const bool is_lowest = level == levels_.back();
    if (is_lowest && rows_being_ended_ == 0 && !dir.is_backlogged() && stats_.try_note(given, level)) [[likely]] {
      stats_.set_noted();
      return held.end(level);
    }
    const auto values = checked(self, level, given);
    std::vector<StatValue> row;
    row.reserve(values.size());
    for (const auto& [stat, value] : values) row.emplace_back(stat, value);
    ++rows_being_ended_;
    const std::unique_ptr<int, decltype([](int* count) { --*count; })> counted(&rows_being_ended_);
    // The levels above reduce many rows.
    write([&] { held.end(level, row); }, !is_lowest);
  }

  void set(const py::handle& self, const py::dict& given) {
    home->before_writing();
    if (stats_.try_note({given.ptr()}, "")) return stats_.set_noted();
    for (const auto& [stat, value] : checked(self, levels_.back(), {given.ptr()})) stat.set(value);
  }

  const Names& levels() const { return levels_; }

 private:
  std::vector<std::pair<AnyStat, Array>> checked(const py::handle& self, std::string_view level,
                                                 const GivenValues& given) {
    static_cast<void>(held.counter(level));  // which throws if there is no such level
    return stats_.checked(call(self.attr("_flat"), level, given.as_dict()), level);
  }

  Names levels_;
  KeyedStats stats_;
  int rows_being_ended_ = 0;
};

PyObject* end_level(PyObject* self, PyObject* const* arguments, Py_ssize_t count, PyObject* keywords) try {
  if (count < 1 || count > 2 || !PyUnicode_Check(arguments[0]))
    throw py::type_error("end() takes the name of a level, perhaps a mapping, and then values by keyword");
  const GivenValues given{count == 2 ? arguments[1] : Py_None, keywords, arguments + count};
  py::handle(self).cast<NamedLog&>().end(self, py::handle(arguments[0]).cast<std::string_view>(), given);
  Py_RETURN_NONE;
} catch (...) {
  set_python_error();
  return nullptr;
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
  static PyMethodDef end =
      quick_method("end", end_level,
                   "end($self, level, values=None, /, **named)\n--\n\n"
                   "Adds a row to the level as one commit, with these values and those set before.\n\n"
                   "A new stat takes its shape from its first value, and its type widens when it must. None leaves a "
                   "gap, and NaN has failed.");
  add_quick_method(log, end);
  log.def(py::init<const Homed<Dir>&, const Names&, const Names&, const Names&>())
      .def("_levels", &NamedLog::levels)
      .def("_set", [](const py::handle& self, const py::dict& values) { self.cast<NamedLog&>().set(self, values); })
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
