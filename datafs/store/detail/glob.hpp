#pragma once

#include <functional>

#include "datafs/store/dir.hpp"

namespace datafs::detail {

/// A tree that patterns can be matched in.
struct Globbed {
  /// The entries of a directory, to be matched with `pattern`; none for anything else.
  std::function<std::vector<DirEntry>(const Path&, const std::string& pattern)> list;
  std::function<bool(const Path&)> exists;
  /// Optional, and quicker than `exists` for many. Gives a 1 for each entry that surely has the path `below` in it.
  std::function<std::vector<char>(const std::vector<DirEntry>&, const Path& below)> surely_have;
};

std::vector<Path> glob(const Globbed& tree, const Path& pattern);

}  // namespace datafs::detail
