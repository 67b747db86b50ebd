# Static, as datafs::mpi is.
add_library(datafs_c_mpi STATIC open.cpp)
target_sources(datafs_c_mpi PUBLIC FILE_SET HEADERS BASE_DIRS include FILES include/datafs/mpi.h)
target_link_libraries(datafs_c_mpi PUBLIC datafs::c MPI::MPI_CXX PRIVATE datafs::mpi)
datafs_library(datafs_c_mpi c_mpi datafs-mpi-targets)
set_target_properties(datafs_c_mpi PROPERTIES INTERFACE_COMPILE_FEATURES "" VERIFY_INTERFACE_HEADER_SETS OFF)
# mpicc and mpifort do not link MPI's old C++ bindings.
foreach(target datafs_mpi datafs_c_mpi)
  target_compile_definitions(${target} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
endforeach()
