#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "datafs/store/convert.hpp"
#include "datafs/store/meta.hpp"
#include "datafs/store/path.hpp"

namespace datafs {

enum class Kind : std::uint8_t {
  none,  ///< Nothing is there.
  directory,
  value,
  file,  ///< A plain file: uint8 that is saved as it is.
};

/// "none", "directory", "value" or "file".
std::string_view to_string(Kind kind);

using Time = std::chrono::system_clock::time_point;

/// What is known of a value without reading its elements.
struct Outline {
  DType dtype = DType::float64;
  Shape shape;
  Shape cell() const { return {shape.begin() + (shape.empty() ? 0 : 1), shape.end()}; }
  std::size_t rows() const { return shape.empty() ? 1 : shape.front(); }
  friend bool operator==(const Outline&, const Outline&) = default;
};

struct Pinned;

/// Where a node that is not loaded yet comes from. Called from any thread, under no lock of the store.
/// A directory overrides `listing`, a value the others, which must agree with each other.
class Source {
 public:
  virtual ~Source() = default;
  /// The directory's metadata and children, which may have sources of their own.
  virtual Pinned listing() const;
  virtual Outline outline() const;
  virtual std::vector<RowRange> missing_rows() const { return {}; }
  virtual Array elements() const;
  /// For the library's own sources: `missing_rows` at one bit a row.
  virtual detail::RowMarks missing_row_marks() const;
  /// Some rows, as by `Array::slice`. Override it if they can be read without the others.
  virtual Array rows(std::size_t begin, std::size_t end) const { return elements().slice(begin, end); }
  /// Whether `rows` costs no more than the rows that it gives. Queries then read a long value in parts.
  virtual bool reads_in_part() const { return false; }
};

/// A node, and what lies below it, at one instant. It shares its elements with the store and never follows it.
struct Pinned {
  std::string name;
  Kind kind = Kind::directory;
  std::uint64_t id = 0;          ///< Never reused within a process; 0 if the node is in no store.
  std::uint64_t generation = 0;  ///< Changes on everything but an append.
  std::uint64_t rewritten = 0;   ///< The generation in which existing elements last changed.
  Time modified;
  std::shared_ptr<const Meta> shared_meta;
  /// If set, `array` or, for a directory, `children` and the metadata are not loaded.
  std::shared_ptr<const Source> source;
  Array array;
  std::vector<Pinned> children;
  /// Of a value in a store: whether it has got its rows by appending, and how often it has been set or edited.
  bool is_series = false;
  std::uint32_t rewrites = 0;

  static Pinned value(std::string name, Array array);

  bool is_directory() const { return kind == Kind::directory; }
  /// An object, perhaps empty.
  const Meta& meta() const;
  void set_meta(Meta meta);
  Outline outline() const { return source ? source->outline() : Outline{array.dtype(), array.shape()}; }
  std::vector<RowRange> missing_rows() const { return source ? source->missing_rows() : array.missing_rows(); }
  /// The elements. Those that come from a source are read at each call, and not kept.
  Array elements() const { return (source ? source->elements() : Array(array)).as_given(false); }
  /// Lists this directory if it is not loaded, and those below it, `depth` levels in all.
  void expand(std::size_t depth = all_levels);
  /// The child of that name in a loaded directory, or null.
  const Pinned* find(std::string_view child) const;

  static constexpr std::size_t all_levels = static_cast<std::size_t>(-1);
};

/// Says whether to keep a node, given its path relative to the top. Dropping a directory drops all below it.
using Filter = std::function<bool(const Path& path, const Pinned& node)>;

}  // namespace datafs
