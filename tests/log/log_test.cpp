#include "datafs/log/log.hpp"

#include <thread>

#include "datafs/table/expression.hpp"
#include "tests/support/support.hpp"

namespace {

const Names levels = {"run", "epoch", "trial"};

// Logs the steps from the log's own up to `stop`, of 2 runs of 3 epochs of 4 trials.
void simulate(const Log& log, int stop) {
  auto sse = log.stat<float>("sse");
  auto odd = log.stat<int>("odd");
  const Integers at = log.step();
  for (auto step = at[0] * 12 + at[1] * 4 + at[2]; step < stop; ++step) {
    sse = std::sin(static_cast<double>(step));
    if (step % 2 == 1) odd = step;
    log.end("trial");
    if (step % 4 == 3) log.end("epoch");
    if (step % 12 == 11) log.end("run");
  }
}

}  // namespace

TEST_CASE("each level reduces the first aggregate of the one below") {
  const Store store;
  const Log log(store, levels);
  auto sse = log.stat<float>("sse");
  for (const int value : {1, 3, 0, 5, 7, 9, 0}) {
    if (value != 0) sse = value;
    log.end(value != 0 ? "trial" : "epoch");
  }
  log.end("run");
  CHECK(text(table(store.dir("trial"))) == "run epoch trial sse|0 0 0 1|0 0 1 3|0 1 0 5|0 1 1 7|0 1 2 9|");
  CHECK(text(table(store.dir("epoch")).select({"epoch", "sse/mean", "sse/sd", "sse/count"})) ==
        "epoch sse/mean sse/sd sse/count|0 2 1.4142135623730951 2|1 7 2 3|");
  CHECK(text(table(store.dir("run")).select({"run", "sse/mean", "sse/sd", "sse/sem", "sse/count"})) ==
        "run sse/mean sse/sd sse/sem sse/count|0 5 3.5355339059327378 2.5 2|");
  CHECK(sse.latest("trial") == 9);
  CHECK(sse.latest("epoch") == 7);
  CHECK(sse.latest("run", "sem") == 2.5);
  CHECK(log.step() == Integers{1, 0, 0});
  STATIC_REQUIRE(!std::is_assignable_v<Stat<float>&, Stat<float>&>);
  STATIC_REQUIRE(!std::is_assignable_v<Stat<float>&, Stat<float>&>);
  STATIC_REQUIRE(!std::is_assignable_v<Stat<float>&, Stat<int>&>);
}

TEST_CASE("a stat added mid-run appears, and one not set is missing, never stale") {
  const Store store;
  const Log log(store, {"epoch", "trial"});
  log.stat<int>("n", {.reducers = {{"epoch", {"sum"}}}}) = 5;
  log.end("trial");
  log.end("epoch");
  log.end("trial");
  log.stat<double>("late", {.reducers = {{"epoch", {"mean", "count"}}}}) = 2;
  log.stat<std::string>("name") = "x";
  log.end("trial");
  log.end("trial");
  log.end("epoch");
  CHECK(text(table(store.dir("trial"))) == "epoch trial n late name|0 0 5 NaN |1 0 NaN NaN |1 1 NaN 2 x|1 2 NaN NaN |");
  CHECK(text(table(store.dir("epoch"))) == "epoch n/sum late/mean late/count|0 5 NaN NaN|1 0 2 1|");
}

TEST_CASE("stats can start higher, be tensors, and stop a run early") {
  const Store store;
  const Log log(store, levels, {.keep_open_only = {"trial"}});
  const auto perfect = [](double x) { return x == 0; };
  auto err = log.stat<bool>("err", {.reducers = {{"epoch", {"mean"}}, {"run", {first_row(perfect), mean_last(2)}}}});
  auto act = log.stat<float>("act", {.cell = {2}, .reducers = {{"epoch", {"mean"}}, {"run", {}}}});
  auto rate = log.stat<double>("rate", {.level = "epoch", .reducers = {{"run", {"last"}}}});
  CHECK(std::isnan(err.latest("epoch")));
  log.set_counter("run", 12346);
  for (int epoch = 0; err.so_far("run", streak(perfect)) < 2; ++epoch) {
    for (int trial = 0; trial < 2; ++trial) {
      err = epoch < 3 && trial == 0;
      act = std::array{epoch, trial};
      log.end("trial");
    }
    CHECK(store.status("trial/act").shape == Shape{2, 2});
    rate = epoch;
    log.end("epoch");
  }
  CHECK(log.latest("epoch", "act/mean").as<Doubles>() == Doubles{4, 0.5});
  log.end("run");
  CHECK(text(table(store.dir("run"))) == "run err/first_row err/mean_last2 rate/last|12346 3 0 4|");
  CHECK(table(store.dir("trial")).rows() == 0);
}

TEST_CASE("ending a level loses no row of the levels below") {
  const Store store;
  const Log log(store, levels);
  log.stat<int>("x") = 4;
  log.end("run");
  CHECK(store.get<double>("run/x/mean") == 4);
  CHECK(store.status("trial/x").shape == Shape{1});
}

TEST_CASE("a batch of rows is like as many single ones") {
  const Store store;
  const Log log(store, {"epoch", "trial"});
  log.stat<float>("sse");
  log.end_rows({{"sse", Doubles{1, 2}}, {"new", Names{"a", "b"}}});
  log.end_rows({{"trial", Integers{10}}, {"sse", Doubles{6}}});
  CHECK(error_of([&] { log.end_rows({{"sse", Doubles{1}}, {"other", Doubles{1, 2}}}); }).code() == Errc::wrong_shape);
  CHECK(log.counter("trial") == 11);
  log.end("epoch");
  CHECK(text(table(store.dir("trial"))) == "epoch trial sse new|0 0 1 a|0 1 2 b|0 10 6 |");
  CHECK(store.get<double>("epoch/sse/mean") == 3);
}

TEST_CASE("a log goes on from the store at any step, and rewinds to any") {
  const LogOptions options{GENERATE(Names{}, Names{"trial"})};
  const Store whole;
  simulate(Log(whole, levels, options), 24);
  const Scratch scratch;
  for (int stop = 0; stop <= 24; ++stop) {
    const Store first;
    const Log log(first, levels, options);
    simulate(log, stop);
    save(first, scratch / "part.zip");
    const Store resumed = load(scratch / "part.zip");
    simulate(Log(resumed, levels, options), 24);
    CHECK(differences(whole.pin(), resumed.pin()).empty());

    const Log later(resumed, levels, options);
    if (!options.keep_open_only.empty() && stop % 4 != 0) {
      CHECK(says(error_of([&] { later.rewind(log.step()); }), "were dropped"));
      CHECK(differences(whole.pin(), resumed.pin()).empty());
    } else {
      later.rewind(log.step());
      CHECK(differences(first.pin(), resumed.pin()).empty());
    }
    CHECK(says(error_of([&] { log.rewind({3}); }), "has only come to"));
  }
}

TEST_CASE("misuse names its cause, and changes nothing") {
  const Store store;
  const Log log(store.dir("log"), levels);
  auto n = log.stat<int>("n");
  log.stat<double>(
      "boom",
      {.reducers = {{"epoch", {{"own", [](std::span<const double>) -> double { throw std::range_error("own"); }}}}}}) =
      1;
  log.end("trial");
  const Pinned before = store.pin();
  CHECK(says(error_of([&] { log.end("epoc"); }), "only run, epoch, trial"));
  CHECK(says(error_of([&] { n = 0.5; }), "'/log/n': 0.5 does not fit in int32"));
  CHECK(error_of([&] { log.stat<float>("n"); }).code() == Errc::wrong_type);
  CHECK(error_of([&] { log.stat<int>("epoch"); }).code() == Errc::bad_name);
  CHECK(error_of([&] { log.stat<int>("../x"); }).code() == Errc::bad_name);
  CHECK(error_of([&] { log.stat<std::string>("s", {.reducers = {{"epoch", {"mean"}}}}); }).code() == Errc::wrong_type);
  CHECK(says(error_of([&] { const Log other(store.dir("log"), {"a", "b"}); }), "run, epoch, trial"));
  CHECK_THROWS_AS(log.end("epoch"), std::range_error);
  CHECK(differences(before, store.pin()).empty());
  store.remove("log/trial/n");
  CHECK(says(error_of([&] { log.end("trial"); }), "'/log/trial/n' has been removed"));
}

TEST_CASE("threads add whole rows") {
  const Store store;
  const Log log(store, {"epoch", "trial"});
  const auto x = log.stat<double>("x");
  const auto y = log.stat<int>("y");
  auto name = log.stat<std::string>("name");
  name = "assigned";
  const auto work = [&](int first) {
    for (int i = first; i < first + 2000; ++i) log.end_row({{x, i}, {y, i}, {name, std::to_string(i)}});
  };
  std::thread other(work, 2000);
  work(0);
  other.join();
  const Table rows = table(store.dir("trial"));
  CHECK(where(rows, "x == y").rows() == 4000);
  CHECK(rows.sort({"y"}).column<std::string>("name")[3999] == "3999");
  CHECK(says(error_of([&] { log.end_row({{y, 2.5}}); }), "does not fit"));
  CHECK(says(error_of([&] { log.end_row({{y, 1}, {y, 2}}); }), "given twice"));
  CHECK(says(error_of([&] { Log(Store(), {"a"}).end_row({{y, 1}}); }), "another log"));
  log.end("epoch");
  CHECK(x.latest("epoch") == 1999.5);
  CHECK(log.latest("trial", "name").as<std::string>() == "assigned");
  CHECK(log.latest("trial", "trial").as<int>() == 4000);
}

TEST_CASE("an assignment lands in one row, also while another thread ends rows") {
  const Store store;
  const Log log(store, {"trial"});
  auto x = log.stat<double>("x");
  std::atomic<bool> done = false;
  std::thread setter([&] {
    for (int i = 0; !done; ++i) x = i;
  });
  // On a busy machine, the two threads may take a while to run at the same time.
  for (int round = 0; round < 100 && summarize(store.read("trial/x")).count < 5000; ++round) {
    for (int row = 0; row < 10000; ++row) log.end("trial");
  }
  done = true;
  setter.join();
  auto values = store.get<Doubles>("trial/x");
  std::erase_if(values, [](double value) { return std::isnan(value); });
  CHECK((std::ranges::adjacent_find(values, std::greater_equal()) == values.end()));
}

TEST_CASE("a stat that is declared again is the same, or an error") {
  STATIC_REQUIRE(!std::is_constructible_v<Stat<double>, Stat<float>>);
  const Store store;
  const Log log(store, {"epoch", "trial"});
  log.stat<double>("x", {.reducers = {{"epoch", {"max"}}}});
  log.stat<double>("x", {.reducers = {{"epoch", {"max"}}}, .meta = {{"unit", "mV"}}});
  CHECK(store.meta("trial/x")["unit"] == Meta("mV"));
  CHECK(says(error_of([&] { log.stat<double>("x", {.reducers = {{"epoch", {"min"}}}}); }), "other reducers"));
}

template <class T>
constexpr bool takes_empty_braces = requires(T stat) {
  stat = {};
};
static_assert(!takes_empty_braces<Stat<double>> && !std::is_constructible_v<Stat<double>, AnyStat>);

TEST_CASE("a stat can be bound late, or have its type only at run time") {
  const Store store;
  const Log log(store, {"trial"});
  Stat<float> late;
  CHECK_THROWS_AS(late = 1, Error);
  CHECK_THROWS_AS(log.end_row({{late, 1}}), Error);
  late = log.stat<float>("late");
  const AnyStat any = log.any_stat("any", DType::uint8);
  late = 1.5;
  any.set(2);
  CHECK(error_of([&] { any.set(256); }).code() == Errc::wrong_type);
  log.end("trial");
  log.end_row({{late, 3}, {any, 4}});
  CHECK(text(table(store.dir("trial"))) == "trial late any|0 1.5 2|1 3 4|");
}

TEST_CASE("end with values sets all of them or none") {
  const Store store;
  const Log log(store, {"epoch", "trial"});
  const AnyStat x = log.any_stat("x", DType::float64), n = log.any_stat("n", DType::int8);
  const AnyStat rate = log.any_stat("rate", DType::float64, {.level = "epoch"});
  const auto end = [&](std::string_view level, const std::vector<StatValue>& values) { log.end(level, values); };
  CHECK(error_of([&] { end("trial", {{x, 1}, {n, 0.5}}); }).code() == Errc::wrong_type);
  CHECK(says(error_of([&] { end("trial", {{x, 1}, {rate, 2}}); }), "of the level 'epoch'"));
  end("trial", {{n, 3}});
  end("epoch", {{rate, 0.25}});
  CHECK(text(table(store.dir("trial"))) == "epoch trial x n|0 0 NaN 3|");
  CHECK(rate.latest("epoch") == 0.25);
}

TEST_CASE("stored stats are found by name, and go on rolling up") {
  const auto begin = [](const Log& log) {
    log.stat<float>("x", {.reducers = {{"epoch", {"max", "count"}}}}) = 2;
    log.stat<int>("pos", {.cell = {2}}) = std::array{1, 2};
    log.stat<std::string>("note", {.level = "epoch"});
    log.end("epoch");
    log.stat<float>("x") = 5;
    log.end("trial");
  };
  const Store whole, resumed;
  const Log unbroken(whole, {"run", "epoch", "trial"});
  begin(unbroken);
  unbroken.end("run");
  begin(Log(resumed, {"run", "epoch", "trial"}));
  const Log log(resumed, {"run", "epoch", "trial"});
  log.end("run");
  CHECK(differences(whole.pin(), resumed.pin()).empty());
  CHECK(log.find_stat("x").value().dtype() == DType::float32);
  CHECK_FALSE(log.find_stat("y"));
}

TEST_CASE("NaN has failed, in whichever way it is given") {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  const Store store;
  const Log log(store, {"block", "step"});
  auto x = log.stat<double>("x");
  auto cell = log.stat<float>("cell", {.cell = {2}});
  const AnyStat any = log.any_stat("any", DType::complex64);
  const std::vector<float> pair = {1, static_cast<float>(nan)};
  const std::vector<StatValue> row = {{x, nan}, {cell, pair}, {any, nan}};
  constexpr std::size_t rounds = 300;  // so that the quick ways are taken too
  for (std::size_t i = 0; i < rounds; ++i) {
    x = nan;
    cell = pair;
    any.set(nan);
    log.end("step");
  }
  for (std::size_t i = 0; i < rounds; ++i) log.end_row(row);
  log.end("step", row);
  log.end_rows({{"x", std::vector{nan}}, {"cell", pair}, {"any", std::vector{nan}}});
  log.end("step");
  log.end_rows({{"x", Array::blank(DType::int32, 1)}});
  for (const char* name : {"x", "cell", "any"})
    CHECK(datafs::detail::count_failed(store.read(Path("step") / name)) == 2 * rounds + 2);
}

TEST_CASE("a parameter that is edited in place is recorded, and its guard holds up no row") {
  const Store store;
  store.set("params/T", 1.0);
  const Log log(store.dir("log"), {"step"});
  for (int i = 0; i < 300; ++i) log.end("step");
  {
    const auto guard = store.edit<double>("params/T");
    guard[0] = 2;
    store.set("params/L", 8);
    log.end("step");
  }
  log.end_row({});
  const Dir changes = store.open_dir("log/datafs.parameters/0");
  CHECK(changes.get<double>("value") == 2);
  CHECK(changes.get<int>("step") == 301);
}
