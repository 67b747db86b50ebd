// Tells when an exception leaves a function, in the Pythons that lack `sys.monitoring`. A trace function that is
// written in Python would cost several times as much, and would displace each frame's own.
#include "bindings/python/core/interpreter.hpp"
#include "bindings/python/core/module.hpp"

namespace datafs::python {
namespace {

PyObject* on_unwind = nullptr;

// The frames are only compared. A reference would keep their locals alive, and so a run open.
struct Tracing {
  const void* outermost = nullptr;
  const void* just_left = nullptr;
};
thread_local Tracing tracing;

void end_tracing() {
  tracing = {};
  PyEval_SetTrace(nullptr, nullptr);
}

// `raised` is the type, the exception and the traceback, as they reach the caller of the frame that was left.
void report_unwinding(const void* left, PyObject* raised) {
  PyObject* const traceback = PyTuple_GetItem(raised, 2);
  if (!PyTraceBack_Check(traceback)) return;
  const PyTracebackObject* inner = reinterpret_cast<PyTracebackObject*>(traceback)->tb_next;
  if (inner == nullptr || inner->tb_frame != left) return;
  PyObject* result = PyObject_CallFunctionObjArgs(on_unwind, inner->tb_frame, PyTuple_GetItem(raised, 1), nullptr);
  if (result == nullptr) PyErr_WriteUnraisable(on_unwind);
  Py_XDECREF(result);
}

int trace(PyObject* /*unused*/, PyFrameObject* frame, int event, PyObject* argument) {
  if (event == PyTrace_RETURN) {
    const bool is_unwinding = argument == nullptr;
    if (is_unwinding) tracing.just_left = frame;
    if (!is_unwinding && frame == tracing.outermost) end_tracing();
  } else if (event == PyTrace_EXCEPTION) {
    const void* const left = std::exchange(tracing.just_left, nullptr);
    report_unwinding(left, argument);
    if (left != nullptr && left == tracing.outermost) end_tracing();
  }
  return 0;
}

// A debugger's or a coverage tool's stays. Ours has no object, so `sys.gettrace` does not show it.
bool has_other_tracer() { return !py::module_::import("sys").attr("gettrace")().is_none(); }

}  // namespace

void define_tracing(py::module_& module) {
  module.def("start_tracing", [](const py::function& listener, const py::handle& outermost) {
    if (has_other_tracer()) return;
    if (on_unwind == nullptr) on_unwind = listener.inc_ref().ptr();
    if (tracing.outermost == nullptr) tracing.outermost = outermost.ptr();
    PyEval_SetTrace(trace, nullptr);
  });
  module.def("stop_tracing", [] {
    if (tracing.outermost != nullptr && !has_other_tracer()) end_tracing();
  });
}

}  // namespace datafs::python
