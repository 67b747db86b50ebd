find_package(CLI11 REQUIRED)
pkg_check_modules(datafs_libedit REQUIRED QUIET IMPORTED_TARGET libedit)

find_package(httplib QUIET)
if(NOT httplib_FOUND)
  pkg_check_modules(datafs_httplib REQUIRED QUIET IMPORTED_TARGET cpp-httplib)
endif()

file(GLOB page CONFIGURE_DEPENDS browse/page/*)
add_custom_command(OUTPUT assets.cpp DEPENDS ${page} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/browse/page -DOUTPUT=assets.cpp
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)

# A library of its own, since the fuzzer links it too.
file(GLOB trace_sources CONFIGURE_DEPENDS trace/*.cpp)
add_library(datafs_trace STATIC ${trace_sources})
datafs_configure(datafs_trace)
datafs_unify(datafs_trace)
target_link_libraries(datafs_trace PUBLIC datafs::datafs)

file(GLOB sources CONFIGURE_DEPENDS *.cpp commands/*.cpp)
add_executable(datafs_program ${sources})
file(GLOB sources CONFIGURE_DEPENDS browse/*.cpp)
datafs_module(datafs_program browse $<IF:$<BOOL:${httplib_FOUND}>,httplib::httplib,PkgConfig::datafs_httplib> ${sources} assets.cpp)
if(BUILD_SHARED_LIBS)
  set_target_properties(datafs_program PROPERTIES ENABLE_EXPORTS ON)  # the module calls the rest of the program
  target_compile_definitions(datafs_program PRIVATE DATAFS_MODULE_FOLDER)
endif()
datafs_configure(datafs_program)
datafs_unify(datafs_program arguments.cpp assets.cpp)
set_target_properties(datafs_program PROPERTIES OUTPUT_NAME datafs INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
target_compile_definitions(datafs_program PRIVATE DATAFS_VERSION="${PROJECT_VERSION}" DATAFS_WITH_FUSE=$<BOOL:${DATAFS_WITH_FUSE}>)
target_link_libraries(datafs_program PRIVATE datafs_trace datafs::formats $<TARGET_NAME_IF_EXISTS:datafs::fuse> CLI11::CLI11 PkgConfig::datafs_libedit)
if(HTTPLIB_IS_USING_NON_BLOCKING_GETADDRINFO)
  target_link_libraries(datafs_program PRIVATE anl)  # which has getaddrinfo_a before glibc 2.34
endif()
# Parsing a few words is never slow, and optimising CLI11 is.
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS -O0)

if(SKBUILD)
  install(TARGETS datafs_program DESTINATION datafs/bin)
  install(FILES ${PROJECT_SOURCE_DIR}/bindings/python/_datafs_launcher.py DESTINATION .)
elseif(DATAFS_INSTALL)
  install(TARGETS datafs_program)
  install(FILES completion.sh DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME datafs)
  if(NOT CMAKE_CROSSCOMPILING)
    add_custom_command(TARGET datafs_program POST_BUILD BYPRODUCTS datafs.1 COMMAND datafs_program --man > datafs.1)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/datafs.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  endif()
endif()
