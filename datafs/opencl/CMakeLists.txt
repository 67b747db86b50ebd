file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# Always static, so that an installed datafs does not depend on OpenCL.
add_library(datafs_opencl STATIC ${sources})
target_sources(datafs_opencl PUBLIC FILE_SET HEADERS BASE_DIRS include FILES include/datafs/kernel.hpp)
target_compile_definitions(datafs_opencl PRIVATE CL_HPP_TARGET_OPENCL_VERSION=120 CL_HPP_MINIMUM_OPENCL_VERSION=120)
target_include_directories(datafs_opencl SYSTEM PRIVATE ${datafs_opencl_hpp})
target_link_libraries(datafs_opencl PUBLIC datafs::datafs PRIVATE OpenCL::OpenCL)
datafs_library(datafs_opencl opencl datafs-targets)
datafs_unify(datafs_opencl)
