find_package(nlohmann_json REQUIRED)
find_package(tsl-robin-map REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(dragonbox QUIET)
find_path(datafs_utfcpp utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
find_path(datafs_xxhash xxhash.h REQUIRED)
find_path(datafs_highway hwy/highway.h REQUIRED)
mark_as_advanced(datafs_utfcpp datafs_xxhash datafs_highway)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/datafs/(mpi|formats|opencl)/([a-z0-9]+/)?[^/]*$")
# A room's own headers are public, and those in its subfolders are not. Of base and live, only three are.
file(GLOB headers CONFIGURE_DEPENDS *.hpp */*.hpp)
list(FILTER headers EXCLUDE REGEX "/(base|live|formats|opencl)/[^/]*$")
list(APPEND headers base/cxx20.hpp base/error.hpp base/strings.hpp)

add_library(datafs ${sources})
target_sources(datafs PUBLIC FILE_SET HEADERS BASE_DIRS ${PROJECT_SOURCE_DIR} FILES ${headers} table/kernel_words.h)
target_link_libraries(datafs
  PUBLIC fmt::fmt xtensor
  PRIVATE Threads::Threads ${CMAKE_DL_LIBS} PkgConfig::datafs_c_libraries
          $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>
          $<BUILD_INTERFACE:tsl::robin_map> $<BUILD_INTERFACE:Eigen3::Eigen>
          $<BUILD_INTERFACE:$<TARGET_NAME_IF_EXISTS:dragonbox::dragonbox>>)
target_include_directories(datafs SYSTEM PRIVATE ${datafs_utfcpp} ${datafs_xxhash} ${datafs_highway})
# Where GNU's libiconv is installed, as with conda, its header hides the C library's. It comes into sight with any
# package from there, even if the environment is only on the PATH.
set(package_libraries ${fmt_DIR} ${xtensor_DIR} ${nlohmann_json_DIR} ${tsl-robin-map_DIR})
list(TRANSFORM package_libraries APPEND /../../../lib)
find_library(datafs_iconv_library iconv HINTS ${package_libraries})
mark_as_advanced(datafs_iconv_library)
if(datafs_iconv_library)
  target_link_libraries(datafs PRIVATE ${datafs_iconv_library})
endif()
datafs_library(datafs datafs datafs-targets)
# Highway includes the first once for each instruction set, and the second is slow to compile.
datafs_unify(datafs kernels.cpp least_squares.cpp)

list(FILTER headers EXCLUDE REGEX "/xtensor.hpp$|/datafs.hpp$")  # all inline, and slow to compile
file(GLOB base base/*.hpp)
file(GLOB live live/*.hpp)
set(for_mpi job/detail/agreement.hpp table/detail/columns.hpp table/detail/partials.hpp table/detail/select.hpp)
datafs_export(datafs ${headers} ${base} ${for_mpi} store/detail/replica.hpp
              HIDDEN io/disk/input.hpp io/json/sidecar.hpp store/detail/name.hpp EXPORTED ${live})

add_subdirectory(formats)
if(DATAFS_WITH_MPI AND MPI_CXX_FOUND)
  add_subdirectory(mpi)
endif()
datafs_find_header(datafs_opencl_hpp CL/opencl.hpp HINTS ${OpenCL_INCLUDE_DIRS})
if(DATAFS_WITH_OPENCL AND OpenCL_FOUND AND datafs_opencl_hpp)
  add_subdirectory(opencl)
elseif(DATAFS_WITH_OPENCL)
  message(NOTICE "datafs::opencl is left out. On Debian it needs ocl-icd-opencl-dev and opencl-clhpp-headers.")
endif()
