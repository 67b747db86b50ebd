// What the peers that are programs of their own share. They need newer C++ libraries than Debian's.
//
//   PROGRAM ROWS BATCH     logs the rows, BATCH at a time, and prints its seconds and its check
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <string>

#include "tests/bench/mixed_row.hpp"

namespace bench {

/// `log(rows, batch)` writes into the folder `peer`, and `check(rows)` gives the last float.
template <class Log, class Check>
int run_logger(char** arguments, Log log, Check check) {
  namespace fs = std::filesystem;
  const std::size_t rows = std::stoul(arguments[1]);
  fs::create_directory("peer");
  const auto start = std::chrono::steady_clock::now();
  log(rows, std::stoul(arguments[2]));
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator("peer")) {
    const int file = open(entry.path().c_str(), O_RDONLY | O_CLOEXEC);
    if (fsync(file) != 0 || close(file) != 0) return 1;
  }
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  std::printf("%.9f %.17g\n", seconds.count(), check(rows));
  fs::remove_all("peer");
  return 0;
}

}  // namespace bench
