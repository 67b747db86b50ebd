// A program for tests to watch, steer and kill.
//
//   test_simulation sample FILE      saves the sample store
//   test_simulation gapped FILE      journals a table with many missing rows, and ends as if killed
//   test_simulation replay FILE OUT  logs the trials of an emer table through `Log`, and saves
//   test_simulation log FILE STEPS   resumes FILE and logs up to STEPS, printing each step that it has flushed
//   test_simulation save FILE        saves ever longer series over FILE
//   test_simulation mount FOLDER [OPTION...]   obeys a command a line, answering each with a line
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <iostream>
#include <sstream>
#include <thread>

#include "datafs/io/autosave.hpp"
#include "tests/support/gapped.hpp"
#include "tests/support/sample.hpp"
#if WITH_MOUNT
#include "datafs/mount.hpp"
#endif

using namespace datafs;

namespace {

void replay(const std::string& file, const std::string& out) {
  const Store input = load(file);
  const Store store;
  const Log log(store, {"Run", "Epoch", "Trial"});
  const auto run = input.read<std::int64_t>("Run");
  const auto epoch = input.read<std::int64_t>("Epoch");
  for (std::size_t row = 0; row < run.size(); ++row) {
    for (const char* name : {"Err", "AvgSSE", "CosDiff"}) log.stat<double>(name) = input.read<double>(name)[row];
    log.end("Trial");
    if (row + 1 == run.size() || run[row + 1] != run[row]) {
      log.end("Run");
    } else if (epoch[row + 1] != epoch[row]) {
      log.end("Epoch");
    }
  }
  save(store, out);
}

void read_in_child(const Dir& store) {
  const pid_t child = fork();
  if (child == 0) _exit(store.exists("last") ? 0 : 1);
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) throw std::runtime_error("a child failed");
}

void log_steps(const std::string& file, std::int64_t steps) {
  const Store store;
  Autosave autosave(store, file,
                    {.if_exists = IfExists::resume, .interval = std::chrono::milliseconds(2), .fold_above = 1});
  const Log log(store.dir("log"), {"epoch", "trial"});
  auto step = log.stat<std::int64_t>("step");
  auto half = log.stat<double>("half");
  auto name = log.stat<std::string>("name");
  auto gapped = log.stat<int>("gapped");
  if (!store.exists("state")) store.set("state", {0.0, 0.0});
  std::cout << "ready" << std::endl;
  for (std::int64_t i = log.counter("epoch") * 10 + log.counter("trial"); i < steps; ++i) {
    if (log.counter("trial") == 10) log.end("epoch");
    step = i;
    half = static_cast<double>(i) / 2;
    if (i % 3 == 0) name = std::to_string(i);
    if (i % 2 == 0) gapped = 1;
    {
      const auto state = store.edit<double>("state");
      state[0] = static_cast<double>(i);
      log.end("trial");
      if (i % 5 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(3));  // longer than a flush waits
      state[1] = state[0];
    }
    store.set("last", i);
    if (i % 11 == 0) read_in_child(store);
    if (i % 7 != 0) continue;
    autosave.flush();
    std::cout << i << std::endl;
  }
  autosave.close();
}

[[noreturn]] void keep_saving(const std::string& file) {
  const Store store;
  for (std::int64_t i = 0;; ++i) {
    store.append_row({{"a", i}, {"b", i}});
    save(store, file, {.compress = i % 2 == 1});
    std::cout << (i == 0 ? "ready\n" : "") << i << std::endl;
  }
}

#if WITH_MOUNT
// Row i of `t` is always `i`, `2 * i` and "row i", so a reader can tell a torn file by itself.
void add_row(const Dir& table, std::int64_t i) {
  table.append_row({{"a", i}, {"b", 2.0 * static_cast<double>(i)}, {"s", "row " + std::to_string(i)}});
}

class Simulation {
 public:
  Simulation(const std::string& folder, const std::vector<std::string>& options) {
    const auto has = [&](const char* option) { return std::ranges::count(options, option) != 0; };
    if (has("sample")) fill_sample(store_);
    mount_.emplace(
        store_, folder,
        MountOptions{.writable = has("writable"), .list_forms = has("list_forms"), .xattrs = !has("no_xattrs")});
  }
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation() { stop(); }

  std::string obey(const std::string& line) {
    std::string verb;
    std::string path;
    std::string other;
    std::istringstream(line) >> verb >> path >> other;
    if (verb == "get") return fmt::format("{} {}", to_string(store_.status(path).dtype), store_.get<double>(path));
    if (verb == "steps") return std::to_string(steps_);
    if (verb == "system") return std::to_string(std::system(line.substr(verb.size()).c_str()));
    if (verb == "set") store_.set(path, std::stod(other));
    if (verb == "append") store_.append(path, std::stod(other));
    if (verb == "handle") handle_ = store_.series<double>(path);
    if (verb == "push") handle_.append(std::stod(path));
    if (verb == "truncate") store_.truncate(path, std::stoul(other));
    if (verb == "remove") store_.remove_all(path);
    if (verb == "rename") store_.rename(path, other);
    if (verb == "big") store_.set(path, std::vector<double>(std::stoul(other), 1));
    if (verb == "save") save(store_, path);
    if (verb == "autosave") autosave_.emplace(store_, path, AutosaveOptions{.interval = std::chrono::hours(1)});
    if (verb == "backup") std::filesystem::copy(path, other);
    if (verb == "flush") autosave_->flush();
    if (verb == "fold") autosave_->fold();
    if (verb == "close") autosave_->close();
    if (verb == "daemon" && fork() == 0) {
      sleep(3);
      _exit(0);
    }
    if (verb == "edit") guard_.emplace(store_.edit<double>(path)).data()[0] = std::stod(other);
    if (verb == "unedit") guard_.reset();
    if (verb == "grow" || verb == "churn") start(verb == "churn");
    if (verb == "poll") poll(path);
    if (verb == "stop") stop();
    if (verb == "fork") fork_and_exit();
    if (verb == "unmount") mount_.reset();
    return "ok";
  }

 private:
  void start(bool churn) {
    add_row(store_.dir("t"), 0);
    running_ = true;
    writer_ = std::thread([this, churn] {
      int round = 0;
      for (std::int64_t row = 1; running_; ++steps_) {
        add_row(store_.dir("t"), row++);
        if (row % 8 == 0) std::this_thread::sleep_for(std::chrono::microseconds(200));
        // Or a slow build's readers would fall ever further behind.
        if (row > 3000) std::this_thread::sleep_for(std::chrono::milliseconds(5));
        if (!churn || row < 500) continue;
        ++round;
        if (round % 3 == 0)
          store_.put("t", table(store_.dir("t")).slice(0, 1).to_directory(), CopyOptions::overwrite_existing);
        if (round % 3 == 1) store_.rename("t", "old");
        if (round % 3 == 2) {
          store_.remove_all("t");
          store_.remove_all("old");
        }
        row = round % 3 == 0 ? 1 : 0;
        store_.set("ballast", std::vector<double>(1 << 17, 1));
      }
    });
  }

  void poll(const std::string& file) {
    running_ = true;
    writer_ = std::thread([this, file] {
      for (; running_; ++steps_) std::ifstream(file).get();
    });
  }

  void stop() {
    if (running_.exchange(false)) writer_.join();
  }

  void fork_and_exit() {
    const pid_t child = fork();
    if (child != 0) {
      waitpid(child, nullptr, 0);
      return;
    }
    mount_.reset();
    _exit(0);
  }

  Store store_;
  std::optional<Autosave> autosave_;
  std::optional<Mount> mount_;
  std::optional<Edit<double>> guard_;
  Series<double> handle_;
  std::atomic<bool> running_ = false;
  std::atomic<std::uint64_t> steps_ = 0;
  std::thread writer_;
};

void serve(const std::vector<std::string>& words) {
  Simulation simulation(words.at(1), words);
  std::cout << "ready" << std::endl;
  for (std::string line; std::getline(std::cin, line);) {
    try {
      std::cout << simulation.obey(line) << std::endl;
    } catch (const Error& error) {
      std::cout << error.what() << std::endl;
    }
  }
}
#endif

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.at(0) == "sample") {
    const Store store;
    fill_sample(store);
    save(store, words.at(1));
  }
  if (words[0] == "gapped") {
    const Store store;
    Autosave autosave(store, words.at(1), {.interval = std::chrono::hours(1)});
    fill_gapped(store);
    autosave.flush();
    _exit(0);
  }
  if (words[0] == "replay") replay(words.at(1), words.at(2));
  if (words[0] == "log") log_steps(words.at(1), std::stol(words.at(2)));
  if (words[0] == "save") keep_saving(words.at(1));
#if WITH_MOUNT
  if (words[0] == "mount") serve(words);
#endif
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
