// The second line of a frame of XYZ. In extended XYZ it has pairs such as `energy=-1.5`, and `Properties` names the
// columns.
#pragma once

#include "datafs/io/text/context.hpp"

namespace datafs::detail {

struct XyzFrame {
  /// Of an atom's fields.
  std::vector<std::string> names;
  /// The fields that are `T` or `F`.
  std::vector<std::size_t> logical_fields;
  /// What has one value for the whole frame.
  std::vector<std::string> keys;
  std::vector<TextField> values;
};

bool is_extended_xyz_title(std::string_view title);
/// `width` is that of the frame's first atom.
XyzFrame read_xyz_title(const TextContext& context, std::string_view title, std::size_t width);
/// `true` for `T`, `false` for `F`, and any other word as it is.
std::string_view spelled_as_bool(std::string_view word);

}  // namespace datafs::detail
