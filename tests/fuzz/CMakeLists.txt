# Without libFuzzer it is only compiled, so that it cannot rot.
if(DATAFS_SANITIZE MATCHES address AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_executable(fuzzer main.cpp)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
else()
  add_library(fuzzer OBJECT main.cpp)
endif()
datafs_configure(fuzzer)
target_link_libraries(fuzzer PRIVATE datafs_insides)
