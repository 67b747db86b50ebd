// libFuzzer's entry point. DATAFS_FUZZ names the target.
#include "tests/fuzz/targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const target = std::getenv("DATAFS_FUZZ");
  fuzz::run(target != nullptr ? target : "text", {reinterpret_cast<const char*>(data), size});
  return 0;
}
