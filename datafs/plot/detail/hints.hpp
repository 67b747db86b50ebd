// What metadata says about plotting.
#pragma once

#include "datafs/plot/plot.hpp"

namespace datafs::detail {

struct Hints {
  /// Throws, naming the key and the column, for a hint of the wrong type.
  explicit Hints(const Pinned& column);

  bool shown = true;
  bool right = false;
  bool is_x = false;
  std::string label;
  std::string unit;
  std::string color;
  std::string panel;
  /// Its ends, and whether it is logarithmic.
  Axis axis;
  PlotKind kind = PlotKind::automatic;
  std::string x;
  std::vector<std::string> by;
};

/// Gives each value the hints of the directories above it, which a table would lose.
void pass_hints_down(Pinned& node);
/// Gives a level of a `Log` the hints in the metadata of the directory above it, if that is the `Log`'s.
void inherit_hints(Pinned& level, const Meta& above);
/// Gives `node` the grid of `nearest`, or of a directory above that.
void inherit_grid_in_store(Pinned& node, const Dir& nearest);

/// `axis`, with whatever is set in `wishes`.
Axis overruled(Axis axis, const Axis& wishes);

}  // namespace datafs::detail
