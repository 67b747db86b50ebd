#include <numeric>

#include "datafs/model/schema.hpp"
#include "datafs/mpi/detail/team.hpp"
#include "datafs/table/compare.hpp"
#include "datafs/table/detail/columns.hpp"

namespace datafs::mpi {
namespace {

// They are the first column, which is `_rank` if the table had a `rank` of its own.
void declare_ranks(Pinned& dir) {
  if (!dir.is_directory() || dir.children.empty()) return;
  Pinned& first = dir.children.front();
  const std::size_t start = std::min(first.name.find_first_not_of('_'), first.name.size());
  if (first.kind == Kind::value && first.name.substr(start) == "rank") declare(first, Role::part);
  for (Pinned& child : dir.children) declare_ranks(child);
}

}  // namespace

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
      if (all.empty()) return;
      Pinned merged = detail::merge_under(std::move(all), ranks, "rank");
      declare_ranks(merged);
      gathered = Store(merged);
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
