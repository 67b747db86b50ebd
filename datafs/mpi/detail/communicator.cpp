#include "datafs/mpi/detail/communicator.hpp"

#include <climits>
#include <thread>

#include "datafs/base/text.hpp"

namespace datafs::detail {
namespace {

constexpr std::chrono::seconds patience_at_finalize{5};

bool has_finalized() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

void wait_or_abort(MPI_Request& request) {
  const auto deadline = std::chrono::steady_clock::now() + patience_at_finalize;
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    if (std::chrono::steady_clock::now() < deadline) continue;
    print_warning("this rank has failed, and the others may be waiting for it, so it ends them");
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

}  // namespace

void check_mpi(int status) {
  if (status != MPI_SUCCESS) fail(std::errc::io_error, "MPI failed with code {}", status);
}

// MPI deletes the attributes of MPI_COMM_SELF first of all, and the newest first.
void at_finalize(std::function<void()> work) {
  const auto run = [](MPI_Comm, int, void* attribute, void*) {
    (*std::unique_ptr<std::function<void()>>(static_cast<std::function<void()>*>(attribute)))();
    return int{MPI_SUCCESS};
  };
  int key = MPI_KEYVAL_INVALID;
  check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, run, &key, nullptr));
  check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, key, new std::function<void()>(std::move(work))));
  check_mpi(MPI_Comm_free_keyval(&key));
}

Communicator::Communicator(MPI_Comm communicator) {
  int begun = 0;
  check_mpi(MPI_Initialized(&begun));
  if (begun == 0 || has_finalized())
    fail(std::errc::operation_not_permitted, "it needs to be between MPI_Init and MPI_Finalize");
  if (communicator == MPI_COMM_NULL) fail(std::errc::invalid_argument, "the communicator is MPI_COMM_NULL");
  check_mpi(MPI_Comm_dup(communicator, &communicator_));
  check_mpi(MPI_Comm_rank(communicator_, &rank_));
  check_mpi(MPI_Comm_size(communicator_, &size_));
}

Communicator::~Communicator() {
  if (!has_finalized() && !(farewell_ && farewell_->request != MPI_REQUEST_NULL)) MPI_Comm_free(&communicator_);
}

void Communicator::expect_leaving() {
  farewell_ = std::make_shared<Farewell>();
  at_finalize([farewell = farewell_] { wait_or_abort(farewell->request); });
}

// A call that waits would not match the one in `leave`.
void Communicator::take_greatest(std::span<std::int64_t> numbers) {
  MPI_Request request = MPI_REQUEST_NULL;
  const int status = MPI_Iallreduce(MPI_IN_PLACE, numbers.data(), static_cast<int>(numbers.size()), MPI_INT64_T,
                                    MPI_MAX, communicator_, &request);
  check_mpi(MPI_Wait(&request, MPI_STATUS_IGNORE));
  check_mpi(status);
}

void Communicator::leave(std::vector<std::int64_t> numbers) {
  farewell_->numbers = std::move(numbers);
  check_mpi(MPI_Iallreduce(MPI_IN_PLACE, farewell_->numbers.data(), static_cast<int>(farewell_->numbers.size()),
                           MPI_INT64_T, MPI_MAX, communicator_, &farewell_->request));
}

std::vector<std::string> Communicator::share(const std::string& bytes) {
  std::vector<std::uint64_t> lengths(static_cast<std::size_t>(size_));
  const std::uint64_t length = bytes.size();
  check_mpi(MPI_Allgather(&length, 1, MPI_UINT64_T, lengths.data(), 1, MPI_UINT64_T, communicator_));
  std::vector<int> counts;
  std::vector<int> starts;
  std::uint64_t total = 0;
  for (const std::uint64_t one : lengths) {
    starts.push_back(static_cast<int>(total));
    counts.push_back(static_cast<int>(one));
    total += one;
  }
  if (total > INT_MAX)
    fail(Errc::too_large, "the ranks have over 2 GiB to tell each other; place large values as blocks");
  std::string all(total, 0);
  check_mpi(MPI_Allgatherv(bytes.data(), static_cast<int>(length), MPI_BYTE, all.data(), counts.data(), starts.data(),
                           MPI_BYTE, communicator_));
  std::vector<std::string> each;
  each.reserve(lengths.size());
  for (std::size_t i = 0; i < lengths.size(); ++i)
    each.push_back(all.substr(static_cast<std::size_t>(starts[i]), lengths[i]));
  return each;
}

}  // namespace datafs::detail
