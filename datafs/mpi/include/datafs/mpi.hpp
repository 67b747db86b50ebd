// Many ranks as one. Link `datafs::mpi`.
//
// Every function is collective: all ranks of the communicator call it, in the same order. If it fails on one rank, as
// when ranks disagree on a value's type, it throws the same `Error` on all.
#pragma once

#include <mpi.h>

#include "datafs/job/job.hpp"
#include "datafs/log/usage.hpp"
#include "datafs/table/group.hpp"

namespace datafs::mpi {

/// A `datafs::Job` of a communicator's ranks. `MPI_Finalize` closes it if it is still open. On a rank that has failed,
/// `MPI_Finalize` aborts the others unless they learn of that within seconds.
class Job : public datafs::Job {
 public:
  Job(const Dir& dir, const std::filesystem::path& folder, MPI_Comm communicator = MPI_COMM_WORLD,
      const AutosaveOptions& options = {});
};

/// On `root`, every table in `dir` with the rows of all ranks in turn, under a first column `rank`, as `merge` does.
/// A value that a rank lacks is missing in its rows. The other ranks get an empty store.
Store gather(const Dir& dir, MPI_Comm communicator = MPI_COMM_WORLD, int root = 0);

/// On every rank, what `datafs::group` gives for the rows of all ranks, without moving them. The reducers are those
/// that can be merged: count, sum, mean, sd, sem, var, min and max.
Table group(const Table& table, const GroupOptions& options = {}, MPI_Comm communicator = MPI_COMM_WORLD);

/// On every rank, the usage of rank 0 merged with that of the others, in order.
Usage merge(const Usage& usage, MPI_Comm communicator = MPI_COMM_WORLD);

}  // namespace datafs::mpi
