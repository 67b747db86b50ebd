file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
# Always static, so that an installed datafs does not depend on MPI.
add_library(datafs_mpi STATIC ${sources})
target_sources(datafs_mpi PUBLIC FILE_SET HEADERS BASE_DIRS include FILES include/datafs/mpi.hpp)
target_link_libraries(datafs_mpi PUBLIC datafs::datafs MPI::MPI_CXX)
datafs_library(datafs_mpi mpi datafs-mpi-targets)
datafs_unify(datafs_mpi)
