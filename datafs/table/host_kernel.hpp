// An OpenCL kernel that was compiled as C++, for machines without OpenCL. docs/kernels.md has an example.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <concepts>

#include "datafs/table/kernel_arguments.hpp"
#include "datafs/table/vectorize.hpp"

namespace datafs {
namespace detail {

struct WorkItem {
  std::array<std::size_t, 3> place{}, extents{};
};
inline thread_local constinit WorkItem work_item;

/// An argument of a run. All are checked and read before any is guarded.
template <class T>
class HostArgument {
 public:
  HostArgument(const Dir& dir, const KernelArgument& argument, const Range& range) {
    const Array array = dir.read(argument.path);
    const Outline outline{array.dtype(), array.shape()};
    argument.check(outline, array.has_missing_rows(), range);
    if constexpr (std::is_pointer_v<T>) {
      held_.emplace(dir, argument.path);
    } else {
      held_ = argument.scalar(outline, array).template as<T>();
    }
  }
  T open() {
    if constexpr (std::is_pointer_v<T>) {
      return held_->open(0).data();
    } else {
      return *held_;
    }
  }

  static KernelArgument described(std::string name) {
    using Passing = KernelArgument::Passing;
    using Element = std::remove_pointer_t<T>;
    const Passing passing = !std::is_pointer_v<T>      ? Passing::by_value
                            : std::is_const_v<Element> ? Passing::to_read
                                                       : Passing::to_write;
    return {std::move(name), dtype_of<std::remove_const_t<Element>>, passing};
  }

 private:
  std::optional<std::conditional_t<std::is_pointer_v<T>, Bound<std::remove_pointer_t<T>>, T>> held_;
};

}  // namespace detail

/// OpenCL's names, for the namespace in which a kernel's file is included.
namespace kernel_names {

using uchar = std::uint8_t;
using ushort = std::uint16_t;
using uint = std::uint32_t;
using ulong = std::uint64_t;
using std::acos, std::asin, std::atan, std::atan2, std::cos, std::cosh, std::sin, std::sinh, std::tan, std::tanh;
using std::ceil, std::fabs, std::floor, std::fma, std::fmax, std::fmin, std::fmod, std::isfinite, std::isnan,
    std::round;
using std::clamp, std::max, std::min, std::size_t;
using std::erf, std::exp, std::hypot, std::log, std::log2, std::pow, std::sqrt;

template <class T>
T rsqrt(T x) {
  return 1 / std::sqrt(x);
}
template <class T>
T mix(T from, T to, T part) {
  return from + (to - from) * part;
}
template <class T>
T pown(T x, int n) {
  return std::pow(x, static_cast<T>(n));
}
/// As in OpenCL, it is unsigned.
template <std::signed_integral T>
auto abs(T x) {
  const auto bits = static_cast<std::make_unsigned_t<T>>(x);
  return static_cast<decltype(bits)>(x < 0 ? 0 - bits : bits);
}

inline std::size_t get_global_id(uint dimension) { return dimension < 3 ? detail::work_item.place[dimension] : 0; }
inline std::size_t get_global_size(uint dimension) { return dimension < 3 ? detail::work_item.extents[dimension] : 1; }

}  // namespace kernel_names

/// As `Kernel`, on the threads of `vectorize`.
///
/// The source must have the kernel once, with plain arguments. It may call the functions of `kernel_names`.
class HostKernel {
 public:
  /// `source` is the text that `function` was compiled from, which gives the names of its arguments.
  template <class... T>
  HostKernel(void (*function)(T...), std::string_view source, std::string name, const KernelOptions& options = {})
      : name_(std::move(name)) {
    detail::doing("make the kernel", name_, [&] {
      const std::vector<std::string> names = detail::argument_names(source, name_, sizeof...(T));
      [[maybe_unused]] auto next = names.begin();
      std::vector<detail::KernelArgument> arguments{detail::HostArgument<T>::described(*next++)...};
      detail::mark_one_to_one(arguments, options);
      run_ = [function, arguments](const Dir& dir, const Range& range) { run_each(function, arguments, dir, range); };
    });
  }

  void run(const Dir& dir, const Range& range) const {
    detail::doing("run the kernel", name_, [&] { run_(dir, range); });
  }

 private:
  template <class... T>
  static void run_each(void (*function)(T...), const std::vector<detail::KernelArgument>& arguments, const Dir& dir,
                       const Range& range) {
    [[maybe_unused]] auto next = arguments.begin();
    std::tuple<detail::HostArgument<T>...> held{detail::HostArgument<T>(dir, *next++, range)...};
    const auto opened = std::apply([](auto&... one) { return std::tuple<T...>{one.open()...}; }, held);
    const std::array<std::size_t, 3> extents = range.extents;
    detail::in_pieces(range.items(), [&](std::size_t begin, std::size_t end) {
      detail::WorkItem& item = detail::work_item;
      item = {{begin % extents[0], begin / extents[0] % extents[1], begin / extents[0] / extents[1]}, extents};
      for (std::size_t i = begin; i < end; ++i) {
        std::apply(function, opened);
        for (std::size_t d = 0; d < extents.size() && ++item.place[d] == extents[d]; ++d) item.place[d] = 0;
      }
    });
  }

  std::string name_;
  std::function<void(const Dir&, const Range&)> run_;
};

}  // namespace datafs
