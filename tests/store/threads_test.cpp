#include <future>
#include <thread>

#include "datafs/io/autosave.hpp"
#include "datafs/log/log.hpp"
#include "tests/support/support.hpp"

namespace {

// Repeats `step` on a thread of its own for as long as it lives.
class Background {
 public:
  explicit Background(std::function<void()> step)
      : thread_([this, step = std::move(step)] {
          for (; running_; ++steps) step();
        }) {
    while (steps == 0) std::this_thread::yield();
  }
  ~Background() {
    running_ = false;
    thread_.join();
  }
  std::atomic<std::size_t> steps = 0;

 private:
  std::atomic<bool> running_ = true;
  std::thread thread_;
};

}  // namespace

TEST_CASE("appends from many threads to one value all arrive, each thread's in order") {
  const Store store;
  constexpr int each = 100000;
  {
    const Background reader([&] { store.pin(); });
    std::vector<std::jthread> writers;
    writers.reserve(4);
    for (int id = 0; id < 4; ++id) {
      writers.emplace_back([&, id] {
        const auto series = store.series<int>("x");
        for (int i = id * each; i < (id + 1) * each; ++i) {
          if (id % 2 == 0) {
            series.append(i);
          } else {
            store.append("x", i);
          }
        }
      });
    }
  }
  std::array<int, 4> next{};
  int out_of_order = 0;
  for (const int x : store.read<int>("x")) out_of_order += x % each != next.at(x / each)++;
  CHECK(out_of_order == 0);
  CHECK(next == std::array{each, each, each, each});
}

TEST_CASE("a pin is one instant, and sees all of a commit or none") {
  const Store store;
  const auto first = store.series<int>("order/first");
  const auto second = store.series<int>("order/second");
  const Log log(store.dir("log"), {"epoch", "trial"}, {.keep_open_only = {"trial"}});
  auto sse = log.stat<double>("sse");
  const Background writer([&] {
    first.append(1);
    second.append(1);
    store.dir("rows").append_row({{"a", 1}, {"b", "text"}});
    sse = 1;
    log.end("trial");
    if (log.counter("trial") == 7) log.end("epoch");
  });
  int torn = 0;
  for (int round = 0; round < 2000 || writer.steps < 2000; ++round) {
    const Pinned now = store.pin();
    const auto rows = [&](const Path& path) {
      const Pinned* node = &now;
      for (const std::string& name : path.names()) node = node->find(name);
      return node->array.rows();
    };
    torn += rows("order/first") - rows("order/second") > 1;
    torn += rows("rows/a") != rows("rows/b");
    torn += rows("log/trial/sse") != rows("log/trial/trial") || rows("log/epoch/epoch") != rows("log/epoch/sse/count");
    torn += rows("rows/a") - (7 * rows("log/epoch/epoch") + rows("log/trial/sse")) > 1;
  }
  CHECK(torn == 0);
}

TEST_CASE("a reader waits for an edit guard, and holds up nobody else") {
  const Store store;
  store.set("w", {0, 0});
  const auto other = store.series<int>("other");
  std::optional guard(store.edit<int>("w"));
  (*guard)[0] = 1;
  auto reader = std::async(std::launch::async, [&] { return store.pin(); });
  CHECK(reader.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout);
  other.append(1);
  store.set("new", 1);
  (*guard)[1] = 1;
  guard.reset();
  CHECK(reader.get().find("w")->array.as<Integers>() == Integers{1, 1});
}

TEST_CASE("a loop of edits does not starve readers, who never see half of one") {
  const Store store;
  store.set("w", std::vector<int>(1000));
  const Background editor([&] {
    for (int& x : store.edit<int>("w")) ++x;
  });
  int torn = 0;
  for (int round = 0; round < 200; ++round) {
    const auto view = store.read<int>("w");
    torn += view.front() != view.back();
  }
  CHECK(torn == 0);
}

TEST_CASE("threads whose guards overlap do not starve a pin or a flush, and each thread's edits are seen whole") {
  const Store store;
  const Scratch scratch;
  for (const char* path : {"0/a", "0/b", "1/a", "1/b"}) store.set(path, {0});
  Autosave autosave(store, scratch / "run.zip", {.interval = std::chrono::hours(1)});
  std::atomic<int> begun = 0;
  std::atomic<bool> stopping = false;
  // Each lets go only once the other has its guards again.
  const auto take_turns = [&](int thread) {
    for (int turn = thread; !stopping; turn += 2) {
      while (begun < turn && !stopping) std::this_thread::yield();
      const auto a = store.edit<int>({thread, "a"});
      const auto b = store.edit<int>({thread, "b"});
      ++a[0];
      ++begun;
      while (begun < turn + 2 && !stopping) std::this_thread::sleep_for(std::chrono::milliseconds(1));
      ++b[0];
    }
  };
  std::array editors = {std::async(std::launch::async, take_turns, 0), std::async(std::launch::async, take_turns, 1)};
  while (begun < 2) std::this_thread::yield();
  auto pinning = std::async(std::launch::async, [&] {
    autosave.flush();
    return store.pin();
  });
  const bool in_time = pinning.wait_for(std::chrono::seconds(30)) == std::future_status::ready;
  stopping = true;
  CHECK(in_time);
  for (Pinned seen : {pinning.get(), load_pinned(scratch / "run.zip")}) {
    seen.expand();
    for (const Pinned& own : seen.children) CHECK(own.children[0].elements() == own.children[1].elements());
  }
}

TEST_CASE("renaming, removing, copying and saving are safe beside each other") {
  const Scratch scratch;
  const Store store;
  std::atomic<int> unexpected = 0;
  const auto tolerant = [&](const std::function<void()>& step) {
    return [&, step] {
      try {
        step();
      } catch (const Error& error) {
        unexpected += error.code() != Errc::removed && error.code() != std::errc::no_such_file_or_directory &&
                      error.code() != std::errc::directory_not_empty;
      }
    };
  };
  const Background writer(tolerant([&] {
    store.series<int>("a/b/x").append(1);
    store.set_meta("a/b", "k", 1);
  }));
  const Background mover(tolerant([&] {
    store.rename("a", "c");
    store.remove_all("c");
  }));
  const Background copier(tolerant([&] {
    store.copy("a", "d", CopyOptions::overwrite_existing);
    store.glob("**");
  }));
  for (int round = 0; round < 20; ++round) {
    const Pinned now = store.pin();
    save(now, scratch / "s.zip");
    CHECK(differences(now, load_pinned(scratch / "s.zip")).empty());
  }
  CHECK(unexpected == 0);
}
