#pragma once

#include "datafs/store/pinned.hpp"

namespace datafs::detail {

/// A line for each of the first tables in a loaded tree, such as "table 'log': index by convention: step; measure: E".
std::vector<std::string> roles_in_words(Pinned tree);

}  // namespace datafs::detail
