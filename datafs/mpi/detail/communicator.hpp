#pragma once

#include "datafs/mpi.hpp"

namespace datafs::detail {

/// Throws unless it is `MPI_SUCCESS`.
void check_mpi(int status);
/// Calls `work` as `MPI_Finalize` begins, before that of earlier calls.
void at_finalize(std::function<void()> work);

/// Works on a duplicate, so that its messages cannot meet the program's.
class Communicator final : public Ranks {
 public:
  explicit Communicator(MPI_Comm communicator);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator() override;

  /// Must come before `leave`, and before `MPI_Finalize` has begun.
  void expect_leaving();
  MPI_Comm get() const { return communicator_; }
  int rank() const override { return rank_; }
  int size() const override { return size_; }
  void take_greatest(std::span<std::int64_t> numbers) override;
  void leave(std::vector<std::int64_t> numbers) override;
  std::vector<std::string> share(const std::string& bytes) override;

 private:
  struct Farewell {
    std::vector<std::int64_t> numbers;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  MPI_Comm communicator_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  std::shared_ptr<Farewell> farewell_;
};

}  // namespace datafs::detail
