// Long runs for tests to measure and kill.
//
//   test_long_run rows FILE MIB MEMORY_MIB close|die   resumes FILE, logs up to that size, and prints what that took
//   test_long_run mixed FILE ROWS resume|checkpoint    logs large values of every kind, printing the rows that are safe
//   test_long_run mixed FILE ROWS paced                the same, a few thousand rows a second
//   test_long_run signals FILE default|handler|none    logs one row, and waits for a signal
//   test_long_run idle FILE NODES SECONDS              logs slowly beside idle nodes, and prints what that took
//   test_long_run field FILE MIB SECONDS               edits all of a field at every step, and prints what that took
//   test_long_run wide FILE STATS close|die            logs 40 rows of so many stats, and prints the memory that took
//   test_long_run override FILE                        sets T, and resumes
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <iostream>
#include <thread>

#include "datafs/io/autosave.hpp"
#include "datafs/log/log.hpp"
#if WITH_MOUNT
#include "datafs/mount.hpp"
#endif

using namespace datafs;
using namespace std::chrono_literals;

namespace {

using Clock = std::chrono::steady_clock;

double figure(const char* file, std::string_view field) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(field)) return std::stod(line.substr(field.size()));
  }
  return 0;
}

double bytes_written() { return figure("/proc/self/io", "wchar:"); }

double cpu_seconds(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

// The longest time between two calls.
struct Pauses {
  void note() {
    const Clock::time_point now = Clock::now();
    worst = std::max(worst, std::chrono::duration<double>(now - std::exchange(last, now)).count());
  }
  Clock::time_point last = Clock::now();
  double worst = 0;
};

// Six stats and two counters make 64 bytes a row.
void rows(const std::string& file, std::int64_t mib, std::uint64_t memory, bool closes) {
  std::atomic<double> most_anonymous = 0;
  const std::jthread watcher([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(2ms))
      most_anonymous = std::max(most_anonymous.load(), 1024 * figure("/proc/self/status", "RssAnon:"));
  });
  const Store store;
  Autosave autosave(store, file, {.if_exists = IfExists::resume, .memory = memory << 20});
  const Log log(store.dir("log"), {"block", "step"});
  std::vector<Stat<double>> stats;
  for (const char* name : {"a", "b", "c", "d", "e", "f"}) stats.push_back(log.stat<double>(name));
  constexpr std::int64_t block = 100000;
  for (std::int64_t i = log.counter("block") * block + log.counter("step"); i < mib << 14; ++i) {
    if (log.counter("step") == block) log.end("block");
    for (Stat<double>& stat : stats) stat = static_cast<double>(i + (&stat - stats.data()));
    log.end("step");
  }
  autosave.flush();
  const double before_closing = bytes_written();
  if (closes) autosave.close();
  std::cout << most_anonymous << ' ' << before_closing << ' ' << bytes_written() << std::endl;
  if (!closes) _exit(0);
}

// Row i depends on i alone, so a test can tell a wrong one.
void mixed(const std::string& file, std::int64_t total, std::string_view mode) {
  const bool checkpoints = mode == "checkpoint";
  const Store store;
  Autosave autosave(store, file,
                    {.if_exists = checkpoints ? IfExists::from_checkpoint : IfExists::resume,
                     .interval = 3ms,
                     .fold_above = 1,
                     .memory = 4 << 20});
  const Log log(store.dir("log"), {"step"});
  auto square = log.stat<std::int64_t>("square");
  auto name = log.stat<std::string>("name");
  auto position = log.stat<double>("position", {.cell = {64}});
  if (!store.exists("field")) store.set("field", std::vector<double>(300000));
  std::cout << "ready" << std::endl;
  for (std::int64_t i = log.counter("step"); i < total; ++i) {
    if (i % 3 != 0) square = i * i;
    name = std::string(200, static_cast<char>('a' + i % 26));
    position = std::vector(64, static_cast<double>(i));
    if (checkpoints && i % 100 == 0) store.edit<double>("field")[static_cast<std::size_t>(i * 101 % 300000)] += 1;
    log.end("step");
    if (mode == "paced" && i % 5 == 0) std::this_thread::sleep_for(1ms);
    if (i % 500 != 499) continue;
    if (checkpoints) {
      autosave.checkpoint();
    } else {
      autosave.flush();
    }
    std::cout << i + 1 << std::endl;
    if (i % 7000 == 4999) autosave.fold();
  }
  autosave.close();
}

volatile std::sig_atomic_t was_signalled = 0;

void signals(const std::string& file, std::string_view mode) {
  if (mode == "handler") std::signal(SIGTERM, [](int) { was_signalled = 1; });
  const Store store;
  const Autosave autosave(store, file, {.interval = 1h, .flush_on_signal = mode != "none"});
#if WITH_MOUNT
  std::optional<Mount> mount;
  if (std::filesystem::exists("live")) mount.emplace(store, "live");
#endif
  store.append("x", 1);
  std::cout << "ready" << std::endl;
  while (was_signalled == 0) std::this_thread::sleep_for(1ms);
  _exit(load(file).exists("x") ? 7 : 8);
}

void idle(const std::string& file, std::int64_t nodes, std::int64_t seconds) {
  const Store store;
  for (std::int64_t i = 0; i < nodes; ++i) store.set({"idle", i}, i);
  const auto x = store.series<double>("x");
  Autosave autosave(store, file);
  const auto of_others = [] { return cpu_seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_seconds(CLOCK_THREAD_CPUTIME_ID); };
  const double before = of_others();
  double worst = 0;
  for (std::int64_t step = 0; step < seconds * 1000; ++step) {
    Pauses pauses;
    x.append(1);
    if (step % 500 == 0) store.set({"idle", nodes + step}, step);
    pauses.note();
    worst = std::max(worst, pauses.worst);
    std::this_thread::sleep_for(1ms);
  }
  std::cout << (of_others() - before) / static_cast<double>(seconds) << ' ' << worst << std::endl;
}

void field(const std::string& file, std::size_t mib, std::int64_t seconds) {
  const Store store;
  store.set("field", std::vector<double>(mib << 17));
  const auto steps = store.series<double>("step");
  Autosave autosave(store, file);
  const double before = bytes_written();
  Pauses pauses;
  for (const auto end = Clock::now() + std::chrono::seconds(seconds); Clock::now() < end; pauses.note()) {
    for (double& x : store.edit<double>("field")) x += 1;
    steps.append(1);
  }
  std::cout << (bytes_written() - before) / static_cast<double>(seconds) << ' ' << pauses.worst << ' '
            << static_cast<double>(seconds) / static_cast<double>(steps.rows()) << std::endl;
}

void wide(const std::string& file, std::int64_t count, bool closes) {
  const double before = figure("/proc/self/status", "VmHWM:");
  const Store store;
  Autosave autosave(store, file, {.interval = 1h});
  Log log(store.dir("log"), {"step"});
  std::vector<Stat<double>> stats;
  for (std::int64_t i = 0; i < count; ++i) stats.push_back(log.stat<double>(fmt::format("s{}", i)));
  for (int row = 0; row < 40; ++row) {
    for (Stat<double>& stat : stats) stat = row;
    log.end("step");
    if (row % 4 == 3) autosave.flush();
  }
  if (closes) autosave.close();
  std::cout << 1024 * (figure("/proc/self/status", "VmHWM:") - before) << std::endl;
  if (!closes) _exit(0);
}

void resume_with_temperature(const std::string& file) {
  const Store store;
  store.set("T", 3.5);
  const Autosave autosave(store, file, {.if_exists = IfExists::resume});
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const std::string& file = words.at(1);
  if (words[0] == "rows") rows(file, std::stoll(words.at(2)), std::stoull(words.at(3)), words.at(4) == "close");
  if (words[0] == "mixed") mixed(file, std::stoll(words.at(2)), words.at(3));
  if (words[0] == "signals") signals(file, words.at(2));
  if (words[0] == "wide") wide(file, std::stoll(words.at(2)), words.at(3) == "close");
  if (words[0] == "override") resume_with_temperature(file);
  if (words[0] == "idle") idle(file, std::stoll(words.at(2)), std::stoll(words.at(3)));
  if (words[0] == "field") field(file, std::stoull(words.at(2)), std::stoll(words.at(3)));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
