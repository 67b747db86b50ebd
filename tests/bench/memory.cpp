// What values and saving cost in memory, and how long an append can pause.
#include <malloc.h>
#include <sys/resource.h>

#include <atomic>
#include <fstream>
#include <thread>

#include "datafs/io/autosave.hpp"
#include "datafs/table/group.hpp"
#include "tests/bench/job.hpp"

namespace bench {
namespace {

constexpr double mebibyte = 0x1p20;

// How far the resident memory has peaked above what it was when this was made.
class Peak {
 public:
  Peak() {
    malloc_trim(0);
    std::ofstream("/proc/self/clear_refs") << "5";
    before_ = memory("VmRSS");
  }
  double bytes() const { return memory("VmHWM") - before_; }

 private:
  double before_;
};

void limit_address_space(double more) {
  const auto most = static_cast<rlim_t>(memory("VmSize") + more);
  const rlimit limit{most, most};
  setrlimit(RLIMIT_AS, &limit);
}

// The most by which the peak was ever above 1.15 times the data, as `count` series grow in step.
void growing(std::string_view title, std::size_t count, std::size_t rows) {
  const Store store;
  std::vector<Series<double>> all(count);
  for (std::size_t i = 0; i < count; ++i) all[i] = store.series<double>(i);
  const Peak peak;
  double excess = 0;
  for (std::size_t row = 1, look = 1; row <= rows; ++row) {
    for (const auto& series : all) series.append(1.0);
    if (row != look) continue;
    look += 1 + row / 200;
    excess = std::max(excess, peak.bytes() - 1.15 * static_cast<double>(8 * row * count));
  }
  fmt::print("| {} | peak {:.3f} × the data; at worst 1.15 × and {:.4g} KiB each |\n", title,
             peak.bytes() / static_cast<double>(8 * rows * count), excess / static_cast<double>(count) / 1024);
}

void scalars() {
  const Peak peak;
  const Store store = small_values(1000000);
  fmt::print("| a scalar node, among 1M | {:.0f} bytes |\n", peak.bytes() / 1e6);
}

void saving(std::string_view title, const Store& store) {
  fmt::print("| saving {} |", title);
  for (const bool compress : {false, true}) {
    const Peak peak;
    save(store, "saved.zip", {.compress = compress});
    fmt::print(" {}{:.0f} MiB{}", compress ? "" : "adds ", peak.bytes() / mebibyte,
               compress ? " compressed |\n" : ", or");
  }
}

Store large_values(std::size_t count, std::size_t rows) {
  Store store;
  const std::vector<double> numbers = normal_numbers(rows);
  for (std::size_t i = 0; i < count; ++i) store.set(i, numbers);
  return store;
}

// Mapped pages are the kernel's to drop, so the limit is on all else.
void summarising() {
  save(large_values(4, 64 << 20), "large.zip");
  const auto most = static_cast<rlim_t>(memory("VmData") + 64 * mebibyte);
  const rlimit limit{most, most};
  setrlimit(RLIMIT_DATA, &limit);
  const auto start = Clock::now();
  const Table summary = describe(table(load_pinned("large.zip")), default_reducers());
  fmt::print("| mean, sd and sem of a 2 GiB snapshot, with 64 MiB to allocate | {} rows each, in {:.1f} s |\n",
             summary.column<double>("count").front(), seconds_since(start));
}

// What this thread has spent so far, in seconds.
struct ThreadTimes {
  ThreadTimes() {
    std::ifstream("/proc/thread-self/schedstat").ignore(32, ' ') >> without_a_core;
    without_a_core /= 1e9;
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    sleeps = usage.ru_nvcsw;
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    running = static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  }

  // Of the time since `before`, how long other programs, or the host of a virtual machine, have had its core. Nothing
  // tells the host's share from a sleep, so that then counts as the thread's own.
  double taken_since(const ThreadTimes& before) const {
    if (sleeps != before.sleeps) return without_a_core - before.without_a_core;
    return std::chrono::duration<double>(now - before.now).count() - (running - before.running);
  }

  double without_a_core = 0;
  double running = 0;
  long sleeps = 0;
  Clock::time_point now = Clock::now();
};

template <class Append>
void pauses(std::string_view title, Append append) {
  constexpr double worth_a_look = 1e-4;
  double worst = 0, worst_own = 0;
  std::size_t over = 0;
  ThreadTimes before;
  auto last = Clock::now();
  for (std::size_t row = 0; row < 128 << 20; ++row) {
    append(static_cast<double>(row));
    const auto now = Clock::now();
    const double pause = std::chrono::duration<double>(now - std::exchange(last, now)).count();
    if (pause < worth_a_look) continue;
    const ThreadTimes after;
    const double own = pause - after.taken_since(std::exchange(before, after));
    worst = std::max(worst, pause);
    worst_own = std::max(worst_own, own);
    over += own > 1e-3 ? 1 : 0;
    last = Clock::now();
  }
  fmt::print(
      "| worst pause in 128M appends, {} | {:.2f} ms; {} over 1 ms. With the time that others had its core, {:.2f} ms "
      "|\n",
      title, 1000 * worst_own, over, 1000 * worst);
}

void saved_pauses(std::string_view title, const AutosaveOptions& options) {
  const Store store;
  const Autosave autosave(store, "run.zip", options);
  pauses(title, [series = store.series<double>("x")](double x) { series.append(x); });
}

}  // namespace

void report_memory() {
  const std::vector<std::function<void()>> measures = {
      [] { growing("one series growing to 1 GiB", 1, 128 << 20); },
      [] {
        limit_address_space(1200 * mebibyte);
        growing("the same under a `ulimit -v` of 1.17 GiB", 1, 128 << 20);
      },
      [] { growing("16 series growing to 64 MiB", 16, 8 << 20); },
      [] { growing("100,000 series growing to 2,500 rows", 100000, 2500); },
      scalars,
      [] { saving("4 GiB in 8 values", large_values(8, 64 << 20)); },
      [] { saving("100,000 scalars", small_values(100000)); },
      summarising,
      [] { pauses("by handle", [series = Store().series<double>("x")](double x) { series.append(x); }); },
      [] { saved_pauses("with `Autosave`", {}); },
      [] { saved_pauses("with `Autosave`, as rows leave its 2 GiB of memory", {.memory = std::uint64_t{2} << 30}); },
      [] { pauses("`push_back`", [numbers = std::vector<double>()](double x) mutable { numbers.push_back(x); }); },
  };
  fmt::print("\n| what | measured |\n| --- | --- |\n");
  for (const auto& measure : measures) {
    if (!isolated(measure)) throw std::runtime_error("a measure failed");
  }
}

}  // namespace bench
