#include <numeric>
#include <thread>

#include "datafs/log/log.hpp"
#include "datafs/plot/plot.hpp"
#include "tests/support/support.hpp"

TEST_CASE("a histogram counts into its bins, and the levels above add them up") {
  const Store store;
  const Log log(store, {"run", "block", "step"});
  const Histogram speeds = log.histogram("v", {0, 1, 2, 4}, {.level = "block"});
  speeds.add_all(Doubles{0, 0.5, 1, 4, -1, 9, 9, not_a_number});
  log.end("block");
  log.end("block");
  std::jthread([&] { speeds.add(3); }).join();
  log.end("run");
  CHECK(text(table(store.dir("block"), {.columns = {"v", "v_outside"}})) ==
        "v[0] v[1] v[2] v_outside[0] v_outside[1]|2 1 1 1 2|0 0 0 0 0|0 0 1 0 0|");
  CHECK(log.latest("run", "v/sum").as<Integers>() == Integers{2, 1, 2});
  CHECK(store.meta("run/v/sum")["edges"] == Meta(Doubles{0, 1, 2, 4}));
  const Curve drawn = plot(store.dir("run"), {.kind = PlotKind::histogram, .columns = {"v"}}).panels.at(0).curves.at(0);
  CHECK(std::pair(drawn.x, drawn.y) == std::pair(Doubles{0, 1, 2, 4}, Doubles{2, 1, 2}));
  speeds.add(0.5);
  log.rewind({0, 1});
  log.end("run");
  CHECK(log.latest("run", "v/sum").as<Integers>() == Integers{2, 1, 1});
}

TEST_CASE("whole rows take a histogram's counts") {
  const Store store;
  const Log log(store, {"block", "step"});
  const auto x = log.stat<double>("x");
  const Histogram speeds = log.histogram("v", {0, 1, 2});
  const Histogram slow = log.histogram("w", {0, 2}, {.level = "block"});
  slow.add(1);
  speeds.add_all(Doubles{0.5, 1.5, 1.5, 9});
  CHECK(says(error_of([&] { log.end_row({{x, 1}, {x, 2}}); }), "given twice"));
  log.end_row({{x, 1}});
  log.end_row({{x, 2}});
  speeds.add(0.5);
  CHECK(says(error_of([&] { log.end_rows({{"v", Integers{1, 1}}}); }), "has counts for these rows too"));
  log.end_rows({{"x", Doubles{3, 4}}});
  log.end("block");
  CHECK(text(table(store.dir("step"), {.columns = {"x", "v", "v_outside"}})) ==
        "x v[0] v[1] v_outside[0] v_outside[1]|1 1 2 0 1|2 0 0 0 0|3 1 0 0 0|4 0 0 0 0|");
  CHECK(log.latest("block", "v/sum").as<Integers>() == Integers{2, 2});
  CHECK(log.latest("block", "w").as<Integers>() == Integers{1});
}

TEST_CASE("each count of threads that add whole rows is in one row") {
  const Store store;
  const Log log(store, {"step"});
  const auto x = log.stat<double>("x");
  const Histogram speeds = log.histogram("v", {0, 1});
  const auto work = [&] {
    for (int i = 0; i < 1000; ++i) {
      speeds.add(0.5);
      log.end_row({{x, i}});
    }
  };
  work();
  CHECK(store.get<Integers>("step/v") == Integers(1000, 1));
  { const std::jthread one(work), other(work); }
  const auto counts = store.get<Integers>("step/v");
  CHECK(counts.size() == 3000);
  CHECK(std::accumulate(counts.begin(), counts.end(), std::int64_t{0}) == 3000);
}

TEST_CASE("a histogram keeps its edges") {
  const Store store;
  Log(store.dir("a"), {"step"}).histogram("v", {0, 1, 2});
  const Log resumed(store.dir("a"), {"step"});
  CHECK(says(error_of([&] { resumed.histogram("v", {0, 1, 3}); }), "other edges"));
  CHECK(says(error_of([&] { resumed.histogram("w", {1, 1}); }), "each above the one before"));
  resumed.histogram("v", {0, 1, 2});
  CHECK(says(error_of([&] { resumed.stat<std::int64_t>("v"); }), "both a histogram"));
  Log(store.dir("b"), {"step"}).histogram("v", {0, 1, 3});
  CHECK(says(error_of([&] { stack({table(store.dir("a")), table(store.dir("b"))}); }), "different edges"));
  CHECK(says(error_of([] { Histogram().add(1); }), "bound to no log"));
}

TEST_CASE("a log has its own default aggregates, and a stat may be its x axis") {
  const Store store;
  const Log log(store, {"block", "step"}, {.reducers = {"mean", "median"}});
  auto time = log.stat<double>("time", {.meta = {{"unit", "ps"}}, .is_x = true});
  auto energy = log.stat<double>("E");
  log.stat<std::complex<double>>("z");
  for (int step = 1; step <= 4; ++step) {
    time = 0.5 * step;
    energy = step;
    log.end("step");
    if (step % 2 == 0) log.end("block");
  }
  CHECK(table(store.dir("block")).names() == Names{"block", "time/last", "E/mean", "E/median", "z/mean"});
  CHECK(plot(table(store.dir("block"))).panels.front().x.label == "time (ps)");
  for (const auto& [level, x] : {std::pair("block", Doubles{1, 2}), std::pair("step", Doubles{0.5, 1, 1.5, 2})}) {
    const Panel panel = plot(store.dir(level)).panels.front();
    CHECK(panel.x.label == "time (ps)");
    CHECK(panel.curves.front().x == x);
  }
}
