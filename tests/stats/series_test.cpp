#include <random>

#include "datafs/table/group.hpp"
#include "tests/support/support.hpp"

namespace {

std::vector<double> autoregressive(std::size_t rows, double rho, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::normal_distribution<double> noise;
  std::vector<double> x(rows);
  double now = noise(random) / std::sqrt(1 - rho * rho);
  for (double& value : x) value = now = rho * now + noise(random);
  return x;
}

struct Warned {
  Table group(const Table& table, GroupOptions options) {
    options.warn = [this](const std::string& message) { messages += message; };
    return datafs::group(table, options);
  }
  std::string messages;
};

}  // namespace

TEST_CASE("tau is 1 for what cannot be correlated, and NaN for too little") {
  Warned warned;
  const auto tau = [&](const Array& x) {
    return warned.group(Table({{"x", x}}), {.reducers = {"tau"}}).column<double>("x/tau")[0];
  };
  CHECK(tau(std::vector(100, 2.5)) == 1);
  CHECK(warned.messages.empty());
  CHECK(std::isnan(tau(std::vector{1.0, 2.0, 4.0})));
  CHECK(std::isnan(tau(std::vector<double>())));
  CHECK(std::isnan(tau(std::vector{1.0, 2.0, 4.0, 3.0, HUGE_VAL})));
}

TEST_CASE("the series reducers go cell by cell, and skip what is missing") {
  const std::vector<double> slow = autoregressive(8000, 0.9, 1);
  const std::vector<double> quick = autoregressive(8000, 0, 2);
  std::vector<double> both;
  for (std::size_t i = 0; i < slow.size(); ++i) both.insert(both.end(), {slow[i], quick[i], NAN, NAN});
  for (const char* name : {"tau", "ess", "mcse"}) {
    const View<double> cells(reduce(Array(both).reshaped({16000, 2}), name));
    CHECK(cells[0] == reduce(slow, name).as<double>());
    CHECK(cells[1] == reduce(quick, name).as<double>());
  }
}

TEST_CASE("runs whose rows take turns are told apart") {
  const std::vector<double> a = autoregressive(5000, 0.9, 3);
  const std::vector<double> b = autoregressive(5000, 0.9, 4);
  std::vector<double> mixed;
  std::vector<int> whose;
  for (std::size_t i = 0; i < a.size(); ++i) {
    mixed.insert(mixed.end(), {a[i], b[i]});
    whose.insert(whose.end(), {0, 1});
  }
  const auto tau = [](const Table& table, std::vector<std::string> runs) {
    return group(table, {.reducers = {"tau"}, .columns = {"x"}, .runs = std::move(runs)}).column<double>("x/tau")[0];
  };
  const double apart = tau(stack({Table({{"x", a}}), Table({{"x", b}})}, {"a", "b"}), {});
  CHECK(std::abs(apart - 19) < 5);
  CHECK(std::abs(tau(Table({{"seed", whose}, {"x", mixed}}), {}) - apart) < 1e-9);
  CHECK(std::abs(tau(Table({{"job", whose}, {"x", mixed}}), {"job"}) - apart) < 1e-9);
}

TEST_CASE("a series that is too short for its tau gets one warning, which names it") {
  Warned warned;
  warned.group(Table({{"fine", autoregressive(2000, 0.5, 5)}}), {.reducers = {"mcse"}});
  CHECK(warned.messages.empty());
  warned.group(Table({{"slow", autoregressive(2000, 0.99, 5)}}), {.reducers = {"mcse", "tau", "ess"}});
  CHECK(warned.messages.find("too short for its tau") == warned.messages.rfind("too short for its tau"));
  CHECK(warned.messages.find("'slow' (2000 values, tau") != std::string::npos);
}

TEST_CASE("burn_in counts rows, missing ones too") {
  std::vector<double> x = autoregressive(2000, 0, 6);
  std::fill_n(x.begin(), 100, 50.0);
  std::fill_n(x.begin(), 30, NAN);
  const auto rows = reduce(x, "burn_in").as<int>();
  CHECK(rows >= 100);
  x.erase(x.begin(), x.begin() + 30);
  CHECK(reduce(x, "burn_in").as<int>() == rows - 30);
}
