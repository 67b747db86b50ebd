#pragma once

#include <filesystem>
#include <iterator>
#include <ranges>

#include "datafs/store/pinned.hpp"
#include "datafs/store/series.hpp"

namespace datafs {

namespace detail {
struct Access;
struct DirNode;
}  // namespace detail

/// `skip_existing`, `overwrite_existing`, `update_existing` and `directories_only` apply. `recursive` is always on.
using CopyOptions = std::filesystem::copy_options;

/// What is known of a node without its elements. `id` and `generation` are as in `Pinned`.
struct Status {
  Kind kind = Kind::none;
  DType dtype = DType::float64;  ///< Of a value or file.
  Shape shape;
  std::uint64_t id = 0;
  std::uint64_t generation = 0;
  Time modified;
};

struct DirEntry {
  Path path;  ///< The path that was listed, joined with the names below it.
  std::string name;
  Kind kind = Kind::none;
  std::uint64_t id = 0;
  bool is_directory() const { return kind == Kind::directory; }
};

/// Paths, each with what goes there.
using Row = std::vector<std::pair<Path, Array>>;

class DirectoryIterator;

/// A handle on a directory. Relative paths start at it, absolute ones at the root. It keeps the tree alive, follows
/// its directory through `rename`, and is safe to use from any thread. Whatever throws has changed nothing.
class Dir {
 public:
  /// The absolute path.
  Path path() const;
  /// The directory at `path`, made with its parents if need be.
  Dir dir(const Path& path) const;
  /// The same, but it must be there.
  Dir open_dir(const Path& path) const;

  // Values. Writing makes the value and its parents if need be. A value keeps its type: numbers are converted when
  // nothing but floating-point rounding is lost, and otherwise throw `Errc::wrong_type`.

  /// Replaces the elements and the shape. A scalar NaN has failed, but an array keeps its bits, so there NaN is a gap.
  template <detail::ArrayLike T>
  void set(const Path& path, T&& x) const {
    at("set", path, [&] { set_array(path, detail::borrow(std::forward<T>(x))); });
  }
  template <class T>
  void set(const Path& path, std::initializer_list<T> x) const {
    set(path, std::span(x.begin(), x.size()));
  }
  /// `set` of several values as one commit: no reader and no flush sees some of them new and others old.
  void set_all(const Row& values) const;
  /// A copy: a number or string for a single element, a flat `std::vector`, or an xtensor container. A
  /// `std::span` is no copy: the type must be exact, and it dangles once the value changes.
  template <class T>
  T get(const Path& path) const {
    return at("read", path,
              [&] { return (std::ranges::borrowed_range<T> ? lend(path) : read(path)).template as<T>(); });
  }
  /// The value as it is now, without copying.
  Array read(const Path& path) const;
  /// The same; it must hold exactly `T`.
  template <Element T>
  View<T> read(const Path& path) const {
    return at("read", path, [&] { return View<T>(read(path)); });
  }

  /// As `Series::append`. For a new value, `x` is the first row.
  template <detail::ArrayLike T>
  void append(const Path& path, const T& x) const {
    if (!try_append(path.string(), x)) at("append to", path, [&] { append_array(path, detail::borrow(x)); });
  }
  /// The same, without the cost of making a `Path`.
  template <detail::Text P, detail::Number T>
  void append(const P& path, T x) const {
    if (!try_append(path, x)) append(Path(path), x);
  }
  /// Adds a row to the table that this directory is, as one commit. Series below it that `row` leaves out get a
  /// missing row, and new or short ones are padded first, so that all stay aligned. A NaN in `row` has failed.
  void append_row(const Row& row) const;
  /// The same for several rows: dimension 0 of each array counts them.
  void append_rows(const Row& columns) const;
  /// Keeps only the first `rows` rows of a value.
  void truncate(const Path& path, std::size_t rows) const;

  /// A handle on the value with this type and cell shape, made empty if need be.
  template <Element T>
  Series<T> series(const Path& path, const Shape& cell = {}) const {
    return Series<T>(series_handle(path, dtype_of<T>, cell));
  }
  /// The same, for a type that is known only at run time.
  AnySeries any_series(const Path& path, DType dtype, const Shape& cell = {}) const {
    return AnySeries(series_handle(path, dtype, cell), dtype);
  }
  /// A guard for writing in place. The value must hold exactly `T`.
  template <detail::Number T>
  [[nodiscard]] Edit<T> edit(const Path& path) const {
    return Edit<T>(edit_handle(path, dtype_of<T>));
  }

  /// Whether an `Autosave` has fallen so far behind that writing here may wait for its disk.
  bool is_backlogged() const;

  /// Makes or replaces a plain file, which snapshots and mounts show byte for byte under its own name.
  void write_file(const Path& path, std::string_view bytes) const;
  std::string read_file(const Path& path) const;

  /// An object, perhaps empty.
  Meta meta(const Path& path = {}) const;
  void set_meta(const Path& path, std::string_view key, const Meta& value) const;
  /// Returns whether the key was there.
  bool remove_meta(const Path& path, std::string_view key) const;

  /// The node and `levels` levels below it, at one instant.
  Pinned pin(const Path& path = {}, std::size_t levels = Pinned::all_levels) const;
  /// `copy` from a pinned node, perhaps of another store, to exactly `path`.
  void put(const Path& path, Pinned content, CopyOptions options = {}) const;

  // As in std::filesystem, with values and plain files as regular files.

  Status status(const Path& path = {}) const;
  bool exists(const Path& path) const;
  bool is_directory(const Path& path) const;
  bool is_regular_file(const Path& path) const;
  bool is_empty(const Path& path = {}) const;
  bool create_directory(const Path& path) const;
  bool create_directories(const Path& path) const;
  /// Shares the elements until either side is written to. Metadata is copied too. Within a tree, a value
  /// whose place is taken by a directory is an error, as in `cp`.
  void copy(const Path& from, const Path& to, CopyOptions options = {}) const;
  /// A node that stays in its directory keeps its place in the order; one that replaces another takes that one's.
  void rename(const Path& from, const Path& to) const;
  bool remove(const Path& path) const;
  /// Of the root, removes only what is in it.
  std::uintmax_t remove_all(const Path& path) const;
  /// When a change was first seen; appends read no clock.
  Time last_write_time(const Path& path) const;
  void last_write_time(const Path& path, Time time) const;
  DirectoryIterator directory_iterator(const Path& path = {}) const;
  DirectoryIterator recursive_directory_iterator(const Path& path = {}) const;

  /// The children, in order.
  std::vector<DirEntry> list(const Path& path = {}) const;
  /// The paths that match, in order. `*`, `?` and `[…]` work as in a shell; `**` is any number of directories.
  std::vector<Path> glob(const Path& pattern) const;
  /// Puts the named children first, in this order. The others follow in theirs.
  void reorder(const Path& path, const std::vector<std::string>& first) const;

  // These set `error` in place of throwing, and return what std::filesystem's do.

  Status status(const Path& path, std::error_code& error) const;
  bool exists(const Path& path, std::error_code& error) const;
  bool is_directory(const Path& path, std::error_code& error) const;
  bool is_regular_file(const Path& path, std::error_code& error) const;
  bool is_empty(const Path& path, std::error_code& error) const;
  bool create_directory(const Path& path, std::error_code& error) const;
  bool create_directories(const Path& path, std::error_code& error) const;
  void copy(const Path& from, const Path& to, std::error_code& error) const;
  void copy(const Path& from, const Path& to, CopyOptions options, std::error_code& error) const;
  void rename(const Path& from, const Path& to, std::error_code& error) const;
  bool remove(const Path& path, std::error_code& error) const;
  std::uintmax_t remove_all(const Path& path, std::error_code& error) const;
  Time last_write_time(const Path& path, std::error_code& error) const;
  void last_write_time(const Path& path, Time time, std::error_code& error) const;
  DirectoryIterator directory_iterator(const Path& path, std::error_code& error) const;
  DirectoryIterator recursive_directory_iterator(const Path& path, std::error_code& error) const;
  std::vector<Path> glob(const Path& pattern, std::error_code& error) const;
  void reorder(const Path& path, const std::vector<std::string>& first, std::error_code& error) const;

  /// Whether both are handles on the same directory.
  friend bool operator==(const Dir&, const Dir&) = default;

 protected:
  /// The root of a new tree that holds what is in `content`.
  explicit Dir(const Pinned& content);

 private:
  friend struct detail::Access;
  using Put = void (*)(detail::Slot&, const void*) noexcept;

  Dir(std::shared_ptr<detail::Tree> tree, std::shared_ptr<detail::DirNode> node);
  Dir find_dir(const Path& path, bool create) const;
  /// `read` for a caller that keeps only a pointer, so the elements must stay where they are until the value changes.
  Array lend(const Path& path) const;
  void set_array(const Path& path, const Array& array, Kind kind = Kind::value) const;
  template <class T>
  bool try_append(std::string_view path, const T& x) const {
    if constexpr (detail::Number<T>) {
      const Put put = [](detail::Slot& slot, const void* p) noexcept { slot.put_given(*static_cast<const T*>(p)); };
      return try_append(path, dtype_of<T>, put, &x);
    }
    return false;
  }
  bool try_append(std::string_view path, DType dtype, Put put, const void* x) const;
  void append_array(const Path& path, const Array& array) const;
  detail::Handle handle(std::string_view action, const Path& path) const;
  detail::Handle series_handle(const Path& path, DType dtype, const Shape& cell) const;
  detail::Handle edit_handle(const Path& path, DType dtype) const;
  std::string shown(const Path& path) const;
  template <class Work>
  auto at(std::string_view action, const Path& path, Work work) const {
    return detail::doing(
        action, [&] { return shown(path); }, work);
  }

  std::shared_ptr<detail::Tree> tree_;
  std::shared_ptr<detail::DirNode> node_;
};

/// A tree, as the handle on its root.
class Store : public Dir {
 public:
  Store() : Dir(Pinned()) {}
  /// Holds the children and metadata of a pinned directory. A pinned value becomes the only child.
  explicit Store(const Pinned& content) : Dir(content) {}
  Store(Store&&) = default;
  Store& operator=(Store&&) = default;
  ~Store() = default;
};

bool operator==(const DirectoryIterator& a, const DirectoryIterator& b);  // GCC does not export a mere friend

/// Walks a directory in insertion order, and is its own range. Each directory is listed when it is entered.
class DirectoryIterator {
 public:
  using value_type = DirEntry;
  using difference_type = std::ptrdiff_t;
  using iterator_category = std::input_iterator_tag;
  using reference = const DirEntry&;
  using pointer = const DirEntry*;

  /// The end.
  DirectoryIterator() = default;
  DirectoryIterator(const Dir& dir, const Path& path, bool recursive);

  const DirEntry& operator*() const;
  const DirEntry* operator->() const { return &**this; }
  DirectoryIterator& operator++();
  void operator++(int) { ++*this; }
  friend bool operator==(const DirectoryIterator& a, const DirectoryIterator& b);
  DirectoryIterator begin() const { return *this; }
  static DirectoryIterator end() { return {}; }

  int depth() const;
  /// The next step does not enter the current entry.
  void disable_recursion_pending();
  /// Leaves the current directory.
  void pop();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace datafs
