find_package(CLI11 REQUIRED)
pkg_check_modules(datafs_libedit REQUIRED QUIET IMPORTED_TARGET libedit)

file(GLOB sources CONFIGURE_DEPENDS *.cpp commands/*.cpp)
add_executable(datafs_program ${sources})
datafs_configure(datafs_program)
set_target_properties(datafs_program PROPERTIES OUTPUT_NAME datafs INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
target_compile_definitions(datafs_program PRIVATE DATAFS_VERSION="${PROJECT_VERSION}" DATAFS_WITH_FUSE=$<BOOL:${DATAFS_WITH_FUSE}>)
target_link_libraries(datafs_program PRIVATE datafs::datafs $<TARGET_NAME_IF_EXISTS:datafs::fuse> CLI11::CLI11 PkgConfig::datafs_libedit)
# Parsing a few words is never slow, and optimising CLI11 is.
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS -O0)
install(TARGETS datafs_program)
