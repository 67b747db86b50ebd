#pragma once

#include "datafs/job/detail/agreement.hpp"

namespace datafs::detail {

/// What `Job::steer` does. It is made at the first call.
class JobSteering {
 public:
  JobSteering(Dir dir, Agreement& ranks);
  std::vector<Path> steer();

 private:
  Dir dir_;
  Agreement& ranks_;
};

}  // namespace datafs::detail
