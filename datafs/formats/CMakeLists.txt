add_library(datafs_formats register.cpp)
target_sources(datafs_formats PUBLIC FILE_SET HEADERS BASE_DIRS include FILES include/datafs/formats.hpp)
target_link_libraries(datafs_formats PUBLIC datafs::datafs PRIVATE PkgConfig::datafs_c_libraries)

# The sources in FOLDER, if OPTION is on and the variable FOUND is true. The rest is what they link to.
function(datafs_add_formats option folder found package)
  if(${option} AND ${found})
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    target_sources(datafs_formats PRIVATE ${sources})
    target_compile_definitions(datafs_formats PRIVATE ${option})
    target_link_libraries(datafs_formats PRIVATE ${ARGN})
  elseif(${option})
    message(NOTICE "datafs::formats is built without ${option}. On Debian that needs ${package}.")
  endif()
endfunction()

datafs_find_header(datafs_protozero protozero/pbf_reader.hpp)
if(datafs_protozero)
  target_include_directories(datafs_formats SYSTEM PRIVATE ${datafs_protozero})
endif()
datafs_add_formats(DATAFS_WITH_ARCHIVE archive datafs_libarchive_FOUND "libarchive-dev and libzstd-dev"
                   PkgConfig::datafs_libarchive)
datafs_add_formats(DATAFS_WITH_HDF5 hdf5 datafs_hdf5_FOUND libhdf5-dev PkgConfig::datafs_hdf5)
datafs_add_formats(DATAFS_WITH_TENSORBOARD tensorboard datafs_protozero libprotozero-dev)

datafs_library(datafs_formats formats datafs-targets)
datafs_unify(datafs_formats)
file(GLOB shared_with_datafs ${PROJECT_SOURCE_DIR}/datafs/base/*.hpp)
datafs_export(datafs_formats include/datafs/formats.hpp ${shared_with_datafs})
