// Handles on one value: `Series` appends to it, `Edit` writes in place.
#pragma once

#include <memory>

#include "datafs/store/convert.hpp"
#include "datafs/store/failures.hpp"
#include "datafs/store/lock.hpp"
#include "datafs/store/path.hpp"

namespace datafs {
namespace detail {

struct Tree;
struct ValueNode;

/// A value's elements, and the lock that guards them. It has no room while it is removed, edited or not loaded.
struct Slot : Builder {
  /// `put` of a number that a program has given.
  template <Number T>
  void put_given(T x) noexcept {
    put(with_failure_marked(x));
  }
  template <Number T>
  bool try_put(T x) noexcept {
    return try_put_biased(x) || try_put_locked(x);
  }
  template <Number T>
  bool try_put_biased(T x) noexcept {
    if (const std::uint16_t owner = lock.owner(); BiasedSection::is_caller(owner)) [[likely]] {
      const BiasedSection section(owner);
      if (section.holds(lock) && has_room()) [[likely]] {
        fetch_ahead();
        put_given(x);
        return true;
      }
    }
    return false;
  }
  template <Number T>
  [[gnu::noinline]] bool try_put_locked(T x) noexcept {
    lock.lock();
    const bool fits = has_room();
    if (fits) put_given(x);
    lock.favour_caller();
    lock.unlock();
    return fits;
  }

  ValueLock lock;
};

/// What `Series` and `Edit` do whatever their type.
class Handle {
 public:
  Handle() = default;
  Handle(std::shared_ptr<Tree> tree, std::shared_ptr<ValueNode> node);

  Path path() const;
  std::size_t rows() const;
  Array read() const;
  void append(const Array& input, Rows how) const;
  void append_missing(std::size_t rows) const;
  void truncate(std::size_t rows) const;
  /// Takes the edit guard. The array borrows the elements, which may be written to until `end_edit`.
  Array begin_edit() const;
  void end_edit() const noexcept;

  Slot* slot() const { return slot_; }
  ValueNode& node() const;

 private:
  template <class Write>
  void write(std::string_view action, Write write) const;
  template <class Add>
  void add_rows(Add add) const;

  Slot* slot_ = nullptr;
  std::shared_ptr<Tree> tree_;
  std::shared_ptr<ValueNode> node_;
};

}  // namespace detail

/// Appends to one value without looking up its path. Follows the value through `rename`; using it after `remove`
/// throws `Errc::removed`. Any number of threads may share one.
template <Element T>
class Series {
 public:
  /// Bound to nothing until assigned to.
  Series() = default;
  explicit Series(detail::Handle handle) : handle_(std::move(handle)) {}

  /// Adds one row: a number, text, or a cell (shaped or flat). Something of shape `(n, cell…)` adds n rows.
  /// A NaN has failed, but rows that were read from a store or a table keep their gaps.
  template <detail::ArrayLike U>
  void append(const U& x) const {
    if constexpr (detail::Number<T> && detail::Number<U>) {
      if (T to{}; handle_.slot() != nullptr && detail::convert(x, to) && handle_.slot()->try_put(to)) [[likely]] {
        return;
      }
    }
    // Passing a number by value lets the caller keep it in a register.
    append_slowly(static_cast<std::conditional_t<detail::Number<U>, U, const U&>>(x));
  }
  void append(std::initializer_list<T> row) const { append_slowly(row); }
  /// Adds any number of rows, shaped or flat, as one commit.
  template <detail::ArrayLike U>
  void append_rows(const U& rows) const {
    append_slowly(rows, detail::Rows::n);
  }
  void append_missing(std::size_t rows = 1) const { handle_.append_missing(rows); }
  /// Keeps only the first `rows` rows.
  void truncate(std::size_t rows) const { handle_.truncate(rows); }

  View<T> read() const { return View<T>(handle_.read()); }
  std::size_t rows() const { return handle_.rows(); }
  Path path() const { return handle_.path(); }

 private:
  template <class U>
  [[gnu::noinline]] void append_slowly(const U& x, detail::Rows how = detail::Rows::one_or_n) const {
    detail::doing(
        "append to", [&] { return path().string(); }, [&] { handle_.append(detail::borrow(x), how); });
  }

  detail::Handle handle_;
};

/// A `Series` whose type is known only at run time.
class AnySeries {
 public:
  /// Bound to nothing until assigned to.
  AnySeries() = default;
  AnySeries(detail::Handle handle, DType dtype) : handle_(std::move(handle)), dtype_(dtype) {}

  /// As those of `Series`.
  template <detail::Number U>
  void append(U x) const {
    if (!try_append(x)) [[unlikely]] {
      append_slowly(x);
    }
  }
  void append(const Array& x) const { handle_.append(x, detail::Rows::one_or_n); }
  void append_rows(const Array& rows) const { handle_.append(rows, detail::Rows::n); }
  void append_missing(std::size_t rows = 1) const { handle_.append_missing(rows); }
  void truncate(std::size_t rows) const { handle_.truncate(rows); }

  /// Appends only if that takes no call, as it mostly does for the value's own type. It is for bindings, which then
  /// need no frame for exceptions.
  template <detail::Number U>
  bool try_append(U x) const noexcept {
    return dtype_ == dtype_of<U> && handle_.slot() != nullptr && handle_.slot()->try_put_biased(x);
  }

  Array read() const { return handle_.read(); }
  DType dtype() const { return dtype_; }
  std::size_t rows() const { return handle_.rows(); }
  Path path() const { return handle_.path(); }

 private:
  template <class U>
  [[gnu::noinline]] void append_slowly(U x) const {
    const auto try_put_as = [&]<class T>(std::type_identity<T>) {
      if constexpr (detail::Number<T>) {
        T to{};
        return detail::convert(x, to) && handle_.slot()->try_put(to);
      } else {
        return false;
      }
    };
    if (handle_.slot() == nullptr || !visit(dtype_, try_put_as)) append(detail::borrow(x));
  }

  detail::Handle handle_;
  DType dtype_ = DType::float64;
};

/// Lets one thread write a value's elements in place, row-major. Views taken earlier do not change. Until the guard
/// ends, other threads that use the value wait, and this thread gets `Errc::guarded`.
///
/// A missing row that is left at anything but 0 is missing no more. If the guards of several threads overlap and hold
/// up a `pin`, `save` or `flush` for half a second, new guards keep a copy for it.
template <detail::Number T>
class Edit {
 public:
  using value_type = T;

  explicit Edit(detail::Handle handle) : handle_(std::move(handle)), array_(handle_.begin_edit()) {}
  Edit(Edit&& other) noexcept : handle_(std::exchange(other.handle_, {})), array_(std::exchange(other.array_, {})) {}
  Edit& operator=(Edit&&) = delete;
  ~Edit() { handle_.end_edit(); }

  T* data() const { return const_cast<T*>(array_.numbers<T>().data()); }
  std::size_t size() const { return array_.size(); }
  Shape shape() const { return array_.shape(); }
  T& operator[](std::size_t i) const { return data()[i]; }
  T* begin() const { return data(); }
  T* end() const { return data() + size(); }

 private:
  detail::Handle handle_;
  Array array_;
};

}  // namespace datafs
