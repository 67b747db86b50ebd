#include <atomic>
#include <thread>

#include "datafs/io/autosave.hpp"
#include "datafs/log/log.hpp"
#include "tests/support/support.hpp"

namespace {

AutosaveOptions going_back() { return {.if_exists = IfExists::from_checkpoint}; }

double spread_of(std::span<const double> x) { return x.back() - x.front(); }

// Each stat is declared only where it gets a value.
std::vector<std::function<void(const Log&)>> moves_of_a_job() {
  std::vector<std::function<void(const Log&)>> moves;
  const auto add = [&](const std::function<void(const Log&)>& move) { moves.push_back(move); };
  add([](const Log& log) { log.set_counter("run", 7); });
  for (int block = 0; block < 2; ++block) {
    add([=](const Log& log) {
      log.stat<float>("T", {.level = "block", .reducers = {{"run", {"max"}}}}) = 0.1 + block;
      log.stat<std::string>("phase", {.level = "block"}) = "é\n" + std::to_string(block);
      log.stat<std::string>("pair", {.level = "block", .cell = {2}}) = Names{"a", ""};
      log.stat<std::complex<double>>("z", {.level = "block"}) = std::complex<double>(block, -0.0);
      log.stat<std::uint64_t>("seed", {.level = "run"}) = UINT64_MAX - 1;
      log.stat<double>("field", {.level = "block", .cell = {600}}) = Doubles(600, -not_a_number);
      log.stat<int>("gap", {.level = "block", .cell = {2}}) = Array::blank(DType::int32, 2);
      log.stat<double>("x/val", {.level = "block"}) = 3;
    });
    for (int step = 0; step < 2; ++step) {
      add([=](const Log& log) {
        log.stat<double>("x") = step + block;
        log.stat<bool>("hit") = step == 0;
        log.stat<std::int16_t>("at", {.cell = {2}}) = std::array{step, block};
      });
      add([=](const Log& log) { log.histogram("v", {0, 1, 2}, {.level = "block"}).add_all(Doubles{1.0 * step, 9}); });
      add([](const Log& log) { log.end("step"); });
    }
    add([](const Log& log) { log.end("block"); });
  }
  add([](const Log& log) { log.end("block"); });
  add([](const Log& log) { log.end("run"); });
  return moves;
}

// It takes a checkpoint before each move up to `last_checkpoint`, and ends before the move `stop`.
void run_job(const fs::path& file, std::size_t last_checkpoint, std::size_t stop) {
  const Store store;
  Autosave autosave(store, file, going_back());
  const Log log(store.dir("log"), {"run", "block", "step"});
  const auto moves = moves_of_a_job();
  for (std::size_t i = autosave.resumed() ? store.get<std::size_t>("move") : 0; i < std::min(stop, moves.size()); ++i) {
    store.set("move", i);
    if (i <= last_checkpoint && i + 1 >= last_checkpoint) autosave.checkpoint();
    moves[i](log);
  }
}

}  // namespace

TEST_CASE("a run that goes back to a checkpoint in any open row ends as an uninterrupted one") {
  const std::size_t moves = moves_of_a_job().size();
  const Store plain;
  const Log unsaved(plain.dir("log"), {"run", "block", "step"});
  for (const auto& move : moves_of_a_job()) move(unsaved);
  for (std::size_t checkpoint = 1; checkpoint < moves; ++checkpoint) {
    CAPTURE(checkpoint);
    const Scratch scratch;
    run_job(scratch / "whole.zip", checkpoint, moves);
    for (const std::size_t stop : {checkpoint, checkpoint + 2, moves}) run_job(scratch / "cut.zip", checkpoint, stop);
    CHECK((read_bytes(scratch / "whole.zip") == read_bytes(scratch / "cut.zip")));
    CHECK(differences(plain.pin("log"), load(scratch / "cut.zip").pin("log")).empty());
  }
}

TEST_CASE("a checkpoint counts each value once while another thread logs") {
  const Scratch scratch;
  for (int start = 0; start < 20; ++start) {
    const Store store;
    Autosave autosave(store, scratch / "run.zip", going_back());
    const Log log(store, {"run", "block", "step"}, {.keep_open_only = {"step"}});
    const Histogram counts = log.histogram("v", {0, 1}, {.level = "block"});
    auto one = log.stat<int>("one", {.reducers = {{"block", {"sum"}}, {"run", {"sum"}}}});
    if (autosave.resumed()) {
      log.end("run");
      const auto counted = log.latest("run", "v/sum").as<double>();
      // It may have been taken between the two calls of a step.
      CHECK((counted == one.latest("run") || counted == one.latest("run") + 1));
    }
    std::atomic<int> steps = 0;
    const std::jthread logger([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++steps) {
        counts.add(0.5);
        one = 1;
        log.end("step");
        if (steps % 300 == 299) log.end("block");
      }
    });
    while (steps == 0) std::this_thread::yield();
    autosave.checkpoint();
  }
}

TEST_CASE("stored stats keep exactly their aggregates, however they are declared again") {
  const Reducer own("spread", spread_of);
  const StatOptions options{.reducers = {{"epoch", {own, "max"}}, {"run", {"min"}}}};
  const auto begin = [&](const Log& log) {
    auto x = log.stat<double>("x", options);
    log.stat<double>("ended", {.reducers = {{"epoch", {}}}}) = 1;
    log.stat<double>("time", {.is_x = true}) = 1;
    for (const int value : {1, 4}) {
      x = value;
      log.end("trial");
    }
  };
  const Store whole, resumed;
  const Names nested = {"run", "epoch", "trial"};
  const Log unbroken(whole, nested);
  begin(unbroken);
  unbroken.end("run");
  begin(Log(resumed, nested));

  SECTION("with the reducer, after it was used by name") {
    const Log log(resumed, nested, {.reducers = {"median"}});
    CHECK(log.find_stat("x"));
    for (const char* name : {"x", "ended", "time"}) log.stat<double>(name);
    log.stat<double>("x", {.reducers = {{"epoch", {own}}}});
    CHECK(says(error_of([&] { log.stat<double>("x", {.reducers = {{"epoch", {"sd"}}}}); }), "other reducers"));
    log.end("run");
    CHECK(differences(whole.pin(), resumed.pin()).empty());
  }
  SECTION("not at all, where the log has the reducer") {
    Log(resumed, nested, {.reducers = {own}}).end("run");
    CHECK(differences(whole.pin(), resumed.pin()).empty());
  }
  SECTION("too late, so that only the unknown aggregate has a gap") {
    const Log log(resumed, nested);
    log.end("epoch");
    log.stat<double>("x", options) = 5;
    log.end("run");
    CHECK(text(table(resumed.dir("epoch")).select({"x"})) == "x/spread x/max|NaN 4|0 5|");
    CHECK(log.latest("run", "x/min").as<double>() == 0);
  }
}

TEST_CASE("rewinding to a step that the log never had changes nothing") {
  const Store store;
  const Log log(store, {"block", "step"});
  auto x = log.stat<int>("x");
  for (const int block : {2, 3, 10}) {
    log.set_counter("block", block);
    for (int step = 0; step < 3; ++step) log.end_row({{x, step}});
    log.end("block");
  }
  x = 9;
  const Pinned before = store.pin();
  for (const Integers& step : std::vector<Integers>{{-1}, {2, -1}, {2, 4}, {1}, {7}, {4, 1}, {0, 1}, {INT64_MIN}})
    CHECK(says(error_of([&] { log.rewind(step); }), "never been at"));
  CHECK(says(error_of([&] { log.rewind({}); }), "no counters"));
  CHECK(differences(before, store.pin()).empty());
  log.end("step");
  CHECK(x.latest("step") == 9);
}

TEST_CASE("a log rewinds to each step that it has had, whatever its counters were set to") {
  const auto simulate_until = [](const Log& log, int stop) {
    auto x = log.stat<int>("x");
    for (int i = 0; i < stop; ++i) {
      if (i % 4 == 0) log.set_counter("seed", std::array{7, -3, 20, 5}.at(static_cast<std::size_t>(i / 4)));
      if (i % 4 == 0) log.set_counter("step", -2);
      if (i % 4 != 3) x = i;
      log.end(i % 4 == 3 ? "seed" : "step");
    }
  };
  for (int stop = 1; stop <= 16; ++stop) {
    if (stop % 4 == 0) continue;
    const Store part, whole;
    const Log first(part, {"seed", "step"}), log(whole, {"seed", "step"});
    simulate_until(first, stop);
    simulate_until(log, 16);
    log.rewind(first.step());
    CHECK(differences(part.pin(), whole.pin()).empty());
  }
}
