// Living with the interpreter: its lock, its warnings, its signals and its exceptions.
//
// No thread of the library ever calls Python. So holding the lock while calling the library cannot deadlock, and short
// calls keep it, since getting it back from a busy thread takes milliseconds.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <chrono>

#include "datafs/io/files.hpp"

namespace datafs::python {

namespace py = pybind11;

/// While it lives, the calling thread does not hold the interpreter's lock.
class Unlocked {
 public:
  Unlocked();
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked();

  /// For `LoadOptions::warn`. It keeps the message for the calling thread's `Unlocked`, or else prints it.
  static void warn(const std::string& message);
  /// For `Query::progress`. Now and then it takes the lock, runs the handlers of signals, and calls `show(done, total)`
  /// unless that is None. It throws what those raise, such as KeyboardInterrupt.
  static void look_in(py::handle show, std::size_t done, std::size_t total);

  /// Takes the lock back, and gives the kept messages to `warnings.warn`.
  void finish();

 private:
  PyThreadState* state_;
  Unlocked* outer_;
  std::vector<std::string> warnings_;
  std::chrono::steady_clock::time_point next_look_;
};

/// What `work` returns. It runs without the interpreter's lock, so it must touch no Python object.
template <class Work>
auto unlocked(Work work) {
  Unlocked scope;
  if constexpr (std::is_void_v<decltype(work())>) {
    work();
    scope.finish();
  } else {
    auto result = work();
    scope.finish();
    return result;
  }
}

template <class Work>
auto unlocked_if(bool may_be_long, Work work) {
  if (may_be_long) return unlocked(work);
  return work();
}

/// Whether work on so many elements is worth letting go of the lock.
constexpr bool is_much(std::size_t elements) { return elements >= std::size_t{1} << 16; }

py::object call_with(py::handle function, const py::tuple& arguments);
/// Calls Python code, in a way that is safe in a daemon thread while the interpreter exits.
template <class Function, class... Arguments>
py::object call(const Function& function, const Arguments&... arguments) {
  return call_with(function, py::make_tuple(arguments...));
}

void warn_now(const std::string& message);
/// Sets the Python exception that stands for the C++ one in hand.
void set_python_error();
void translate_errors();

/// Text that need not be UTF-8, as `os.fsdecode` and `os.fsencode` treat it.
py::str to_python(std::string_view text);
std::string from_python(const py::handle& text);

}  // namespace datafs::python
