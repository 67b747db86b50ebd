// Passing trees between ranks, so that a failure on one never leaves the others waiting.
#pragma once

#include "datafs/mpi.hpp"

namespace datafs::detail {

class Team {
 public:
  /// Works on a duplicate, so that its messages cannot meet the program's.
  explicit Team(MPI_Comm communicator);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  int size() const { return size_; }
  /// Runs `work`, which must not communicate. If it throws on any rank, all throw the error of the lowest.
  void together(const std::function<void()>& work) const;
  /// On `root`, what `make` gave on each rank; elsewhere nothing.
  std::vector<Pinned> gather(const std::function<Pinned()>& make, int root) const;
  /// The same on every rank.
  std::vector<Pinned> share(const std::function<Pinned()>& make) const;
  /// Throws if ranks disagree on the kind, the type or the cell shape of anything in `mine`.
  void check_agreement(const Pinned& mine) const;

 private:
  void broadcast(std::string& bytes, int root) const;

  MPI_Comm communicator_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace datafs::detail
