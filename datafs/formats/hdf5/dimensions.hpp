// NetCDF-4's dimensions, which are HDF5's dimension scales: datasets that the variables refer to, and that refer back.
#pragma once

#include "datafs/formats/hdf5/file.hpp"

namespace datafs::detail::hdf5 {

/// Of a variable's first axes, as far as the file gives them.
std::vector<Dimension> dimensions_of(hid_t dataset, std::size_t rank, OpenedFile& file);

/// The scales of a file that is being written, for the values whose metadata names their dimensions. Paths are from the
/// top, without a leading slash.
class DimensionScales {
 public:
  DimensionScales() = default;
  explicit DimensionScales(const Pinned& top);

  /// The paths of a value's scales. None if their names or lengths clash with others.
  Meta::List of(const std::string& path) const;
  /// Call it once all values are written.
  void write(hid_t top, hid_t naming) const;

 private:
  using Groups = std::vector<std::string>;  // from the top down, each as the start of a path

  void list(const Pinned& dir, const std::string& prefix);
  void plan(const Pinned& dir, Groups& groups);
  void plan_value(const Pinned& value, const Groups& groups);
  std::optional<std::string> place(const std::string& name, std::size_t length, const Groups& groups);

  std::map<std::string, const Pinned*> nodes_;
  std::map<std::string, std::size_t> lengths_;                 // of the scales
  std::map<std::string, std::vector<std::string>> scales_of_;  // the values
};

}  // namespace datafs::detail::hdf5
