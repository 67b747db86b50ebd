#include "datafs/plot/plot.hpp"

#include <random>

#include "datafs/log/log.hpp"
#include "datafs/plot/detail/scale.hpp"
#include "tests/support/support.hpp"

namespace {

// 2 runs of 3 epochs of 2 trials. `sse` is run + epoch ± 1.
Store logged(const Meta::Object& meta = {}) {
  Store store;
  const Log log(store, {"run", "epoch", "trial"});
  auto sse = log.stat<double>("sse", {.meta = meta});
  auto time = log.stat<double>("time");
  for (int step = 0; step < 12; ++step) {
    const int centre = step / 6 + step / 2 % 3;
    sse = centre + (step % 2 == 0 ? -1 : 1);
    time = 1000 * step;
    log.end("trial");
    if (step % 2 == 1) log.end("epoch");
    if (step % 6 == 5) log.end("run");
  }
  return store;
}

Names labels(const Panel& panel) {
  Names all;
  for (const Curve& curve : panel.curves) all.push_back(curve.label);
  return all;
}

Names ticks(const Axis& axis, const Doubles& data, std::size_t most = 6) {
  detail::Extent extent;
  for (const double x : data) extent.add(x);
  Names all;
  for (const detail::Tick& tick : detail::Scale(axis, extent, most, true).ticks) all.push_back(tick.text);
  return all;
}

}  // namespace

TEST_CASE("a log level plots each stat's mean and band against its counter, one line a run") {
  const Store store = logged();
  const Plot epochs = plot(store.dir("epoch"));
  REQUIRE(epochs.panels.size() == 2);
  const Panel& sse = epochs.panels[0];
  CHECK(Names{sse.x.label, sse.y.label, sse.note} == Names{"epoch", "sse", "mean ± err"});
  CHECK(labels(sse) == Names{"run 0", "run 1"});
  CHECK(sse.curves[1].x == Doubles{0, 1, 2});
  CHECK(sse.curves[1].y == Doubles{1, 2, 3});
  CHECK(sse.curves[1].spread[0] == Approx(1));
  CHECK(plot(store.dir("epoch"), {.band = Band::sd}).panels[0].curves[1].spread[0] == Approx(std::sqrt(2)));

  const Panel trials = plot(store.dir("trial")).panels[0];
  CHECK(trials.curves[0].x == Doubles{0, 1, 2, 3, 4, 5});
  CHECK(trials.curves[0].y == Doubles{-1, 1, 0, 2, 1, 3});
  CHECK(plot(store.dir("run")).panels[0].x.label == "run");
}

TEST_CASE("a level with one row is still plotted against its own counter") {
  const Store store;
  const Log log(store, {"run", "epoch"});
  log.stat<int>("wins") = 3;
  log.end("epoch");
  const Panel panel = plot(store.dir("epoch")).panels.at(0);
  CHECK(Names{panel.x.label, panel.y.label} == Names{"epoch", "wins"});
}

TEST_CASE("the mean over runs has their spread, not that within them") {
  const Panel panel = plot(logged().dir("epoch"), {.columns = {"sse"}, .mean = true}).panels.at(0);
  REQUIRE(panel.curves.size() == 1);
  CHECK(panel.curves[0].y == Doubles{0.5, 1.5, 2.5});
  CHECK(panel.curves[0].spread == Doubles{0.5, 0.5, 0.5});
  CHECK(panel.note == "mean ± err of up to 2 rows");
}

TEST_CASE("columns share a panel only if their names or units are alike") {
  const Store store;
  store.set("step", {1, 2, 3});
  store.set("a", {0.1, 0.5, 0.9});
  store.set("big", {100.0, 900.0, 500.0});
  store.set("b", {0.9, 0.3, 0.2});
  store.set("lrate", 0.5);
  CHECK(plot(store).panels.size() == 3);
  CHECK(plot(store, {.together = true}).panels.size() == 1);
  for (const char* name : {"a", "big", "b"}) store.set_meta(name, "unit", "mV");
  REQUIRE(plot(store).panels.size() == 2);
  CHECK(labels(plot(store).panels[0]) == Names{"a", "b"});
  for (const char* name : {"big", "b"}) store.set_meta(name, "plot.panel", "volts");
  CHECK(labels(plot(store).panels.at(1)) == Names{"big", "b"});
}

TEST_CASE("hints travel in a snapshot, and options overrule them") {
  const Scratch scratch;
  const Store store =
      logged({{"label", "error"}, {"unit", "V"}, {"plot.min", -2}, {"plot.floating_max", 9}, {"plot.color", "green"}});
  store.set_meta("epoch/time", "plot.right", true);
  store.set_meta("run/time", "plot", false);
  store.set_meta("trial", "plot.x", "time");
  save(store, scratch / "run.zip");
  const Store loaded = load(scratch / "run.zip");
  const Plot epochs = plot(loaded.dir("epoch"));
  REQUIRE(epochs.panels.size() == 1);
  const Panel& panel = epochs.panels[0];
  CHECK(Names{panel.y.label, panel.right.label} == Names{"error (V)", "time"});
  CHECK((panel.y.min == -2 && panel.y.floating_max == 9 && !panel.y.max));
  CHECK(plot(loaded.dir("run")).panels.size() == 1);
  CHECK(plot(loaded.dir("run")).panels[0].curves[0].color == "green");
  CHECK(plot(loaded.dir("trial")).panels[0].x.label == "time");
  CHECK(plot(loaded.dir("trial"), {.x = "epoch", .y_axis = {.min = 0}}).panels[0].y.min == 0);
  loaded.set_meta("trial/sse", "plot.max", "high");
  CHECK(says(error_of([&] { plot(loaded.dir("trial")); }), "plot.max of 'sse' must be a number"));
}

TEST_CASE("a scatter plot has its fitted line, and a histogram every row") {
  const Table rows({{"x", Doubles{3, 1, 2, 4, not_a_number}}, {"y", Doubles{5, 2, 4, 9, 1}}});
  const Curve line = plot(rows, {.kind = PlotKind::scatter}).panels.at(0).curves.at(1);
  CHECK(line.label == "y = (2.20 ± 0.42) x - (0.5 ± 1.2), r = 0.965");
  CHECK(line.y.back() == Approx(8.3));
  const Panel bins = plot(rows, {.kind = PlotKind::histogram, .columns = {"y"}, .bins = 2}).panels.at(0);
  CHECK(bins.curves[0].x == Doubles{1, 5, 9});
  CHECK(bins.curves[0].y == Doubles{3, 2});
  CHECK(Names{bins.references[0].label, bins.references[1].label} == Names{"mean 4.2", "median 4"});
}

TEST_CASE("best so far leaves out the points that do not improve") {
  const Table rows({{"y", Doubles{5, 7, 4, not_a_number, 4, 1}}});
  CHECK(plot(rows, {.best = Best::min}).panels[0].curves[0].x == Doubles{0, 2, 5});
  CHECK(plot(rows, {.best = Best::max}).panels[0].curves[0].y == Doubles{5, 7});
}

TEST_CASE("named rows are bars; tensors and correlations are heat maps") {
  const Table rows({{"name", Names{"p", "q", "r"}}, {"a", Doubles{1, 2, 4}}, {"b", Doubles{3, 2, 1}}});
  const Panel bars = plot(rows, {.together = true}).panels.at(0);
  CHECK((bars.curves.at(1).mark == Mark::bars && bars.x.categories == Names{"p", "q", "r"}));
  const Panel matrix = plot(correlate(rows)).panels.at(0);
  CHECK((matrix.heat.shape() == Shape{2, 2} && matrix.right.min == -1));
  const Table tensor({{"act", Array(Doubles{1, 2, 3, 4, 5, 6, 7, 8}).reshaped({2, 2, 2})}});
  CHECK(plot(tensor).panels.at(0).heat.as<Doubles>() == Doubles{5, 6, 7, 8});
  CHECK(plot(tensor, {.row = 0}).panels.at(0).heat.as<Doubles>() == Doubles{1, 2, 3, 4});
  CHECK(says(error_of([&] { plot(tensor, {.row = 2}); }), "there is no row 2"));
}

TEST_CASE("ticks are round") {
  CHECK(ticks({}, {0.02, 0.29}) == Names{"0.00", "0.05", "0.10", "0.15", "0.20", "0.25", "0.30"});
  CHECK(ticks({}, {-0.05, 2.4}) == Names{"0.0", "0.5", "1.0", "1.5", "2.0", "2.5"});
  CHECK(ticks({}, {-1, 1}) == Names{"−1", "0", "1"});
  CHECK(ticks({}, {1e-9, 3.6e-9}, 3) == Names{"1e-9", "2e-9", "3e-9", "4e-9"});
  CHECK(ticks({.log = true}, {0, 0.02, 400}) == Names{"0.01", "0.1", "1", "10", "100", "1000"});
  CHECK(ticks({.floating_max = 10}, {1, 2}, 2) == Names{"0", "5", "10"});
  CHECK(ticks({.max = 10}, {1, 200}, 2) == Names{"0", "5", "10"});
  CHECK(ticks({}, {5, 5}) == Names{"4", "5", "6"});
}

TEST_CASE("any numbers draw, in every kind, without a number that is not one") {
  const Doubles odd = {0,      -0.0,   1,       -1,       1 + 1e-15, 0.1,       1e15,
                       5e-324, 1e-300, 1.7e308, -1.7e308, HUGE_VAL,  -HUGE_VAL, not_a_number};
  std::mt19937 random(3);
  for (int round = 0; round < 600; ++round) {
    std::array<Doubles, 2> columns;
    for (std::size_t row = random() % 6; row > 0; --row) {
      for (Doubles& column : columns) column.push_back(odd[random() % odd.size()]);
    }
    const PlotOptions options{.kind = static_cast<PlotKind>(round % 7),
                              .x = random() % 2 == 0 ? "x" : "",
                              .x_axis = {.log = random() % 3 == 0},
                              .y_axis = {.log = random() % 3 == 0}};
    const Table rows({{"x", columns[0]}, {"y", columns[1]}});
    CAPTURE(round, text(rows));
    const Plot made = plot(rows, options);
    std::istringstream svg(to_svg(made));
    std::string wrong;
    for (std::string line; std::getline(svg, line);) {
      if (!line.starts_with("<text") &&
          (line.find("nan") != std::string::npos || line.find("inf") != std::string::npos))
        wrong = line;
    }
    CHECK(wrong.empty());
    CHECK(to_terminal(made).find("└─") + to_terminal(made).find("└┬") != 2 * std::string::npos);
  }
}

TEST_CASE("a thinned line has exact points, with every spike and gap, and all that a zoom shows") {
  Doubles y(300000);
  std::mt19937 random(1);
  std::ranges::generate(y, [&] { return std::uniform_real_distribution(1.0, 2.0)(random); });
  y[77777] = 9;
  y[222222] = 0.5;
  y[5] = y[250000] = -1;
  std::fill_n(y.begin() + 100000, 5000, not_a_number);
  const Table rows({{"y", y}});
  const auto curve_of = [&](const PlotOptions& options) { return plot(rows, options).panels.at(0).curves.back(); };
  CHECK(curve_of({}).y.size() == y.size());

  const Curve thin = curve_of({.y_axis = {.log = true}, .resolution = 500});
  CHECK(thin.y.size() <= 4 * 1002);
  CHECK(thin.placeless == 2);
  for (const double x : {0, 77777, 99999, 100000, 105000, 222222, 299999}) CHECK(std::ranges::count(thin.x, x) == 1);
  const auto has_its_points = [](const Curve& part, const Doubles& all) {
    for (std::size_t i = 0; i < part.x.size(); ++i) {
      if (!std::isnan(part.y[i]) && part.y[i] != all[static_cast<std::size_t>(part.x[i])]) return false;
    }
    return true;
  };
  CHECK(has_its_points(thin, y));
  CHECK(has_its_points(curve_of({.smooth = 0.99, .resolution = 500}), curve_of({.smooth = 0.99}).y));

  const Curve zoomed = curve_of({.x_axis = {.min = 200000.5, .max = 200400.5}, .resolution = 500});
  CHECK(std::ranges::count_if(zoomed.x, [](double x) { return x >= 200000 && x <= 200401; }) == 402);
  CHECK(zoomed.x.size() < 420);
}

TEST_CASE("a thinned scatter plot has the fit of all its rows, and its outliers") {
  Doubles x(400000);
  Doubles y(x.size());
  std::mt19937 random(1);
  for (std::size_t i = 0; i < x.size(); ++i) {
    x[i] = std::normal_distribution(0.0, 1.0)(random);
    y[i] = 3 * x[i] + std::normal_distribution(1.0, 4.0)(random);
  }
  y[345678] = 100;
  const Table rows({{"x", x}, {"y", y}});
  const Panel panel = plot(rows, {.kind = PlotKind::scatter, .resolution = 300}).panels.at(0);
  CHECK(panel.curves.at(0).y.size() < 20000);
  CHECK(std::ranges::max(panel.curves.at(0).y) == 100);
  CHECK(panel.curves.at(1).label.ends_with(fmt::format("r = {:.3f}", correlate(rows).column<double>("y")[0])));
}

TEST_CASE("a thinned heat map keeps the most extreme cell of each block") {
  Doubles cells(2000000, 1);
  cells[1234567] = -7;
  const Panel panel = plot(Table({{"v", Array(cells).reshaped({1000000, 2})}}), {.resolution = 100}).panels.at(0);
  REQUIRE(panel.heat.shape() == Shape{100, 2});
  CHECK(panel.heat.as<Doubles>()[61 * 2 + 1] == -7);
  REQUIRE(panel.heat_y);
  CHECK(panel.heat_y->at(61) == 610000);
}
