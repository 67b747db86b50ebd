# What the libraries link to. The installed package includes this file too.
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(xtensor REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(datafs_c_libraries REQUIRED QUIET IMPORTED_TARGET libzip libisal libhwy)
if(DATAFS_WITH_FUSE)
  pkg_check_modules(datafs_fuse3 REQUIRED QUIET IMPORTED_TARGET fuse3)
endif()
