// Bringing numbers of unlike units into one column.
#pragma once

#include "datafs/store/pinned.hpp"

namespace datafs::detail {

/// Whether the metadata has a `unit` that is text, and not empty.
bool has_unit(const Meta& meta);
/// Says why a column cannot be given the wanted unit, if it cannot. Where either has no unit, nothing is converted.
std::optional<std::string> why_unconvertible(const Meta& own, const Meta& wanted);

/// The column itself if either has no unit, or they are equal. Otherwise its rows are converted as they are read, and
/// its metadata has the wanted unit. Throws if no exact factor is known. Reading throws for a number that would be
/// lost.
///
/// Floats keep their type. Integers become 64 bits wide for a finer unit, and float64 for a coarser one. Times since an
/// origin follow time_origins.hpp.
Pinned in_unit(Pinned column, const Meta& wanted);
/// Gives the metadata of `column` the unit of `wanted`, if that has one. The numbers stay as they are.
void label_with_unit(Pinned& column, const Meta& wanted);
/// A `Log` keeps a stat's unit on the directory of its aggregates. This gives `mean`, `sd` and the like theirs.
void inherit_unit(Pinned& aggregate, const Meta& directory);

}  // namespace datafs::detail
