find_package(Catch2 REQUIRED)

# The library for tests that reach what a shared one does not export.
add_library(datafs_insides STATIC $<TARGET_OBJECTS:datafs> $<TARGET_OBJECTS:datafs_trace> $<TARGET_OBJECTS:datafs_c>)
target_link_libraries(datafs_insides PUBLIC fmt::fmt xtensor Threads::Threads PkgConfig::datafs_c_libraries
                      $<$<BOOL:${datafs_iconv_library}>:${datafs_iconv_library}>)
target_include_directories(datafs_insides PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/bindings/c/include)
target_sources(datafs_insides PRIVATE $<TARGET_OBJECTS:datafs_formats>)
target_include_directories(datafs_insides PUBLIC ${PROJECT_SOURCE_DIR}/datafs/formats/include)
target_compile_definitions(datafs_insides PUBLIC $<FILTER:$<TARGET_PROPERTY:datafs_formats,COMPILE_DEFINITIONS>,INCLUDE,^DATAFS_WITH>)
target_link_libraries(datafs_insides PUBLIC $<TARGET_NAME_IF_EXISTS:PkgConfig::datafs_libarchive>
                      $<TARGET_NAME_IF_EXISTS:PkgConfig::datafs_hdf5>)
if(DATAFS_WITH_FUSE)
  target_sources(datafs_insides PRIVATE $<TARGET_OBJECTS:datafs_fuse>)
  target_link_libraries(datafs_insides PUBLIC PkgConfig::datafs_fuse3)
endif()

file(GLOB sources CONFIGURE_DEPENDS */*_test.cpp)
add_executable(unit_tests ${sources})
datafs_configure(unit_tests)
datafs_unify(unit_tests)
target_link_libraries(unit_tests PRIVATE datafs_insides Catch2::Catch2WithMain)
# The tests are small and Catch2's macros are large, so optimising them would cost more than it saves.
target_compile_options(unit_tests PRIVATE -O0)
target_compile_definitions(unit_tests PRIVATE DATAFS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
if(DATAFS_SANITIZE STREQUAL "thread")
  set(left_out "~[one_thread]")  # long tests in which TSan has nothing to see
endif()
foreach(source IN LISTS sources)
  cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE name)
  cmake_path(GET source STEM stem)
  add_test(NAME ${name} COMMAND unit_tests --filenames-as-tags --warn NoAssertions "[#${stem}]${left_out}")
endforeach()

# Programs for the Python tests to watch, steer and kill.
foreach(name simulation endings long_run resources fast_math)
  add_executable(test_${name} support/${name}.cpp)
  datafs_configure(test_${name})
  target_compile_definitions(test_${name} PRIVATE WITH_MOUNT=$<BOOL:${DATAFS_WITH_FUSE}>)
  target_link_libraries(test_${name} PRIVATE datafs::datafs $<TARGET_NAME_IF_EXISTS:datafs::fuse>)
endforeach()
target_compile_options(test_endings PRIVATE -O0)
target_compile_options(test_fast_math PRIVATE -O2 -ffast-math -ffp-contract=fast)
target_link_options(test_fast_math PRIVATE -ffast-math)

if(TARGET datafs::mpi)
  add_executable(test_ranks mpi/ranks.cpp)
  datafs_configure(test_ranks)
  target_link_libraries(test_ranks PRIVATE datafs::mpi)
endif()

# A program as a user of release 1.0 wrote it.
add_executable(released_program released/1.0/program.cpp)
datafs_configure(released_program)
target_compile_options(released_program PRIVATE -O0)
target_compile_definitions(released_program PRIVATE WITH_MOUNT=$<BOOL:${DATAFS_WITH_FUSE}> WITH_MPI=$<TARGET_EXISTS:datafs::mpi>)
target_link_libraries(released_program PRIVATE datafs::datafs $<TARGET_NAME_IF_EXISTS:datafs::fuse> $<TARGET_NAME_IF_EXISTS:datafs::mpi>)

if(NOT DATAFS_TEST_PYTHON AND DEFINED ENV{DATAFS_NO_SKIPS})
  message(FATAL_ERROR "No python3 has numpy, scipy, pandas and pytest, and DATAFS_NO_SKIPS is set.")
elseif(NOT DATAFS_TEST_PYTHON)
  message(WARNING "No python3 has numpy, scipy, pandas and pytest, so the tests that need them will be skipped.")
endif()

file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
foreach(script IN LISTS scripts)
  if(DATAFS_TEST_PYTHON)
    add_test(NAME ${script} COMMAND ${DATAFS_TEST_PYTHON} -B -m pytest ${script} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  else()
    add_test(NAME ${script} COMMAND ${CMAKE_COMMAND} -E echo "\n1 skipped in 0s")
  endif()
  set_tests_properties(${script} PROPERTIES TIMEOUT 1200 SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in"
                       ENVIRONMENT "DATAFS_BUILD=${PROJECT_BINARY_DIR}")
endforeach()

if(NOT DATAFS_SANITIZE)
  add_subdirectory(bench)
endif()
add_subdirectory(fuzz)
