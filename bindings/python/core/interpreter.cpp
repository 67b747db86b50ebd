#include "bindings/python/core/interpreter.hpp"

#include <unistd.h>

#include <cstdio>

namespace datafs::python {
namespace {

thread_local Unlocked* innermost = nullptr;

// Python ends a daemon thread that asks for the lock at exit by unwinding it. Destructors would then abort, or release
// Python's objects without the lock. So that thread stays here until the process ends.
template <class Work>
[[gnu::noinline]] void without_unwinding(Work may_ask_for_the_lock) {
  struct Stay {
    bool is_unwinding = true;
    ~Stay() {
      while (is_unwinding) pause();
    }
  } stay;
  may_ask_for_the_lock();
  stay.is_unwinding = false;
}

void take_lock(PyThreadState* state) {
  without_unwinding([&] { PyEval_RestoreThread(state); });
}

py::object reporter(const char* name) { return py::module_::import("datafs._errors").attr(name); }

void set_error(const Error& error) {
  const bool is_ours = error.code().category() == make_error_code(Errc::wrong_type).category();
  const py::object exception = call(reporter("exception"), is_ours ? error.code().message() : "", error.code().value(),
                                    error.action(), to_python(error.what()));
  PyErr_SetObject(py::type::handle_of(exception).ptr(), exception.ptr());
}

}  // namespace

Unlocked::Unlocked() : state_(PyEval_SaveThread()), outer_(std::exchange(innermost, this)) {}

Unlocked::~Unlocked() {
  if (state_ == nullptr) return;
  innermost = outer_;
  take_lock(state_);
}

void Unlocked::finish() {
  innermost = outer_;
  take_lock(std::exchange(state_, nullptr));
  for (const std::string& message : warnings_) warn_now(message);
}

void Unlocked::warn(const std::string& message) {
  if (innermost != nullptr) {
    innermost->warnings_.push_back(message);
  } else {
    std::fputs(fmt::format("datafs: {}\n", abridged(message)).c_str(), stderr);
  }
}

void Unlocked::look_in(py::handle show, std::size_t done, std::size_t total) {
  constexpr std::chrono::milliseconds between_looks(100);
  const auto now = std::chrono::steady_clock::now();
  if (innermost == nullptr || now < innermost->next_look_) return;
  const bool is_first_call = std::exchange(innermost->next_look_, now + between_looks) == decltype(now)();
  if (is_first_call) return;
  take_lock(innermost->state_);
  std::exception_ptr raised;
  try {
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (!show.is_none()) call(show, done, total);
  } catch (const std::exception&) {
    raised = std::current_exception();
  }
  PyEval_SaveThread();
  if (raised) std::rethrow_exception(raised);
}

py::object call_with(py::handle function, const py::tuple& arguments) {
  PyObject* result = nullptr;
  without_unwinding([&] { result = PyObject_CallObject(function.ptr(), arguments.ptr()); });
  if (result == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

void warn_now(const std::string& message) { call(reporter("warn"), to_python(abridged(message))); }

void translate_errors() {
  py::register_local_exception_translator([](std::exception_ptr thrown) {  // NOLINT(performance-*): the type is given
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const Error& error) {
      set_error(error);
    }
  });
}

void set_python_error() {
  // A thread that Python is ending unwinds with something that is no C++ exception, and that must go on.
  if (!std::current_exception()) throw;
  try {
    try {
      throw;
    } catch (const Error& error) {
      set_error(error);
    }
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const py::builtin_exception& error) {
    error.set_error();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

py::str to_python(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "surrogateescape");
  if (decoded == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(decoded);
}

std::string from_python(const py::handle& text) {
  if (!py::isinstance<py::str>(text)) throw py::type_error(fmt::format("{} is no str", Py_TYPE(text.ptr())->tp_name));
  PyObject* encoded = PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape");
  if (encoded == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::bytes>(encoded);
}

}  // namespace datafs::python
