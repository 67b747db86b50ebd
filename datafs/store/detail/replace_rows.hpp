#pragma once

#include <functional>
#include <span>

#include "datafs/store/dir.hpp"

namespace datafs::detail {

/// New elements for the first rows of a value that may still be growing.
struct RowReplacement {
  Path path;
  /// The value, pinned at some time before.
  Pinned before;
  /// How many of its rows go. The later ones follow `elements`. With `Array::no_row`, all that it has by then goes.
  std::size_t rows = Array::no_row;
  /// Of the value's type and, unless all goes, of its cell.
  Array elements;
};

/// The last step before the commit, under the tree's mutex. It may throw to refuse that, or change metadata with it.
struct ReplacementHook {
  std::vector<Path> paths;
  /// Gets the elements of the values at `paths`, as they are and as they will be.
  std::function<void(std::span<const Array> before, std::span<const Array> after)> call;
};

/// One commit, which keeps the rows that other threads append meanwhile. Throws if a value whose later rows are to stay
/// has been changed in another way since it was pinned.
void replace_rows(const Dir& dir, std::span<const RowReplacement> replacements, const ReplacementHook& hook = {});

}  // namespace datafs::detail
