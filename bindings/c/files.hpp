#pragma once

#include "bindings/c/boundary.hpp"
#include "datafs/io/autosave.hpp"

namespace datafs::c {

AutosaveOptions autosave_options_of(const datafs_autosave_options& from);

}  // namespace datafs::c
