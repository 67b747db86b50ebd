include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/datafs)
install(EXPORT datafs-targets NAMESPACE datafs:: DESTINATION ${package_dir})
if(TARGET datafs_mpi)
  install(EXPORT datafs-mpi-targets NAMESPACE datafs:: DESTINATION ${package_dir})
endif()
configure_file(cmake/datafs-config.cmake.in datafs-config.cmake @ONLY)
# Programs keep working with every later release.
write_basic_package_version_file(datafs-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/datafs-config.cmake ${PROJECT_BINARY_DIR}/datafs-config-version.cmake
              cmake/dependencies.cmake DESTINATION ${package_dir})
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
