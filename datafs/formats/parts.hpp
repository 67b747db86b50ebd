// The formats of each library. A build has those whose library it found.
#pragma once

#include "datafs/io/folder_format.hpp"

namespace datafs::detail {

std::vector<Format> compressed_formats();
std::vector<Format> tar_formats();
std::vector<Format> hdf5_formats();
std::vector<Format> event_formats();
std::vector<Format> yaml_formats();

FolderFormat mlflow_format();
FolderFormat sacred_format();
FolderFormat wandb_format();

}  // namespace datafs::detail
