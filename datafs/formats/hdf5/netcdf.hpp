// What a NetCDF variable means, in whichever version of the format it is stored.
#pragma once

#include "datafs/formats/hdf5/attributes.hpp"
#include "datafs/formats/hdf5/stored_value.hpp"

namespace datafs::detail::hdf5 {

/// The metadata that names the dimensions of a value.
inline constexpr std::string_view dimension_names_key = "datafs.dims";
/// The `NAME` of a dataset that stands for a dimension without coordinates starts so.
inline constexpr std::string_view mere_dimension = "This is a netCDF dimension but not a netCDF variable.";

/// Whether NetCDF-4 keeps an attribute of this name for itself.
bool is_netcdf_bookkeeping(std::string_view name);
void take_netcdf_bookkeeping(Attributes& attributes);
/// The name of the variable that a link of this name leads to.
std::string variable_name(const std::string& link);

/// Bytes as texts that run along the last axis. A scalar is one character.
StoredValue joined_characters(StoredValue bytes, Attributes& attributes);

/// Adds `unit` for `units`, and the first `rank` of the dimensions if there are so many.
void describe_variable(Meta& meta, Meta::List dimensions, std::size_t rank);
/// Without what `describe_variable` would add again.
Meta without_description(Meta meta, const Meta::List& dimensions);
/// The bounds of a coordinate's cells have its unit and calendar, though they need not say so.
void describe_bounds(std::vector<Pinned>& variables);

}  // namespace datafs::detail::hdf5
