#pragma once

#include <array>
#include <tuple>

#include "datafs/stats/threads.hpp"
#include "datafs/store/dir.hpp"

namespace datafs {
namespace detail {

/// Calls `work(begin, end)` for pieces of 0 to `count`, on threads.
void in_pieces(std::size_t count, const std::function<void(std::size_t, std::size_t)>& work);
/// Throws if the value has missing rows that a span of it could not show.
void require_no_missing_rows(const Dir& dir, const Path& path);

/// One array of `vectorize`. All are checked and read before any is made or guarded.
template <class T>
class Bound {
 public:
  Bound(const Dir& dir, const Path& path) : dir_(dir), path_(path) {
    if (!std::is_const_v<T> && !dir.exists(path)) return;
    require_no_missing_rows(dir, path);
    const auto view = dir.read<std::remove_const_t<T>>(path);
    if (std::is_const_v<T>) view_ = view;
  }
  std::span<T> open(std::size_t count) {
    if constexpr (std::is_const_v<T>) {
      return {view_.data(), view_.size()};
    } else {
      if (!dir_.exists(path_)) dir_.set(path_, Array::blank(dtype_of<T>, count).with_missing({}));
      edit_.emplace(dir_.edit<T>(path_));
      return {edit_->data(), edit_->size()};
    }
  }

 private:
  const Dir& dir_;
  const Path& path_;
  View<std::remove_const_t<T>> view_;
  std::optional<Edit<std::remove_const_t<T>>> edit_;
};

}  // namespace detail

/// Calls `function(i, arrays…)` for each i below `count`, on up to `max_threads` threads. Each array is a flat
/// `std::span<T>` of the value that `paths` names. A `const T` is read, frozen. Any other is written in place, as by
/// `Dir::edit`, and is made with `count` rows if it is not there. If `function` throws, what it has written stays.
template <class... T, class Function>
void vectorize(const Dir& dir, const std::array<Path, sizeof...(T)>& paths, std::size_t count, Function function) {
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    std::tuple<detail::Bound<T>...> bound{detail::Bound<T>(dir, paths[I])...};
    const std::tuple<std::span<T>...> arrays{std::get<I>(bound).open(count)...};
    detail::in_pieces(count, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) function(i, std::get<I>(arrays)...);
    });
  }
  (std::index_sequence_for<T...>());
}

}  // namespace datafs
