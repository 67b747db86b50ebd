// Giving legal names to what comes from outside.
#pragma once

#include <tsl/robin_map.h>

#include "datafs/store/detail/name.hpp"
#include "datafs/store/pinned.hpp"

namespace datafs::detail {

/// The names in one directory that is being built.
class NameSet {
 public:
  void reserve(std::size_t count) { kinds_.reserve(count); }
  bool is_free(const std::string& name, Kind kind) const;
  /// Adds `child` to `dir`. A name that is illegal or taken is changed, and kept in the metadata.
  Pinned& add(Pinned& dir, Pinned child);

 private:
  tsl::robin_map<std::string, Kind> kinds_;
  bool any_npy_ = false;  // whether a name ends in .npy
};

/// The name that tables show for a node: its original one, unless it has been renamed since.
std::string column_name(const Pinned& node);

}  // namespace datafs::detail
