// Programs that end, fork and hold guards at awkward moments: test_endings SCENE [WORD]. Each saves to run.zip.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <future>
#include <iostream>
#include <latch>
#include <map>
#include <thread>

#include "datafs/io/archive.hpp"
#include "datafs/io/autosave.hpp"
#include "datafs/log/log.hpp"
#include "datafs/log/profile.hpp"
#if WITH_MOUNT
#include "datafs/mount.hpp"
#endif

using namespace datafs;
using namespace std::chrono_literals;

namespace {

const AutosaveOptions by_hand = {.interval = 1h};

void say_ready() { std::cout << "ready" << std::endl; }

[[noreturn]] void wait_for_ever() {
  for (;;) pause();
}

void fill(const Dir& store) {
  for (int i = 0; i < 100; ++i) store.append("x", i);
}

[[noreturn]] void end_by(const std::string& way) {
  if (way == "exit") std::exit(0);
  if (way == "exit_3") std::exit(3);
  if (way == "unwind") throw std::runtime_error("main catches this");
  if (way == "terminate") std::terminate();
  if (way == "thread") std::thread([] { std::exit(0); }).join();
  if (way == "throw") std::thread([] { throw std::runtime_error("nobody catches this"); }).join();
  if (way == "handler") {
    std::signal(SIGTERM, [](int) { std::exit(0); });  // NOLINT(bugprone-signal-handler): as simulations do
    std::raise(SIGTERM);
  }
  if (way.starts_with("all_")) {
    std::latch together(8);
    for (int i = 0; i < 8; ++i) {
      std::thread([&together, way] {
        together.arrive_and_wait();
        if (way == "all_exit") std::exit(0);
        throw std::runtime_error("nobody catches this");
      }).detach();
    }
    wait_for_ever();
  }
  if (way == "kill") std::raise(SIGKILL);
  std::abort();
}

void ends(const std::string& way) {
  const Store store;
  const Autosave autosave(store, "run.zip", by_hand);
  fill(store);
  end_by(way);
}

// Its destructor runs before the handlers that its constructor has given to `exit`.
void ends_with_static(const std::string& way) {
  const Store store;
  static const Autosave autosave(store, "run.zip", by_hand);
  fill(store);
  end_by(way);
}

void fails(const std::string& message) {
  const Store store;
  Autosave autosave(store, "run.zip", by_hand);
  fill(store);
  autosave.fail(message);
}

void saves_while_unwinding(const std::string& /*unused*/) {
  struct SavesAtEnd {
    ~SavesAtEnd() {
      const Store store;
      const Autosave autosave(store, "run.zip", by_hand);
      fill(store);
    }
  } const saver;
  end_by("unwind");
}

// Says that it is ready, and returns once a handler has run.
void wait_for_handler() {
  sigset_t endings;
  sigset_t before;
  sigemptyset(&endings);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU}) sigaddset(&endings, signal);
  pthread_sigmask(SIG_BLOCK, &endings, &before);
  say_ready();
  sigsuspend(&before);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

// As a program does whose `sleep` or `poll` a signal cuts short.
void is_woken_by_signal(const std::string& then) {
  const Store store;
  AutosaveOptions options = by_hand;
  if (then == "off") options.flush_on_signal = false;
  Autosave autosave(store, "run.zip", options);
#if WITH_MOUNT
  std::optional<Mount> mount;
  if (then == "mounted") mount.emplace(store, "live");
#endif
  fill(store);
  if (then == "large") store.set("large", std::vector<double>(40 << 20));
  wait_for_handler();
  if (then == "waits" || then == "large") wait_for_ever();
  while (then == "flushes") autosave.flush();
  if (then != "return" && then != "mounted") end_by(then);
}

[[noreturn]] void is_stuck_saving(const std::string& /*unused*/) {
  const Store store;
  std::atomic<bool> is_stuck = false;
  const Autosave autosave(store, "run.zip", {.interval = 1h, .keep = [&](const Path&, const Pinned&) {
                                               if (is_stuck) wait_for_ever();
                                               return true;
                                             }});
  fill(store);
  is_stuck = true;
  say_ready();
  wait_for_ever();
}

void (*replaced_handler)(int) = SIG_DFL;

void handles_signal(const std::string& when) {
  const auto handler = [](int signal) {
    if (replaced_handler != SIG_DFL) replaced_handler(signal);
  };
  const Store store;
  if (when == "before") std::signal(SIGTERM, handler);
  Autosave autosave(store, "run.zip", by_hand);
  if (when == "after") std::signal(SIGTERM, handler);
  if (when == "chained") replaced_handler = std::signal(SIGTERM, handler);
  wait_for_handler();
  autosave.interrupt("by its own handler");
}

// Prints whether each handler is still the program's own.
void keeps_handlers(const std::string& /*unused*/) {
  void (*const handler)(int) = [](int) {};
  const auto signals = {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU};
  for (const int signal : signals) std::signal(signal, handler);
  const Autosave autosave(Store(), "run.zip", {.flush_on_signal = true});
  for (const int signal : signals) std::cout << (std::signal(signal, handler) == handler);
}

// `disk` has 1 MiB. With "rewrite", the rows fit once but not twice.
void fills_disk(const std::string& way) {
  const Store store;
  AutosaveOptions options = by_hand;
  if (way == "on_error") options.on_error = [](const std::exception&) {};
  static const Autosave other(Store(), "run.zip", by_hand);
  Autosave autosave(store, "disk/run.zip", options);
  store.set("x", std::vector<std::uint8_t>(way == "rewrite" ? 600'000 : 2'000'000, 1));
  if (way == "rewrite") autosave.flush();
  std::cout << "buffered";
  if (way.starts_with("exit")) end_by(way);
}

void ends_children(const std::string& /*unused*/) {
  const Autosave autosave(Store(), "run.zip", by_hand);
  int signalled = 0;
  int exited = 0;
  if (fork() == 0) _exit(std::raise(SIGTERM));
  wait(&signalled);
  if (fork() == 0) std::exit(3);
  wait(&exited);
  std::cout << WTERMSIG(signalled) << ' ' << WEXITSTATUS(exited) << '\n';
}

void resumes(const std::string& /*unused*/) {
  const Store store;
  Autosave autosave(store, "run.zip", {.if_exists = IfExists::resume, .interval = 1h});
  store.append("x", 1);
  autosave.flush();
  say_ready();
  std::cin.get();
}

void changes(const std::string& /*unused*/) {
  change_archive("run.zip", {}, [](const Dir&) {
    say_ready();
    std::cin.get();
  });
}

void exits_on_error(const std::string& /*unused*/) {
  const Store store;
  std::filesystem::create_directory("out");
  const Autosave autosave(store, "out/run.zip", {.interval = 1ms, .on_error = [](const std::exception& error) {
                                                   std::cout << error.what() << std::endl;
                                                   std::exit(3);
                                                 }});
  for (std::error_code ignored;; std::this_thread::sleep_for(5ms)) {
    std::filesystem::rename("out", "gone", ignored);
    std::filesystem::remove_all("gone", ignored);
    std::ofstream("out") << "a file in the folder's place";
  }
}

void flushes_in_child(const std::string& /*unused*/) {
  const Store store;
  Autosave autosave(store, "run.zip", by_hand);
  if (fork() == 0) {
    autosave.flush();
    autosave.close();
    _exit(0);
  }
  wait(nullptr);
}

// `w` is 1 before the guard and 2 under it.
void ends_under_own_guard(const std::string& way) {
  const Store store;
  store.set("w", {1.0});
  std::optional<Autosave> autosave(std::in_place, store, "run.zip", AutosaveOptions{.interval = 1ms});
  const auto guard = store.edit<double>("w");
  guard[0] = 2;
  fill(store);
  std::this_thread::sleep_for(20ms);
  if (way != "destructor") end_by(way);
  autosave.reset();
}

void ends_under_other_guard(const std::string& way) {
  const Store store;
  store.set("w", {1.0});
  Autosave autosave(store, "run.zip", by_hand);
  std::promise<void> guarded;
  std::thread([&] {
    const auto guard = store.edit<double>("w");
    guard[0] = 2;
    guarded.set_value();
    wait_for_ever();
  }).detach();
  guarded.get_future().wait();
  fill(store);
  end_by(way);
}

// `w` is set after the last flush, so only the guard's beginning can save it.
[[noreturn]] void holds_guard(const std::string& /*unused*/) {
  const Store store;
  const Autosave autosave(store, "run.zip", {.interval = 20ms, .fold_above = 1});
  store.set("w", {1.0});
  const auto guard = store.edit<double>("w");
  guard[0] = 2;
  say_ready();
  for (int i = 0;; ++i) {
    store.append("x", i);
    store.set("overwritten", std::vector(100, i));  // so that there is something for folds to drop
    std::this_thread::sleep_for(1ms);
  }
}

// At no instant are both values free.
[[noreturn]] void overlaps_guards(const std::string& /*unused*/) {
  const Store store;
  store.set("a", {0.0});
  store.set("b", {0.0});
  const Autosave autosave(store, "run.zip", {.interval = 20ms});
  std::array guards = {std::optional(store.edit<double>("a")), std::optional(store.edit<double>("b"))};
  say_ready();
  for (int turn = 0;; turn = 1 - turn) {
    guards[turn].reset();
    ++guards[turn].emplace(store.edit<double>(turn == 0 ? "a" : "b"))[0];
    std::this_thread::sleep_for(5ms);
  }
}

// Made before the `Autosave`, so destroyed after `exit` has folded it.
struct LateLogger {
  ~LateLogger() {
    if (store) store->append("x", 100);
  }
  std::optional<Autosave> autosave;
  std::optional<Store> store;
} late;

void logs_after_exit(const std::string& /*unused*/) {
  late.autosave.emplace(late.store.emplace(), "run.zip", by_hand);
  fill(*late.store);
}

void forks(const std::string& count) {
  const Store store;
  for (int i = 0; i < 2000; ++i) store.set({"values", i}, i);
  const Autosave autosave(store, "run.zip", {.interval = 1ms});
  const Profile profile(store.dir("profile"), {.interval = 1ms});
  int failures = 0;
  for (int i = 0; i < std::stoi(count) && failures == 0; ++i) {
    store.append("x", i);
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      store.append("x", -1);
      profile.flush();
      _exit(store.get<int>("values/7") == 7 ? 0 : 1);
    }
    int status = 0;
    waitpid(child, &status, 0);
    failures += status != 0 ? 1 : 0;
  }
  std::cout << failures << '\n';
}

void forks_under_other_guard(const std::string& /*unused*/) {
  const Store store;
  store.set("w", {1.0});
  std::optional<Edit<double>> guard;
  std::promise<void> guarded;
  std::promise<void> forked;
  std::thread editor([&] {
    guard.emplace(store.edit<double>("w"));
    guarded.set_value();
    forked.get_future().wait();
  });
  guarded.get_future().wait();
  if (fork() == 0) {
    alarm(5);
    try {
      store.read("w");
    } catch (const Error& error) {
      std::cout << error.what() << std::endl;
    }
    _exit(0);
  }
  wait(nullptr);
  forked.set_value();
  editor.join();
}

void shares_a_row(const std::string& how) {
  const Log log(Store(), {"trial"});
  auto x = log.stat<double>("x");
  for (int row = 0; row < 3; ++row) {
    x = 1;
    if (how == "in_turn") log.end("trial");
    std::thread([&] { x = 2; }).join();
    log.end("trial");
  }
}

void removes(const std::string& path) { std::filesystem::remove_all(path); }

#if WITH_MOUNT
void ends_mounted(const std::string& way) {
  const Store store;
  const Mount mount(store, "live");
  end_by(way);
}

void ends_reading_own_mount(const std::string& way) {
  const Store store;
  store.set("lrate", 0.5);
  store.set("big", std::vector<double>(1 << 20, 1));
  const Mount mount(store, "live", {.writable = true});
  std::ofstream("live/lrate.txt") << "0.25\n";
  std::filesystem::copy("live/big.npy", "live/copy.npy");
  std::ifstream file("live/lrate.txt");
  double rate = 0;
  file >> rate;
  std::cout << rate << ' ' << (store.read("copy") == store.read("big")) << std::endl;
  if (way != "return") end_by(way);
}
#endif

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, void (*)(const std::string&)> scenes = {
      {"ends", ends},
      {"ends_with_static", ends_with_static},
      {"fails", fails},
      {"saves_while_unwinding", saves_while_unwinding},
      {"is_woken_by_signal", is_woken_by_signal},
      {"is_stuck_saving", is_stuck_saving},
      {"handles_signal", handles_signal},
      {"keeps_handlers", keeps_handlers},
      {"fills_disk", fills_disk},
      {"ends_children", ends_children},
      {"resumes", resumes},
      {"changes", changes},
      {"exits_on_error", exits_on_error},
      {"flushes_in_child", flushes_in_child},
      {"ends_under_own_guard", ends_under_own_guard},
      {"ends_under_other_guard", ends_under_other_guard},
      {"holds_guard", holds_guard},
      {"overlaps_guards", overlaps_guards},
      {"logs_after_exit", logs_after_exit},
      {"forks", forks},
      {"removes", removes},
      {"shares_a_row", shares_a_row},
      {"forks_under_other_guard", forks_under_other_guard},
#if WITH_MOUNT
      {"ends_mounted", ends_mounted},
      {"ends_reading_own_mount", ends_reading_own_mount},
#endif
  };
  scenes.at(argc > 1 ? argv[1] : "")(argc > 2 ? argv[2] : "");
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
