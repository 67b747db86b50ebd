// Shows how datafs fits into its job: test_resources WHAT [FILE].
#include <sys/mman.h>

#include <fstream>
#include <iostream>

#include "datafs/base/resources.hpp"
#include "datafs/io/io.hpp"
#include "datafs/stats/threads.hpp"

using namespace datafs;

namespace {

void print(const char* file) { std::cout << std::ifstream(file).rdbuf(); }

void log_numbers(const Dir& store, int count) {
  const auto x = store.series<double>("x");
  for (int i = 0; i < count; ++i) x.append(i);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const Store store;
  if (words.at(0) == "threads") std::cout << max_threads() << '\n';
  if (words[0] == "share") std::cout << (detail::memory_share() >> 20) << '\n';
  if (words[0] == "locked") {
    if (mlockall(MCL_FUTURE) != 0) return 77;
    log_numbers(store, 1 << 18);
    print("/proc/self/status");
  }
  if (words[0] == "pages") {
    log_numbers(store, 1 << 18);
    print("/proc/self/smaps");
  }
  if (words[0] == "maps") {
    const Store loaded = load(words.at(1));
    loaded.read("x");
    print("/proc/self/maps");
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
