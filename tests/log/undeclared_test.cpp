// Stats whose names and types follow from what is logged, and rows that a program holds back.
#include "datafs/io/autosave.hpp"
#include "datafs/log/log.hpp"
#include "datafs/table/table.hpp"
#include "tests/support/support.hpp"

TEST_CASE("a stat widens while its rows take the quick way and are being saved") {
  const Scratch scratch;
  const Store store;
  Autosave autosave(store, scratch / "run.zip", {.interval = std::chrono::milliseconds(1)});
  const Log log(store.dir("log"), {"epoch", "step"}, {.reducers = {"max"}});
  std::vector<double> expected;
  for (const Array& value : {Array(true), Array(2), Array(0.5)}) {
    const AnyStat x = log.stat_for("x", value), beside = log.stat_for("x/more", value);
    for (int row = 0; row < 3000; ++row) {
      x.set(value.as<double>());
      beside.set(value);
      log.end("step");
      expected.push_back(value.as<double>());
    }
    log.end("epoch");
  }
  autosave.close();
  const Store saved = load(scratch / "run.zip");
  CHECK(saved.get<std::vector<double>>("log/step/x") == expected);
  CHECK(table(saved.dir("log/epoch")).column("x/more/max").as<std::vector<double>>() == std::vector{1.0, 2.0, 0.5});
  log.stat<int>("declared");
  CHECK_THROWS_AS(log.stat_for("declared", 0.5), Error);
}

TEST_CASE("an Autosave asks for the rows that are held back before it flushes and closes") {
  const Scratch scratch;
  const Store store;
  const auto write_one = [&](std::chrono::milliseconds at_least) {
    store.append("waited", at_least.count());
    return true;
  };
  {
    Autosave autosave(store, scratch / "run.zip", {.interval = std::chrono::hours(1), .write_held_back = write_one});
    autosave.flush();
    CHECK(load(scratch / "run.zip").get<std::vector<int>>("waited") == std::vector{0});
  }
  CHECK(load(scratch / "run.zip").get<std::vector<int>>("waited") == std::vector{0, 0});
}
