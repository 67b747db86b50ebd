// Work that is prepared on all cores and then used in order, so that no result depends on the number of threads.
#pragma once

#include <functional>

namespace datafs::detail {

/// Uses what was prepared, and says whether to go on. These are called one at a time, but on any thread.
using Consume = std::function<bool()>;

/// Work on one input, such as a file.
struct Job {
  /// At least one.
  std::size_t steps = 1;
  std::function<Consume(std::size_t step)> prepare;
  /// The bytes that it holds until its last step has been used.
  std::size_t bytes = 0;
};

/// Opens the jobs, prepares their steps, and consumes those in order. It works only a few steps ahead, and throws
/// what fails first in that order. `worker` is below `max_threads()`, and is 0 for the calling thread. That thread
/// also calls `report`, if it is given, with the number of jobs that are done.
void run_in_order(std::size_t jobs, const std::function<Job(std::size_t job, std::size_t worker)>& open,
                  const std::function<void(std::size_t)>& report = {});

}  // namespace datafs::detail
