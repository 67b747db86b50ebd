#include "datafs/mpi/detail/communicator.hpp"

namespace datafs::mpi {
namespace {

std::unique_ptr<Ranks> ranks_of_job(MPI_Comm communicator, const std::filesystem::path& folder) {
  return detail::doing("open the job", folder.string(), [&] {
    auto ranks = std::make_unique<detail::Communicator>(communicator);
    ranks->expect_leaving();
    return ranks;
  });
}

}  // namespace

Job::Job(const Dir& dir, const std::filesystem::path& folder, MPI_Comm communicator, const AutosaveOptions& options)
    : datafs::Job(dir, folder, ranks_of_job(communicator, folder), options) {
  detail::at_finalize(closer());
}

}  // namespace datafs::mpi
