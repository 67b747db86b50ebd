#pragma once

#include <algorithm>
#include <condition_variable>
#include <map>
#include <thread>

#include "datafs/job/job.hpp"

/// Ranks that are threads of one process.
class ThreadedRanks final : public datafs::Ranks {
 public:
  /// Runs `work` on each rank, and gives what each has thrown, or "".
  static std::vector<std::string> run(int size, const std::function<void(std::unique_ptr<Ranks>)>& work) {
    Shared shared;
    std::vector<std::string> errors(static_cast<std::size_t>(size));
    std::vector<std::jthread> threads;
    threads.reserve(errors.size());
    for (int rank = 0; rank < size; ++rank) {
      threads.emplace_back([&, rank] {
        try {
          work(std::unique_ptr<Ranks>(new ThreadedRanks(shared, rank, size)));
        } catch (const std::exception& error) {
          errors[static_cast<std::size_t>(rank)] = error.what();
        }
      });
    }
    threads.clear();
    return errors;
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  void take_greatest(std::span<std::int64_t> numbers) override {
    for (const auto& [rank, given] : exchange({{numbers.begin(), numbers.end()}}, true))
      std::ranges::transform(numbers, given.numbers, numbers.begin(), std::ranges::max);
  }
  void leave(std::vector<std::int64_t> numbers) override { exchange({std::move(numbers)}, false); }
  std::vector<std::string> share(const std::string& bytes) override {
    std::vector<std::string> all;
    for (const auto& [rank, given] : exchange({{}, bytes}, true)) all.push_back(given.bytes);
    return all;
  }

 private:
  struct Given {
    std::vector<std::int64_t> numbers;
    std::string bytes;
  };
  using Round = std::map<int, Given>;
  struct Shared {
    std::mutex mutex;
    std::condition_variable arrival;
    std::map<int, Round> rounds;
  };

  ThreadedRanks(Shared& shared, int rank, int size) : shared_(shared), rank_(rank), size_(size) {}

  Round exchange(Given mine, bool waits) {
    std::unique_lock lock(shared_.mutex);
    Round& round = shared_.rounds[rounds_++];
    round[rank_] = std::move(mine);
    shared_.arrival.notify_all();
    const auto is_whole = [&] { return !waits || std::cmp_equal(round.size(), size_); };
    if (!shared_.arrival.wait_for(lock, std::chrono::minutes(2), is_whole)) throw std::runtime_error("a rank hangs");
    return round;
  }

  Shared& shared_;
  int rank_, size_;
  int rounds_ = 0;
};
