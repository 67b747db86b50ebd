// What wide and slow logs cost under `Autosave`.
#include <atomic>
#include <fstream>
#include <thread>

#include "datafs/io/autosave.hpp"
#include "datafs/log/log.hpp"
#include "datafs/query/query.hpp"
#include "tests/bench/job.hpp"

namespace bench {
namespace {

// Whole pages, as the disk gets them.
double bytes_to_disk() {
  std::ifstream lines("/proc/self/io");
  std::string name;
  double bytes = 0;
  while (lines >> name >> bytes && name != "write_bytes:") continue;
  return bytes;
}

struct WideLog {
  WideLog(std::size_t count, const AutosaveOptions& options, const std::vector<std::string>& levels = {"step"})
      : autosave(store, "run.zip", options), log(store.dir("log"), levels) {
    for (std::size_t i = 0; i < count; ++i) stats.push_back(log.stat<double>(fmt::format("s{}", i)));
  }
  void add_rows(std::size_t rows) {
    for (std::size_t row = 0; row < rows; ++row) {
      for (Stat<double>& stat : stats) stat = static_cast<double>(row);
      log.end("step");
    }
  }

  Store store;
  Autosave autosave;
  Log log;
  std::vector<Stat<double>> stats;
};

void wide_log(std::size_t columns, std::uint64_t allowed) {
  constexpr double data = 2e9, for_each_column = 16 << 10;
  const double before = memory("RssAnon");
  std::atomic<double> most = 0;
  const std::jthread watcher([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(2)))
      most = std::max(most.load(), memory("RssAnon") - before);
  });
  const auto start = Clock::now();
  WideLog run(columns, {.memory = allowed});
  run.add_rows(static_cast<std::size_t>(data) / sizeof(double) / columns);
  run.autosave.flush();
  const double seconds = seconds_since(start), written = bytes_to_disk();
  run.autosave.close();
  const double target = static_cast<double>(allowed) + for_each_column * static_cast<double>(columns);
  fmt::print(
      "| {} columns growing to 2 GB, with `memory` at {} MiB | at most {:.0f} MiB (target {:.0f}{}); {:.1f} s; {:.2f} "
      "× "
      "the data written before closing |\n",
      columns, allowed >> 20, most / 0x1p20, target / 0x1p20, most <= target ? "" : ", missed", seconds,
      written / data);
}

void slow_log(std::size_t earlier_rows) {
  constexpr std::size_t stats = 20, flushes = 10000;
  constexpr double row = 8 * (stats + 1), most_written = 12 << 10, most_growth = 2 * row + 100;
  WideLog run(stats, {.interval = std::chrono::hours(1)});
  run.add_rows(earlier_rows);
  run.autosave.flush();
  const double before = bytes_to_disk();
  const auto size = fs::file_size("run.zip");
  for (std::size_t i = 0; i < flushes; ++i) {
    run.add_rows(1);
    run.autosave.flush();
  }
  const double written = (bytes_to_disk() - before) / flushes;
  const double growth = static_cast<double>(fs::file_size("run.zip") - size) / flushes;
  fmt::print(
      "| a flush of one row of 20 stats, after {} rows | writes {:.0f} bytes (target {:.0f}{}), and the file grows by "
      "{:.0f} (target {:.0f}{}) |\n",
      earlier_rows, written, most_written, written <= most_written ? "" : ", missed", growth, most_growth,
      growth <= most_growth ? "" : ", missed");
}

// The least of a few, in milliseconds.
double time_of_status(const std::string& file, std::string_view step) {
  double least = std::numeric_limits<double>::infinity();
  for (int i = 0; i < 5; ++i) {
    Files files;
    const auto start = Clock::now();
    const Table status = query_status(files, {file});
    least = std::min(least, 1e3 * seconds_since(start));
    if (status.column("step").text(0) != step) throw std::runtime_error("status gives a wrong step");
  }
  return least;
}

// A copy of a running job's file is what a kill would leave.
void many_stats(std::size_t count, const std::vector<std::string>& levels) {
  constexpr double target = 600e6;
  const bool has_epochs = levels.size() == 2;
  WideLog run(count, {}, levels);
  for (int epoch = 0; epoch < 4; ++epoch) {
    run.add_rows(10);
    if (has_epochs) run.log.end("epoch");
    run.autosave.flush();
  }
  const std::string_view step = has_epochs ? "log: epoch 3" : "log: step 39";
  fs::copy_file("run.zip", "killed.zip");
  const double running = time_of_status("run.zip", step);
  run.autosave.close();
  const double peak = memory("VmHWM");
  const std::string verdict = fmt::format(" (target {:.0f}{})", target / 1e6, peak <= target ? "" : ", missed");
  fmt::print(
      "| {} stats of {} with 40 rows, to the close | at most {:.0f} MB{}; `status` takes {:.2f} ms while it runs, "
      "{:.2f} "
      "if it is killed and {:.2f} once it is closed |\n",
      count, has_epochs ? "two levels" : "one level", peak / 1e6, has_epochs ? "" : verdict, running,
      time_of_status("killed.zip", step), time_of_status("run.zip", step));
}

}  // namespace

void report_long_runs() {
  const std::vector<std::function<void()>> measures = {[] { wide_log(300, 128 << 20); },
                                                       [] { wide_log(3000, 128 << 20); },
                                                       [] { wide_log(3000, 32 << 20); },
                                                       [] { wide_log(10000, 128 << 20); },
                                                       [] { many_stats(10, {"step"}); },
                                                       [] { many_stats(100000, {"step"}); },
                                                       [] {
                                                         many_stats(100000, {"epoch", "step"});
                                                       },
                                                       [] { slow_log(0); },
                                                       [] { slow_log(140000); },
                                                       [] { slow_log(10 * million); }};
  fmt::print("\n| what | measured |\n| --- | --- |\n");
  for (const auto& measure : measures) {
    if (!isolated(measure)) throw std::runtime_error("a measure failed");
  }
}

}  // namespace bench
