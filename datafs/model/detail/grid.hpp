// Where the points of a field lie: the metadata `spacing` and `origin`. docs/formats.md has the rules.
#pragma once

#include <array>

#include "datafs/store/pinned.hpp"

namespace datafs::detail {

inline constexpr std::string_view spacing_key = "spacing";
inline constexpr std::string_view origin_key = "origin";
inline constexpr std::array grid_keys = {spacing_key, origin_key};
/// Says which dimension counts a field's components: "first" or "last".
inline constexpr std::string_view components_key = "components";
/// An end of a shape that is no longer than this may be the components of a vector.
inline constexpr std::size_t longest_vector = 3;

class Grid {
 public:
  /// Throws, naming the key and the value, for metadata that makes no sense.
  explicit Grid(const Pinned& value);

  bool is_given() const { return !spacing_.empty() || !origin_.empty(); }
  /// The length of its lists; 0 if it has none.
  std::size_t dimensions() const { return dimensions_; }
  /// Axis 0 is x, which is the last dimension.
  double spacing(std::size_t axis) const { return along(spacing_, axis, 1); }
  double origin(std::size_t axis) const { return along(origin_, axis, 0); }

 private:
  std::vector<double> numbers(const Pinned& value, std::string_view key);
  static double along(const std::vector<double>& numbers, std::size_t axis, double otherwise);

  std::size_t dimensions_ = 0;
  std::vector<double> spacing_, origin_;
};

/// Gives `node` the grid in the metadata of a directory above it, as far as it has none of its own.
void inherit_grid(Pinned& node, const Meta& above);
/// Does that for all below a loaded directory.
void pass_grid_down(Pinned& dir);

}  // namespace datafs::detail
