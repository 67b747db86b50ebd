#include "datafs/job/detail/steering.hpp"

namespace datafs::detail {

JobSteering::JobSteering(Dir dir, Agreement& ranks) : dir_(std::move(dir)), ranks_(ranks) {}

std::vector<Path> JobSteering::steer() {
  ranks_.together("steer", [&] { fail(Errc::unsupported, "'{}' cannot be steered", dir_.path()); });
  return {};
}

}  // namespace datafs::detail
