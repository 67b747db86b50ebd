#pragma once

#include "datafs/job/detail/agreement.hpp"
#include "datafs/live/held_writes.hpp"

namespace datafs::detail {

/// What `Job::steer` does. It is made at the first call, and holds the writes of mounts until it is destroyed.
class JobSteering {
 public:
  JobSteering(Dir dir, Agreement& ranks);
  std::vector<Path> steer();

 private:
  Dir dir_;
  Agreement& ranks_;
  HeldWrites writes_;
};

}  // namespace datafs::detail
