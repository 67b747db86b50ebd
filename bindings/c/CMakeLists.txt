file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(datafs_c ${sources})
target_sources(datafs_c PUBLIC FILE_SET HEADERS BASE_DIRS include FILES include/datafs/datafs.h include/datafs/c.hpp)
target_compile_definitions(datafs_c PRIVATE DATAFS_WITH_FUSE=$<BOOL:${DATAFS_WITH_FUSE}>)
target_link_libraries(datafs_c PRIVATE datafs::datafs $<TARGET_NAME_IF_EXISTS:datafs::fuse>)
datafs_library(datafs_c c datafs-targets)
datafs_unify(datafs_c)
datafs_export(datafs_c include/datafs/c.hpp)
# Its users need no C++20, and their binaries run with every later release.
set_target_properties(datafs_c PROPERTIES INTERFACE_COMPILE_FEATURES "" SOVERSION 1
                      VERIFY_INTERFACE_HEADER_SETS OFF)
if(TARGET datafs::mpi)
  add_subdirectory(mpi)
endif()
