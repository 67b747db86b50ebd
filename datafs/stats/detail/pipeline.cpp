#include "datafs/stats/detail/pipeline.hpp"

#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <optional>

#include "datafs/base/helpers.hpp"
#include "datafs/stats/detail/parallel.hpp"
#include "datafs/stats/threads.hpp"

namespace datafs::detail {
namespace {

Consume failing_later() {
  return [error = std::current_exception()]() -> bool { std::rethrow_exception(error); };
}

// glibc hands freed memory back to the kernel at once, so that each batch would fault its pages in anew. Once it has
// seen a large block freed, it keeps up to twice as much; see M_MMAP_THRESHOLD in mallopt(3).
void let_malloc_keep_batches() {
  void* volatile block = std::malloc(std::size_t{4} << 20);
  std::free(block);
}

// Each thread does the first thing that it can of these: consume, prepare, open, wait.
class Pipeline {
 public:
  using Open = std::function<Job(std::size_t, std::size_t)>;
  using Report = std::function<void(std::size_t)>;

  Pipeline(std::size_t jobs, const Open& open, const Report& report) : jobs_(jobs), open_(open), report_(report) {}

  // The first step is taken alone. It is often the only one that is needed, and may itself use all cores.
  void run() {
    Lock lock(mutex_);
    open_next(lock, 0);
    prepare_next(lock);
    consume_next(lock);
    if (!is_over()) {
      lock.unlock();
      share_work();
    }
    if (error_) std::rethrow_exception(error_);
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct OpenJob {
    std::optional<Job> job;  // none while it is being opened
    std::size_t begun = 0;
    std::size_t consumed = 0;
    std::deque<Consume> results;  // of the steps between those two; empty while one is being prepared
  };

  bool is_over() const { return is_stopped_ || done_ == jobs_; }

  void share_work() {
    let_malloc_keep_batches();
    std::size_t workers = 0;
    const Helpers helpers(threads_ - 1, [&] { work([&] { return ++workers; }); });
    work([] { return 0; });
  }

  void work(const std::function<std::size_t()>& take_number) noexcept {
    const SharedWork shared;
    Lock lock(mutex_);
    const std::size_t worker = take_number();
    while (!is_over()) {
      if (!consume_next(lock) && !prepare_next(lock) && !open_next(lock, worker)) changed_.wait(lock);
      if (worker != 0 || !report_) continue;
      unlocked(lock, [this, done = done_] {
        report_(done);
        return true;
      });
    }
    changed_.notify_all();
  }

  void unlocked(Lock& lock, Consume work) {
    lock.unlock();
    std::exception_ptr error;
    bool goes_on = false;
    try {
      goes_on = std::exchange(work, nullptr)();
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    if (!is_stopped_) error_ = error;
    is_stopped_ = is_stopped_ || !goes_on;
  }

  bool consume_next(Lock& lock) {
    if (is_consuming_ || open_jobs_.empty()) return false;
    OpenJob& first = open_jobs_.front();
    if (first.results.empty() || !first.results.front()) return false;
    is_consuming_ = true;
    unlocked(lock, std::move(first.results.front()));
    is_consuming_ = false;
    first.results.pop_front();
    --steps_ahead_;
    std::optional<Job> ended;
    if (++first.consumed == first.job->steps) {
      bytes_ -= first.job->bytes;
      ended = std::move(first.job);
      open_jobs_.pop_front();
      ++done_;
    }
    changed_.notify_all();
    if (!ended) return true;
    lock.unlock();
    ended.reset();  // which closes its file
    lock.lock();
    return true;
  }

  bool prepare_next(Lock& lock) {
    const auto has_steps = [](const OpenJob& open) { return open.job && open.begun < open.job->steps; };
    const auto next = std::ranges::find_if(open_jobs_, has_steps);
    if (next == open_jobs_.end()) return false;
    const bool is_awaited = next == open_jobs_.begin() && next->results.empty();
    if (steps_ahead_ >= most_ahead_ && !is_awaited) return false;
    const std::size_t step = next->begun++;
    const Job& job = *next->job;
    Consume& slot = next->results.emplace_back();
    ++steps_ahead_;
    lock.unlock();
    Consume result;
    try {
      result = job.prepare(step);
    } catch (...) {
      result = failing_later();
    }
    lock.lock();
    slot = std::move(result);
    changed_.notify_all();
    return true;
  }

  bool open_next(Lock& lock, std::size_t worker) {
    constexpr std::size_t most_bytes_ahead = std::size_t{32} << 20;
    const std::size_t position = done_ + open_jobs_.size();
    if (position == jobs_ || open_jobs_.size() >= most_ahead_ || bytes_ > most_bytes_ahead) return false;
    OpenJob& slot = open_jobs_.emplace_back();
    lock.unlock();
    Job job;
    try {
      job = open_(position, worker);
    } catch (...) {
      job.prepare = [failure = failing_later()](std::size_t /*step*/) { return failure; };
    }
    lock.lock();
    bytes_ += job.bytes;
    slot.job = std::move(job);
    if (slot.job->steps > 1) changed_.notify_all();
    return true;
  }

  const std::size_t jobs_;
  const Open& open_;
  const Report& report_;
  const std::size_t threads_ = threads_to_use();
  const std::size_t most_ahead_ = 2 * threads_ + 4;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<OpenJob> open_jobs_;
  std::size_t done_ = 0;
  std::size_t steps_ahead_ = 0;
  std::size_t bytes_ = 0;
  bool is_consuming_ = false;
  bool is_stopped_ = false;
  std::exception_ptr error_;
};

}  // namespace

void run_in_order(std::size_t jobs, const std::function<Job(std::size_t, std::size_t)>& open,
                  const std::function<void(std::size_t)>& report) {
  if (jobs != 0) Pipeline(jobs, open, report).run();
}

}  // namespace datafs::detail
