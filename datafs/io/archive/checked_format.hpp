#pragma once

#include "datafs/io/format.hpp"

namespace datafs::detail {

/// `format`, such that whatever its code throws is an `Error` that names the file, and a `Source` that contradicts
/// itself is an error too, and not one number here and another there.
Format with_checks(Format format);

}  // namespace datafs::detail
