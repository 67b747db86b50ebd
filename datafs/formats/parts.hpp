// The formats of each library. A build has those whose library it found.
#pragma once

#include "datafs/io/format.hpp"

namespace datafs::detail {

std::vector<Format> compressed_formats();
std::vector<Format> tar_formats();
std::vector<Format> hdf5_formats();
std::vector<Format> event_formats();

}  // namespace datafs::detail
