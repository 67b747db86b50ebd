#include <numeric>

#include "datafs/mpi/detail/team.hpp"
#include "datafs/table/compare.hpp"
#include "datafs/table/detail/columns.hpp"

namespace datafs::mpi {

Store gather(const Dir& dir, MPI_Comm communicator, int root) {
  return detail::doing("gather", dir.path().string(), [&] {
    const detail::Team team(communicator);
    Pinned mine;
    team.together([&] {
      mine = dir.pin();
      mine.expand();
    });
    team.check_agreement(mine);
    std::vector<Pinned> all = team.gather([&] { return mine; }, root);
    Store gathered;
    team.together([&] {
      std::vector<std::int64_t> ranks(all.size());
      std::iota(ranks.begin(), ranks.end(), 0);
      if (!all.empty()) gathered = Store(detail::merge_under(std::move(all), ranks, "rank"));
    });
    return gathered;
  });
}

Usage merge(const Usage& usage, MPI_Comm communicator) {
  return detail::doing("merge", "the profiles", [&] {
    const detail::Team team(communicator);
    const std::vector<Pinned> all = team.share([&] { return usage.to_directory(); });
    Usage merged;
    team.together([&] {
      for (const Pinned& one : all) merged.merge(Usage::from_directory(one));
    });
    return merged;
  });
}

}  // namespace datafs::mpi
