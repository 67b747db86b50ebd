// What a benchmark job is, and what the jobs share.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>

#include "datafs/store/dir.hpp"

namespace bench {

using namespace datafs;
namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

inline constexpr std::size_t million = 1000000;

struct Result {
  double seconds = 0;
  /// Depends on the work, and must be the same for every side.
  double check = 0;
  /// Of the file that it wrote, if that is to be compared.
  std::uint64_t bytes = 0;
};

/// Does the job once. Nothing if what it needs is not installed.
using Side = std::function<std::optional<Result>()>;

struct Peer {
  std::string name;
  Side side;
  /// The most that our time may be, as a share of the peer's; 0 for no target.
  double target = 0;
  /// How far the checks may differ, as a share of the peer's.
  double tolerance = 1e-9;
  /// Our side, where one input serves several questions.
  Side ours;
};

struct Sides {
  Side ours;
  std::vector<Peer> peers;
};

/// `prepare(scale)` makes the input, in a process and a working directory of the job's own.
struct Job {
  std::string name;
  std::string title;
  std::function<Sides(std::size_t)> prepare;
};

std::vector<Job> logging_jobs();
std::vector<Job> row_jobs();
std::vector<Job> reducing_jobs();
std::vector<Job> sweep_jobs();
std::vector<Job> question_jobs();
std::vector<Job> page_jobs();
std::vector<Job> file_jobs();
std::vector<Job> format_jobs();
std::vector<Job> job_reading_jobs();
std::vector<Job> kernel_jobs();
std::vector<Job> rank_jobs();
std::vector<Job> mount_jobs();
std::vector<Job> starting_jobs();
std::vector<Job> language_jobs();
/// Prints what values and saving cost in memory, and the longest pauses.
void report_memory();
/// Prints what wide and slow logs cost in memory and on disk.
void report_long_runs();
/// Prints what a scope costs beyond its clock reads.
void report_profile();

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Times `work`, which returns the check.
template <class Work>
Result timed(Work work) {
  const auto start = Clock::now();
  const auto check = static_cast<double>(work());
  return {seconds_since(start), check};
}

/// The function of that name in peers.py, in the first Python of `DATAFS_BENCH_PYTHONS` that has its modules.
Side python(std::string function);
/// Runs a shell command, which must succeed, and returns its output.
std::string shell(const std::string& command);
void sync_file(const fs::path& path);
/// Calls `work` in a child process, within a new folder. Returns whether it ended well.
bool isolated(const std::function<void()>& work);
/// A figure of /proc/self/status, such as "RssAnon", in bytes.
double memory(std::string_view field);

/// Standard normal numbers, the same at every run.
std::vector<double> normal_numbers(std::size_t count, std::uint64_t seed = 1);
/// `count` columns of normal numbers. The peers get them as input.zip.
Dir columns_of(std::size_t count, std::size_t rows);
/// The check is the sum of what reads back.
Side saving(const Dir& dir, const fs::path& path, bool compress = false);
/// A sweep in the folder `runs`, with 1,000 rows to a block.
void write_runs(std::size_t runs, std::size_t blocks);
/// Curves of `loss` and `acc` in the folder `runs`. Unequal runs are from a half to one and a half times as long.
void write_training_runs(std::size_t runs, std::size_t rows, bool are_equal);
/// A store of `count` scalars, all in one directory; `v7` holds 7.
Store small_values(std::size_t count);

}  // namespace bench
