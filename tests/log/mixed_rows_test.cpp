// Rows with text, tensors and gaps, long enough for the quick ways of logging to take over.
#include <random>
#include <thread>

#include "datafs/io/autosave.hpp"
#include "datafs/log/log.hpp"
#include "tests/support/support.hpp"

namespace {

struct MixedLog {
  explicit MixedLog(const Dir& dir) : log(dir, {"step"}) {}

  Log log;
  Stat<double> x = log.stat<double>("x");
  Stat<std::string> word = log.stat<std::string>("word");
  Stat<float> position = log.stat<float>("position", {.cell = {2, 2}});
  Stat<std::int16_t> count = log.stat<std::int16_t>("count");
  Stat<std::int32_t> pair = log.stat<std::int32_t>("pair", {.cell = {2}});
};

// Logs random rows in each of the three ways, and appends the same to `expected`, value by value.
void log_mixed_rows(MixedLog& mixed, const Dir& expected, int rows, const std::function<void(int)>& between) {
  std::mt19937 random(5);
  for (int row = 0; row < rows; ++row) {
    const int way = row / 700 % 3;
    std::vector<StatValue> values;
    const auto give = [&]<class T>(Stat<T>& stat, const char* name, const Shape& cell, const auto& value) {
      const Series<T> series = expected.series<T>(name, cell);
      if (random() % 4 == 0) return series.append_missing();
      series.append(value);
      if (way == 0) {
        stat = value;
      } else {
        values.emplace_back(stat, value);
      }
    };
    expected.append("step", std::int64_t{row});
    if (row == 0) expected.set_meta("step", "datafs.role", "index");
    give(mixed.x, "x", {}, row * 0.5);
    give(mixed.word, "word", {},
         std::string(random() % (row % 500 == 0 ? 90000 : 20), 'w') + (row % 2 == 0 ? "" : "é"));
    give(mixed.position, "position", {2, 2}, std::array<float, 4>{1, 2, 3, static_cast<float>(row)});
    give(mixed.count, "count", {}, row % 1000);
    if (row % 50 == 0) {
      give(mixed.pair, "pair", {2}, Doubles{1, 1.0 * row});
    } else {
      give(mixed.pair, "pair", {2}, std::vector<std::int32_t>{-1, row});
    }
    if (way == 0) mixed.log.end("step");
    if (way == 1) mixed.log.end_row(values);
    if (way == 2) mixed.log.end("step", values);
    between(row);
  }
}

}  // namespace

TEST_CASE("mixed rows equal the same values appended one by one, and what a reader holds stays") {
  const Store store;
  const Store expected;
  MixedLog mixed(store);
  std::vector<std::pair<Pinned, Pinned>> held;
  log_mixed_rows(mixed, expected, 4500, [&](int row) {
    if (row % 611 == 0) held.emplace_back(store.pin("step"), expected.pin());
  });
  held.emplace_back(store.pin("step"), expected.pin());
  for (const auto& [logged, appended] : held) CHECK(differences(logged, appended).empty());
}

TEST_CASE("each flush has the mixed rows before it") {
  const Scratch scratch;
  const Store store;
  const Store expected;
  Autosave autosave(store, scratch / "run.zip", {.interval = std::chrono::hours(1)});
  MixedLog mixed(store);
  log_mixed_rows(mixed, expected, 2500, [&](int row) {
    if (row % 600 != 599) return;
    autosave.flush();
    CHECK(differences(load(scratch / "run.zip").pin("step"), expected.pin()).empty());
  });
}

TEST_CASE("a log that has run for long still refuses what does not fit") {
  const Store store;
  MixedLog mixed(store);
  log_mixed_rows(mixed, Store(), 690, [](int) {});
  mixed.word = "kept";
  CHECK(error_of([&] { mixed.word = "\xff"; }).code() == Errc::wrong_type);
  CHECK(error_of([&] { mixed.position = std::array<float, 3>{}; }).code() == Errc::wrong_shape);
  CHECK(error_of([&] { mixed.log.end_row({{mixed.word, "a"}, {mixed.word, "b"}}); }).code() == Errc::bad_name);
  mixed.log.end("step");
  CHECK(store.read<std::string>("step/word").rows() == 691);
  CHECK(store.read<std::string>("step/word").back() == "kept");
  SECTION("under a guard") {
    const auto guard = store.edit<float>("step/position");
    CHECK(error_of([&] { mixed.log.end("step"); }).code() == Errc::guarded);
  }
  SECTION("without a column") {
    store.remove("step/word");
    CHECK(error_of([&] { mixed.log.end("step"); }).code() == Errc::removed);
    CHECK(error_of([&] { mixed.log.end_row({{mixed.x, 1}}); }).code() == Errc::removed);
  }
  SECTION("with cells of another shape") {
    store.set("step/position", Array(std::vector<float>(std::size_t{691} * 4)).reshaped({std::size_t{691} * 2, 2}));
    CHECK(error_of([&] { mixed.log.end("step"); }).code() == Errc::wrong_shape);
  }
  CHECK(store.read("step/x").rows() == 691);
}

TEST_CASE("threads that do nothing but add mixed rows keep each row whole") {
  constexpr int threads = 3;
  constexpr int rows_each = 4000;
  const Store store;
  const MixedLog mixed(store);
  {
    std::vector<std::jthread> adders;
    adders.reserve(threads);
    for (int t = 0; t < threads; ++t) {
      adders.emplace_back([&, t] {
        for (int i = t * rows_each; i < (t + 1) * rows_each; ++i)
          mixed.log.end_row({{mixed.x, i}, {mixed.word, std::to_string(i)}, {mixed.pair, std::array{t, i}}});
      });
    }
  }
  const Table rows = table(store.dir("step")).sort({"x"});
  REQUIRE(rows.rows() == std::size_t{threads} * rows_each);
  const auto words = rows.column<std::string>("word");
  const auto pairs = rows.column<int>("pair");
  std::size_t whole = 0;
  for (std::size_t i = 0; i < rows.rows(); ++i)
    whole += words[i] == std::to_string(i) && pairs[2 * i + 1] == static_cast<int>(i) ? 1 : 0;
  CHECK(whole == rows.rows());
}

TEST_CASE("a stat that is declared on a value of another length aligns its level") {
  const Store store;
  const Log log(store, {"step"});
  log.stat<int>("a") = 7;
  log.end("step");
  store.set("step/long", Doubles{1, 2, 3});
  log.stat<double>("long");
  log.stat<int>("new");
  for (const char* name : {"step/step", "step/a", "step/long", "step/new"}) CHECK(store.read(name).rows() == 3);
  CHECK(store.read("step/new").missing_rows() == std::vector<RowRange>{{0, 3}});
}
