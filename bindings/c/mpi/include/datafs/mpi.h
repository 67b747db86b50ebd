/* One run that all the ranks of an MPI program write. <datafs/datafs.h> has the other calls of a job. */
#ifndef DATAFS_MPI_H
#define DATAFS_MPI_H

#include <mpi.h>

#include "datafs/datafs.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Collective. Keeps each rank's directory in a file of its own, in a folder that reads as one run. `MPI_Finalize`
 * closes it. */
datafs_job* datafs_job_open(const datafs_dir* dir, const char* folder, MPI_Comm communicator,
                            const datafs_autosave_options* options);
/** The same for a communicator of Fortran. */
datafs_job* datafs_job_open_fortran(const datafs_dir* dir, const char* folder, MPI_Fint communicator,
                                    const datafs_autosave_options* options);

#ifdef __cplusplus
}
#endif

#endif
