#include "bindings/python/core/keyed_stats.hpp"

#include <bit>

#include "bindings/python/core/numpy.hpp"
#include "bindings/python/core/values.hpp"

namespace datafs::python {
namespace {

std::optional<std::int64_t> plain_integer(PyObject* x) {
  if (!PyLong_CheckExact(x) && !PyBool_Check(x)) return std::nullopt;
  int overflow = 0;
  const std::int64_t number = PyLong_AsLongLongAndOverflow(x, &overflow);
  return overflow == 0 ? std::optional(number) : std::nullopt;
}

std::optional<std::string_view> plain_text(PyObject* x) {
  if (!PyUnicode_CheckExact(x)) return std::nullopt;
  Py_ssize_t size = 0;
  if (const char* text = PyUnicode_AsUTF8AndSize(x, &size))
    return std::string_view(text, static_cast<std::size_t>(size));
  PyErr_Clear();
  return std::nullopt;
}

}  // namespace

py::dict GivenValues::as_dict() const {
  py::dict all;
  if (mapping != Py_None) call(all.attr("update"), py::handle(mapping));
  for (Py_ssize_t i = 0; i < keyword_count(); ++i) {
    if (i != skipped) all[PyTuple_GET_ITEM(keywords, i)] = py::handle(named[i]);
  }
  return all;
}

void KeyedStats::Entry::take(AnyStat found) {
  stat = std::move(found);
  level = stat.level();
  cell = stat.cell();
  visit(stat.dtype(), [&]<class T>(std::type_identity<T>) {
    if constexpr (std::is_arithmetic_v<T>) {
      constexpr int digits = std::min(std::numeric_limits<T>::digits, 63);
      most = static_cast<std::int64_t>((std::uint64_t{1} << digits) - 1);
      least = std::is_signed_v<T> ? -most : 0;
    }
  });
}

bool KeyedStats::Entry::try_note_real(double x) {
  noted = x;
  if (stat.dtype() == DType::float64) [[likely]] {
    return cell.empty();
  }
  const bool is_in_range = std::abs(x) <= std::numeric_limits<float>::max();
  return stat.dtype() == DType::float32 && cell.empty() && is_in_range && static_cast<float>(x) == x;
}

bool KeyedStats::Entry::try_note_whole(std::int64_t x) {
  noted = x;
  return cell.empty() && least <= x && x <= most;
}

bool KeyedStats::Entry::try_note_list(PyObject* list) {
  const std::span items(PySequence_Fast_ITEMS(list), static_cast<std::size_t>(PySequence_Fast_GET_SIZE(list)));
  if (items.empty() || cell.size() != 1 || cell.front() != items.size()) return false;
  elements_of_list.resize(items.size());
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (stat.dtype() == DType::float64 && PyFloat_Check(items[i])) {
      elements_of_list[i] = std::bit_cast<std::uint64_t>(PyFloat_AS_DOUBLE(items[i]));
    } else if (const auto whole = stat.dtype() == DType::int64 ? plain_integer(items[i]) : std::nullopt) {
      elements_of_list[i] = static_cast<std::uint64_t>(*whole);
    } else {
      return false;
    }
  }
  noted = static_cast<const void*>(elements_of_list.data());
  return true;
}

bool KeyedStats::Entry::try_note(PyObject* x) {
  constexpr std::size_t most_elements = 512;  // of more, a second copy costs more than the other way
  if (PyFloat_CheckExact(x)) [[likely]] {
    return try_note_real(PyFloat_AS_DOUBLE(x));
  }
  if (const std::optional<std::int64_t> whole = plain_integer(x)) return try_note_whole(*whole);
  if (const std::optional<std::string_view> text = plain_text(x)) {
    noted = *text;
    return stat.dtype() == DType::string && cell.empty();
  }
  if (PyList_CheckExact(x) || PyTuple_CheckExact(x)) return try_note_list(x);
  const std::optional<Elements> plain = elements_of(x);
  if (!plain) {
    noted = std::monostate();
    return x == Py_None;
  }
  if (!plain->shape.empty()) {
    std::size_t size = 1;
    for (const std::size_t extent : cell) size *= extent;
    noted = plain->data;
    const auto are_equal = [](auto a, auto b) { return std::cmp_equal(a, b); };
    return plain->dtype == stat.dtype() && size != 0 && size <= most_elements &&
           std::ranges::equal(plain->shape, cell, are_equal);
  }
  return visit(plain->dtype, [&]<class T>(std::type_identity<T>) {
    if constexpr (std::is_floating_point_v<T>) return try_note_real(*static_cast<const T*>(plain->data));
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, std::uint64_t>)
      return try_note_whole(*static_cast<const T*>(plain->data));
    return false;
  });
}

KeyedStats::Entry* KeyedStats::find(PyObject* key) {
  PyObject* const position = PyUnicode_CheckExact(key) ? PyDict_GetItem(positions_.ptr(), key) : nullptr;
  return position == nullptr ? nullptr : &entries_[PyLong_AsSize_t(position)];
}

bool KeyedStats::try_note_value(PyObject* x, std::string_view level) {
  Entry* const entry = *expected_;
  if (entry == nullptr || (!level.empty() && entry->level != level) || !entry->try_note(x)) return false;
  if (std::exchange(entry->noted_in_row, rows_) == rows_) return false;  // it is given twice
  noted_.push_back(entry);
  expected_ = &entry->next;
  return true;
}

bool KeyedStats::try_note_nested(PyObject* key, PyObject* x, std::string_view level) {
  constexpr std::size_t longest_path = 1024;  // a dict may hold itself
  const std::optional<std::string_view> name = plain_text(key);
  if (!name || path_.size() > longest_path) return false;
  path_ += *name;
  if (!PyDict_CheckExact(x)) {
    if (*expected_ == nullptr || (*expected_)->path != path_) *expected_ = find(py::str(path_).ptr());
    return try_note_value(x, level);
  }
  const std::size_t prefix = (path_ += '/').size();
  PyObject* inner = nullptr;
  for (Py_ssize_t position = 0; PyDict_Next(x, &position, &key, &inner) != 0; path_.resize(prefix)) {
    if (!try_note_nested(key, inner, level)) return false;
  }
  return true;
}

bool KeyedStats::try_note(const GivenValues& given, std::string_view level) {
  noted_.clear();
  ++rows_;
  expected_ = &first_;
  const auto try_one = [&](PyObject* key, PyObject* x) {
    if (PyDict_CheckExact(x)) [[unlikely]] {
      path_.clear();
      return try_note_nested(key, x, level);
    }
    if (*expected_ == nullptr || (*expected_)->key.ptr() != key) *expected_ = find(key);
    return try_note_value(x, level);
  };
  if (given.mapping != Py_None) {
    if (!PyDict_Check(given.mapping)) return false;
    PyObject* key = nullptr;
    PyObject* x = nullptr;
    for (Py_ssize_t position = 0; PyDict_Next(given.mapping, &position, &key, &x) != 0;) {
      if (!try_one(key, x)) return false;
    }
  }
  for (Py_ssize_t i = 0; i < given.keyword_count(); ++i) {
    if (i != given.skipped && !try_one(PyTuple_GET_ITEM(given.keywords, i), given.named[i])) return false;
  }
  return true;
}

void KeyedStats::set_noted() const {
  for (const Entry* entry : noted_) {
    if (const auto* real = std::get_if<double>(&entry->noted)) {
      entry->stat.dtype() == DType::float32 ? entry->stat.set(static_cast<float>(*real)) : entry->stat.set(*real);
    } else if (const auto* whole = std::get_if<std::int64_t>(&entry->noted)) {
      entry->stat.set(*whole);
    } else if (const auto* text = std::get_if<std::string_view>(&entry->noted)) {
      entry->stat.set(*text);
    } else if (const auto* elements = std::get_if<const void*>(&entry->noted)) {
      entry->stat.set_cell(*elements);
    }
  }
}

// Converting may run Python code and let other threads in, so no stat is looked up before all the values are there.
std::vector<std::pair<AnyStat, Array>> KeyedStats::checked(const py::dict& values, std::string_view level) {
  std::vector<std::pair<py::handle, Array>> converted;
  for (const auto& [key, x] : values) {
    if (!is_absent(x))
      give(
          x, [&, &key = key](const Array& value) { converted.emplace_back(key, value); }, stat_array_of);
  }
  std::vector<std::pair<AnyStat, Array>> row;
  for (auto& [key, value] : converted) {
    row.emplace_back(log_.stat_for(from_python(key), value, level), std::move(value));
    Entry* entry = find(key.ptr());
    if (entry == nullptr && PyUnicode_CheckExact(key.ptr())) {
      entry = &entries_.emplace_back(Entry{.key = py::reinterpret_borrow<py::object>(key), .path = from_python(key)});
      positions_[key] = entries_.size() - 1;
    }
    if (entry != nullptr) entry->take(row.back().first);
  }
  return row;
}

void add_quick_method(const py::handle& type, PyMethodDef& method) {
  type.attr(method.ml_name) =
      py::reinterpret_steal<py::object>(PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(type.ptr()), &method));
}

}  // namespace datafs::python
