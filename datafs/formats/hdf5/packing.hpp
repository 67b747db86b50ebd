// What the NetCDF User's Guide and the CF conventions say of missing and packed numbers.
#pragma once

#include "datafs/formats/hdf5/attributes.hpp"
#include "datafs/formats/hdf5/stored_value.hpp"

namespace datafs::detail::hdf5 {

/// The attributes that change what a variable's numbers mean.
inline constexpr std::array<std::string_view, 8> packing_attributes = {fill_attribute, "missing_value", "valid_range",
                                                                       "valid_min",    "valid_max",     "scale_factor",
                                                                       "add_offset",   "_Unsigned"};

/// What NetCDF puts where nothing was written. Nothing for bytes, which are all numbers by the conventions.
std::optional<Array> default_fill(DType dtype);

/// Takes the attributes that apply. `unwritten` is missing too, unless the variable has a `_FillValue`.
StoredValue unpacked(StoredValue value, Attributes& attributes, const std::optional<Array>& unwritten);

/// The elements that equal `fill` are missing.
StoredValue without_fill(StoredValue value, const Array& fill);

}  // namespace datafs::detail::hdf5
