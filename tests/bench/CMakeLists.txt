file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(bench ${sources})
datafs_configure(bench)
datafs_unify(bench)
target_link_libraries(bench PRIVATE datafs::datafs $<TARGET_NAME_IF_EXISTS:datafs::fuse>)

pkg_check_modules(datafs_hdf5 QUIET IMPORTED_TARGET hdf5)
pkg_check_modules(datafs_sqlite QUIET IMPORTED_TARGET sqlite3)
if(datafs_hdf5_FOUND)
  target_link_libraries(bench PRIVATE PkgConfig::datafs_hdf5 hdf5_hl)
  target_link_directories(bench PRIVATE ${datafs_hdf5_LIBRARY_DIRS})
endif()
if(datafs_sqlite_FOUND)
  target_link_libraries(bench PRIVATE PkgConfig::datafs_sqlite)
endif()
target_compile_definitions(bench PRIVATE
  WITH_MOUNT=$<BOOL:${DATAFS_WITH_FUSE}> WITH_HDF5=$<BOOL:${datafs_hdf5_FOUND}> WITH_SQLITE=$<BOOL:${datafs_sqlite_FOUND}>
  PROGRAM="$<TARGET_FILE:datafs_program>" PEERS="${CMAKE_CURRENT_SOURCE_DIR}/peers.py")
add_dependencies(bench datafs_program)
