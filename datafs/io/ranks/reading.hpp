// A job's folder as one run. docs/jobs.md has the rules.
#pragma once

#include "datafs/io/disk/input.hpp"
#include "datafs/io/ranks/blocks.hpp"
#include "datafs/io/ranks/manifest.hpp"

namespace datafs::detail {

/// The directories below the top are lazy. If the last stretch has a checkpoint, the job is as of that.
Pinned open_job(const fs::path& folder, const Manifest& manifest, const Import& import);
/// As its own manifest says.
Pinned open_job(const Folder& folder, const Import& import);

/// Some cells of a placed value of such a tree. It reads only the ranks that have any of them. `rows` chooses along the
/// first dimension, unless that is divided.
Array read_block(const Pinned& whole, const BlockBox& box, RowRange rows = {0, SIZE_MAX});

}  // namespace datafs::detail
