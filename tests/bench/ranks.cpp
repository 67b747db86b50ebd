// A checkpoint of an MPI job.
#include <sstream>

#include "tests/bench/job.hpp"

namespace bench {
namespace {

Side on_four_ranks(const std::string& side, std::size_t planes) {
  return [=]() -> std::optional<Result> {
    std::istringstream printed(shell(fmt::format(
        "mpirun --allow-run-as-root --oversubscribe --mca mpi_yield_when_idle 1 --mca btl self,vader -n 4 {} {} {}",
        CHECKPOINTS, side, planes)));
    Result result;
    printed >> result.seconds >> result.check;
    return result;
  };
}

Job checkpoints(std::string name, std::size_t planes) {
  return {std::move(name), fmt::format("a synced checkpoint of four ranks, {} MiB each", 2 * planes),
          [=](std::size_t scale) -> Sides {
            return {on_four_ranks("datafs", scale * planes),
                    {{"parallel HDF5", on_four_ranks("hdf5", scale * planes), 0.5},
                     {"`write` and `fdatasync`", on_four_ranks("plain", scale * planes)}}};
          }};
}

}  // namespace

std::vector<Job> rank_jobs() {
  if (std::string_view(CHECKPOINTS).empty()) return {};
  return {checkpoints("checkpoint", 16), checkpoints("small_checkpoint", 1)};
}

}  // namespace bench
