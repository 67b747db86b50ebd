# The target `reference` makes reference/index.html from the public headers. It needs Doxygen.
find_package(Doxygen QUIET)
if(NOT DOXYGEN_FOUND)
  return()
endif()

set(headers "")
foreach(library datafs datafs_formats datafs_fuse datafs_mpi datafs_opencl)
  if(TARGET ${library})
    get_target_property(own ${library} HEADER_SET)
    list(APPEND headers ${own})
  endif()
endforeach()
set(DOXYGEN_HTML_OUTPUT reference)
set(DOXYGEN_EXTRACT_ALL YES)
set(DOXYGEN_EXCLUDE_SYMBOLS datafs::detail)
set(DOXYGEN_STRIP_FROM_PATH ${PROJECT_SOURCE_DIR}/fuse/include ${PROJECT_SOURCE_DIR}/datafs/mpi/include
                            ${PROJECT_SOURCE_DIR}/datafs/formats/include ${PROJECT_SOURCE_DIR}/datafs/opencl/include
                            ${PROJECT_SOURCE_DIR})
set(DOXYGEN_STRIP_FROM_INC_PATH ${DOXYGEN_STRIP_FROM_PATH})
set(DOXYGEN_DISTRIBUTE_GROUP_DOC YES)
set(DOXYGEN_JAVADOC_AUTOBRIEF YES)
set(DOXYGEN_SORT_MEMBER_DOCS NO)
set(DOXYGEN_HAVE_DOT NO)
set(DOXYGEN_QUIET YES)
set(DOXYGEN_WARN_AS_ERROR FAIL_ON_WARNINGS)
set(DOXYGEN_USE_MDFILE_AS_MAINPAGE ${PROJECT_BINARY_DIR}/reference.md)
file(CONFIGURE OUTPUT reference.md CONTENT [[
# API reference

This is what the public headers declare. Start at datafs::Dir, datafs::Log, datafs::Autosave, datafs::Table,
datafs::Files or datafs::Mount. The namespace ::datafs lists the free functions.
]])
doxygen_add_docs(reference ${headers} ${PROJECT_BINARY_DIR}/reference.md)
