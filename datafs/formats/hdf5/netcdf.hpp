// What NetCDF-4 adds to HDF5: its own attributes, and the CF conventions for missing and packed numbers.
#pragma once

#include "datafs/formats/hdf5/attributes.hpp"
#include "datafs/formats/hdf5/file.hpp"

namespace datafs::detail::hdf5 {

/// The attributes that change what a variable's numbers mean.
inline constexpr std::array<std::string_view, 8> packing_attributes = {fill_attribute, "missing_value", "valid_range",
                                                                       "valid_min",    "valid_max",     "scale_factor",
                                                                       "add_offset",   "_Unsigned"};

/// Whether NetCDF keeps an attribute of this name for itself.
bool is_netcdf_bookkeeping(std::string_view name);
/// Removes those. Returns false if their owner is only a dimension, and no variable.
bool take_netcdf_bookkeeping(Attributes& attributes);
/// The name of the variable that a link of this name leads to.
std::string variable_name(const std::string& link);

/// The names of a variable's dimensions. None if the file does not give them all.
Meta::List dimensions_of(hid_t dataset, std::size_t rank, OpenedFile& file);

/// How a variable's numbers are stored.
class Packing {
 public:
  /// Takes its attributes. `unwritten` is what the file has where nothing was written, if it says so.
  Packing(Attributes& attributes, const Outline& stored, const std::optional<Array>& unwritten);

  DType dtype() const { return dtype_; }
  /// `warn` is told words that follow the variable's name.
  Array unpacked(Array stored, const Warn& warn) const;

 private:
  template <class Stored>
  Array unpacked_from(const Array& stored, const Warn& warn) const;
  std::optional<Array> take_stored(Attributes& attributes, std::string_view name) const;

  DType stored_;  // once `_Unsigned` is heeded
  DType dtype_;
  std::vector<Array> fills_;
  std::optional<Array> least_, most_;
  std::optional<double> scale_, offset_;
};

/// Single characters as texts that run along the last axis.
Array joined_characters(const Array& characters);

}  // namespace datafs::detail::hdf5
