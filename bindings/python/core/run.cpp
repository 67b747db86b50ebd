// `Run.log`.
#include "bindings/python/core/home.hpp"
#include "bindings/python/core/keyed_stats.hpp"
#include "bindings/python/core/module.hpp"

namespace datafs::python {
namespace {

// Python's class derives from it, and has the method `_log`, which calls `add`.
class Steps {
 public:
  explicit Steps(const Homed<Dir>& in)
      : dir_(in.held), home_(in.home), stats_(unlocked([&] { return home_->step_row->open(dir_); })) {}

  std::optional<std::int64_t> step() const { return home_->step_row->step(); }

  void log(const py::handle& self, const GivenValues& given, const py::handle& step) {
    if (!home_->is_saved()) throw py::value_error("the run is closed");
    home_->before_writing();
    StepRow& row = *home_->step_row;
    const bool is_plain_step = step.is_none() || PyLong_CheckExact(step.ptr());
    if (is_plain_step && !stays && stats_.try_note(given, "")) [[likely]] {
      return row.add(step.is_none() ? next_step() : step.cast<std::int64_t>(), [&] { stats_.set_noted(); });
    }
    call(self.attr("_log"), given.as_dict(), step);
  }

  void add(const py::dict& flat, std::optional<std::int64_t> step) {
    const auto values = stats_.checked(flat, "");
    std::vector<std::string> keys;
    for (const auto& [key, x] : flat) keys.push_back(from_python(key));
    home_->step_row->note_keys(std::move(keys));
    home_->step_row->add(step.value_or(next_step()), [&] {
      for (const auto& [stat, value] : values) stat.set(value);
    });
  }

  std::int64_t next_step() const { return step().value_or(-1) + (stays ? 0 : 1); }
  void check(std::int64_t step) const { home_->step_row->check(step); }

  /// Whether a call without a step adds to the open row.
  bool stays = false;

 private:
  Dir dir_;
  std::shared_ptr<Home> home_;
  KeyedStats stats_;
};

PyObject* log_step(PyObject* self, PyObject* const* arguments, Py_ssize_t count, PyObject* keywords) try {
  static const py::handle step_keyword = PyUnicode_InternFromString(StepRow::level);
  if (count > 2) throw py::type_error("log() takes a mapping, perhaps a step, and then values by keyword");
  GivenValues given{count >= 1 ? arguments[0] : Py_None, keywords, arguments + count};
  py::handle step = count == 2 ? arguments[1] : Py_None;
  for (Py_ssize_t i = 0; i < given.keyword_count() && count < 2 && given.skipped < 0; ++i) {
    PyObject* const keyword = PyTuple_GET_ITEM(keywords, i);
    if (keyword != step_keyword.ptr() && PyUnicode_Compare(keyword, step_keyword.ptr()) != 0) continue;
    given.skipped = i;
    step = given.named[i];
  }
  py::handle(self).cast<Steps&>().log(self, given, step);
  Py_RETURN_NONE;
} catch (...) {
  set_python_error();
  return nullptr;
}

}  // namespace

void define_run(py::module_& module) {
  py::class_<Steps> steps(module, "Steps");
  static PyMethodDef log = quick_method(
      "log", log_step,
      "log($self, values=None, /, step=None, **named)\n--\n\n"
      "Adds values to the row of a step, which by default is the next. Calls with one step make one row.\n\n"
      "None leaves a gap, and NaN has failed. The step goes back only in the first call after a resume, which drops "
      "the later rows.");
  add_quick_method(steps, log);
  steps.def(py::init<const Homed<Dir>&>())
      .def("add", &Steps::add)
      .def_readwrite("stays", &Steps::stays)
      .def("step", &Steps::step)
      .def("next_step", &Steps::next_step)
      .def("check", &Steps::check);
}

}  // namespace datafs::python
