// What `Kernel` and `HostKernel` share. docs/kernels.md has the rules.
#pragma once

#include <array>

#include "datafs/store/dir.hpp"

namespace datafs {

/// How many work items there are along each of one to three dimensions.
struct Range {
  Range(std::size_t x) : extents{x, 1, 1}, dimensions(1) {}
  Range(std::size_t x, std::size_t y) : extents{x, y, 1}, dimensions(2) {}
  Range(std::size_t x, std::size_t y, std::size_t z) : extents{x, y, z}, dimensions(3) {}
  /// Throws `Errc::too_large` past the address space.
  std::size_t items() const;

  std::array<std::size_t, 3> extents;
  std::size_t dimensions;
};

struct KernelOptions {
  /// The paths of the values that must have an element for each work item.
  std::vector<std::string> one_to_one;
  /// For a `Kernel`: "gpu", "cpu", or a part of a device's name. By default `DATAFS_DEVICE` from the environment, or
  /// else a GPU if there is one.
  std::string device;
  /// For a `Kernel`: more options for OpenCL's compiler, such as `-D N=3`.
  std::string build_options;
  /// For a `Kernel`: lets the compiler fuse a product and a sum, after which results differ from those of C++.
  bool contract = false;
};

namespace detail {

struct KernelArgument {
  enum class Passing { by_value, to_read, to_write };
  KernelArgument(std::string name, DType dtype, Passing passing);

  /// Throws unless the value suits it.
  void check(const Outline& outline, bool has_missing_rows, const Range& range) const;
  /// What is passed by value, in `dtype`. For an extent, `array` is not looked at.
  Array scalar(const Outline& outline, const Array& array) const;

  std::string name;
  DType dtype;
  Passing passing;
  Path path;
  /// If it stands for an extent of the value.
  std::optional<std::size_t> axis;
  bool is_one_to_one = false;
  /// Of a vector type that is pointed to.
  std::size_t width = 1;
};

/// Throws for a path that is no array of the kernel.
void mark_one_to_one(std::span<KernelArgument> arguments, const KernelOptions& options);
/// Of the kernel of that name in OpenCL source. Throws unless there are `count`.
std::vector<std::string> argument_names(std::string_view source, std::string_view name, std::size_t count);

}  // namespace detail
}  // namespace datafs
