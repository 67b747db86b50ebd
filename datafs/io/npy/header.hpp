// The header of a .npy file.
#pragma once

#include "datafs/store/array.hpp"

namespace datafs::detail {

/// A numpy dtype, and where it lies within its parent's record.
struct NpyType {
  std::string name;
  std::size_t offset = 0;
  Shape shape;           // of a field that is an array
  char kind = 'V';       // numpy's letter; `V` with fields is a record
  std::size_t size = 0;  // of one element, in bytes
  bool swapped = false;
  std::string unit;  // of a datetime or timedelta
  std::vector<NpyType> fields;

  /// What it is read as. Throws `Errc::unsupported`, naming the type, if it is not.
  DType dtype() const;
};

struct NpyHeader {
  NpyType type;
  Shape shape;
  bool fortran_order = false;
  std::size_t data_offset = 0;
};

/// How many bytes to give `parse_npy_header`, from the first 12.
std::size_t npy_header_size(std::string_view start);
NpyHeader parse_npy_header(std::string_view bytes);

}  // namespace datafs::detail
