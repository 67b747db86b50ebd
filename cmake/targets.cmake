set(datafs_module_folder datafs-${PROJECT_VERSION})

# The settings of every target here. None of them reaches a consumer.
function(datafs_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wno-missing-field-initializers)
  # A parent project's -ffast-math would lose NaN, and fused multiply-add would make results depend on the machine.
  target_compile_options(${target} PRIVATE -fno-fast-math -ffp-contract=off)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12 sees faults inside std::string and std::optional where there are none.
    target_compile_options(${target} PRIVATE -Wno-restrict -Wno-maybe-uninitialized)
  endif()
  if(DATAFS_WARNINGS_AS_ERRORS)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
  if(DATAFS_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${DATAFS_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_link_options(${target} PRIVATE -fsanitize=${DATAFS_SANITIZE})
  endif()
endfunction()

function(datafs_configure_c target)
  set_target_properties(${target} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -ffp-contract=off
                                           $<$<BOOL:${DATAFS_WARNINGS_AS_ERRORS}>:-Werror>)
endfunction()

function(datafs_configure_fortran target)
  if(CMAKE_Fortran_COMPILER_ID STREQUAL "GNU")
    # Local variables are each thread's own, however large.
    target_compile_options(${target} PRIVATE -std=f2018 -Wall -Wextra -pedantic -frecursive -ffp-contract=off
                           -fno-semantic-interposition -fno-plt $<$<BOOL:${DATAFS_WARNINGS_AS_ERRORS}>:-Werror>)
  endif()
endfunction()

# Compiles the sources of each room of the library as one, and those of any other target too, which parses the headers
# once. The two largest parts of io stay apart, and so do the files named after the target.
function(datafs_unify target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${DATAFS_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  # GCC takes an included source for a header, in which a private type would be a fault.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source FILENAME name)
    if(NOT name IN_LIST ARGN)
      cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE path)
      string(REGEX MATCH "^datafs/io/(journal|text)/|^(datafs/)?[^/]+" room "${path}")
      string(MAKE_C_IDENTIFIER "${room}" group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP "${group}")
    endif()
  endforeach()
endfunction()

# A C++ library datafs::NAME, installed with its public headers.
function(datafs_library target name export)
  datafs_configure(${target})
  set_target_properties(${target} PROPERTIES VERIFY_INTERFACE_HEADER_SETS ${PROJECT_IS_TOP_LEVEL})
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  datafs_publish(${target} ${name} ${export})
endfunction()

# The part of that which is the same in any language.
function(datafs_publish target name export)
  add_library(datafs::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON
                        VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  if(DATAFS_INSTALL)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN)
    install(TARGETS ${target} EXPORT ${export} FILE_SET HEADERS)
  endif()
  if(DATAFS_INSTALL AND BUILD_SHARED_LIBS)
    # So that a consumer still finds the library once it is installed itself.
    target_link_options(${target} INTERFACE "$<INSTALL_INTERFACE:-Wl,-rpath,$<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}>")
  endif()
endfunction()

# Sources of OWNER that are loaded only when they are needed, with the library that they stand on. See
# datafs/formats/module.hpp.
function(datafs_module owner name library)
  if(NOT BUILD_SHARED_LIBS)
    target_sources(${owner} PRIVATE ${ARGN})
    target_link_libraries(${owner} PRIVATE ${library})
    return()
  endif()
  set(target datafs_module_${name})
  add_library(${target} MODULE ${ARGN})
  datafs_configure(${target})
  datafs_unify(${target} assets.cpp)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  target_link_libraries(${target} PRIVATE datafs::datafs ${library})
  target_link_options(${target} PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/opaque.map)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name} INSTALL_RPATH $ORIGIN/..
                        LIBRARY_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:datafs_formats>/${datafs_module_folder})
  add_dependencies(${owner} ${target})
  if(DATAFS_INSTALL)
    install(TARGETS ${target} DESTINATION ${CMAKE_INSTALL_LIBDIR}/${datafs_module_folder})
  endif()
endfunction()

# As find_path, for an optional header. A compiler with a system root of its own, as conda's, cannot be given
# /usr/include, so a header there counts only if the compiler looks there anyway.
function(datafs_find_header variable header)
  find_path(${variable} ${header} ${ARGN})
  mark_as_advanced(${variable})
  if(${variable} STREQUAL "/usr/include" AND NOT "/usr/include" IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
    set(${variable} "" PARENT_SCOPE)
  endif()
endfunction()
