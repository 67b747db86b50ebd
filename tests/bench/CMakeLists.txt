add_executable(bench bench.cpp)
datafs_configure(bench)
target_link_libraries(bench PRIVATE datafs::datafs)
