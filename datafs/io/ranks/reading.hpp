// A job's folder as one run.
//
// A table of only placed series, counters and a `time` in which the ranks agree has one row for each step. Any other
// has one for each step and rank, and leaves placed series out; the hidden `datafs.whole` then has rank 0's columns.
// Beside other arrays, the ranks of a set value `x` are in the hidden `x.rank`. The lowest rank with a key of metadata
// gives it.
//
// An unfinished job shows what its ranks have in common, and always the rows up to its last checkpoint. A rank without
// rows of a table holds them all back, until a checkpoint shows that it does not log that table. Before the first
// checkpoint, a table of rank 0 alone appears once each other rank has saved any rows. If the blocks of a field are of
// different steps, all set values are as of the last checkpoint.
//
// The job is running while any rank is. Otherwise it has the first of failed, dead, interrupted and finished that a
// rank has.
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
