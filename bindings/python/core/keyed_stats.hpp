// The stats of a `Log`, found by Python's keys and declared by their first values.
#pragma once

#include <deque>

#include "bindings/python/core/interpreter.hpp"
#include "datafs/log/log.hpp"

namespace datafs::python {

/// A mapping, which may be None, and values by keyword, as a call has passed them.
struct GivenValues {
  PyObject* mapping = Py_None;
  PyObject* keywords = nullptr;
  PyObject* const* named = nullptr;
  /// The position of a keyword that is no value.
  Py_ssize_t skipped = -1;

  Py_ssize_t keyword_count() const { return keywords == nullptr ? 0 : PyTuple_GET_SIZE(keywords); }
  py::dict as_dict() const;
};

/// It is used only under the interpreter's lock.
class KeyedStats {
 public:
  explicit KeyedStats(Log log) : log_(std::move(log)) {}

  /// The quick way, which calls no Python code. It notes the values, if each is a plain number, string, array or list
  /// that a known stat of `level` takes as it is, or a dict of such. Otherwise it returns false.
  bool try_note(const GivenValues& given, std::string_view level);
  /// Gives the stats what was noted last. No Python code may have run since.
  void set_noted() const;

  /// The other way, for any values. It declares and widens their stats, and leaves out those that are None.
  std::vector<std::pair<AnyStat, Array>> checked(const py::dict& values, std::string_view level);

 private:
  struct Entry {
    void take(AnyStat found);
    bool try_note(PyObject* x);
    bool try_note_real(double x);
    bool try_note_whole(std::int64_t x);
    bool try_note_list(PyObject* list);

    py::object key;
    std::string path;  // the same text
    AnyStat stat;
    std::string level;
    Shape cell;
    /// The whole numbers that it holds exactly.
    std::int64_t least = 0, most = -1;
    std::variant<std::monostate, double, std::int64_t, std::string_view, const void*> noted;
    std::vector<std::uint64_t> elements_of_list;
    std::uint64_t noted_in_row = 0;
    /// The one whose key came next in the last row.
    Entry* next = nullptr;
  };

  Entry* find(PyObject* key);
  /// For the entry that is expected.
  bool try_note_value(PyObject* x, std::string_view level);
  /// For an item of the dict at `path_`.
  bool try_note_nested(PyObject* key, PyObject* x, std::string_view level);

  Log log_;
  std::deque<Entry> entries_;  // which stay where they are
  py::dict positions_;         // in `entries_`, by key
  Entry* first_ = nullptr;
  // Of the row that is being noted.
  std::uint64_t rows_ = 0;
  Entry** expected_ = nullptr;
  std::string path_;
  std::vector<const Entry*> noted_;
};

/// Adds a method that is called at every step, for which pybind11's dispatch would cost more than the row does.
void add_quick_method(const py::handle& type, PyMethodDef& method);
using QuickMethod = PyObject* (*)(PyObject*, PyObject* const*, Py_ssize_t, PyObject*);
inline PyMethodDef quick_method(const char* name, QuickMethod function, const char* help) {
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function)), METH_FASTCALL | METH_KEYWORDS,
          help};
}

}  // namespace datafs::python
