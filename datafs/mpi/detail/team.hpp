// Passing trees between ranks, so that a failure on one never leaves the others waiting.
#pragma once

#include "datafs/job/detail/agreement.hpp"
#include "datafs/mpi/detail/communicator.hpp"

namespace datafs::detail {

class Team {
 public:
  explicit Team(MPI_Comm communicator) : Team(std::make_unique<Communicator>(communicator)) {}

  int size() const { return size_; }
  /// As `Agreement::together`.
  void together(const std::function<void()>& work) const { agreement_.together("gather", work); }
  /// On `root`, what `make` gave on each rank; elsewhere nothing.
  std::vector<Pinned> gather(const std::function<Pinned()>& make, int root) const;
  /// The same on every rank.
  std::vector<Pinned> share(const std::function<Pinned()>& make) const;
  /// Throws if ranks disagree on the kind, the type or the cell shape of anything in `mine`.
  void check_agreement(const Pinned& mine) const;

 private:
  explicit Team(std::unique_ptr<Communicator> ranks)
      : communicator_(ranks->get()), rank_(ranks->rank()), size_(ranks->size()), agreement_(std::move(ranks)) {}
  void broadcast(std::string& bytes, int root) const;

  MPI_Comm communicator_;
  int rank_, size_;
  mutable Agreement agreement_;
};

}  // namespace datafs::detail
