// By libzstd, since libarchive refuses the long windows of `zstd --long`.
#pragma once

#include "datafs/io/format.hpp"

namespace datafs::detail {

bool starts_as_zstd(std::string_view start);
/// A file may be several frames.
void unpack_zstd(const InputFile& file, Sink& sink);

}  // namespace datafs::detail
