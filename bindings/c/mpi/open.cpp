#include "datafs/c.hpp"
#include "datafs/mpi.h"
#include "datafs/mpi.hpp"

datafs_job* datafs_job_open(const datafs_dir* dir, const char* folder, MPI_Comm communicator,
                            const datafs_autosave_options* options) {
  return datafs::open_c_job(dir, folder, options, [&](const auto& own, const auto& path, const auto& given) {
    return std::make_shared<datafs::mpi::Job>(own, path, communicator, given);
  });
}

datafs_job* datafs_job_open_fortran(const datafs_dir* dir, const char* folder, MPI_Fint communicator,
                                    const datafs_autosave_options* options) {
  int has_begun = 0;
  MPI_Initialized(&has_begun);  // MPI_Comm_f2c would end the program, where the job says what is wrong
  return datafs_job_open(dir, folder, has_begun != 0 ? MPI_Comm_f2c(communicator) : MPI_COMM_NULL, options);
}
