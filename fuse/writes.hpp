// The writing half of the file system, as libfuse's callbacks.
#pragma once

#include "fuse/operations.hpp"

namespace datafs::detail {

void add_write_operations(fuse_lowlevel_ops& operations, const MountOptions& options);
/// The draft of a file that is being opened for writing.
std::shared_ptr<Draft> start_draft(Served& it, Inode& inode, fuse_file_info& info);

}  // namespace datafs::detail
