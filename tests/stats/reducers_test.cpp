#include <bit>
#include <random>
#include <set>

#include "datafs/stats/reducer.hpp"
#include "datafs/stats/threads.hpp"
#include "tests/support/support.hpp"

namespace {

double of(const Array& array, const Reducer& reducer) { return reduce(array, reducer).as<double>(); }

}  // namespace

TEST_CASE("the median of one value is that value") {
  for (const char* name : {"median", "q1", "q3", "p0", "p100", "mode"}) CHECK(of(Doubles{4.5}, name) == 4.5);
}

TEST_CASE("the mean of integers is not truncated") {
  CHECK(of(std::vector{1, 2}, "mean") == 1.5);
  CHECK(of(std::vector{true, false, false, false, false}, "mean") == 0.2);
}

TEST_CASE("identical runs have their own value as mean, and sd exactly 0") {
  for (const double value : {0.1, 1e-7, 12345.678, -1.0 / 3, 1e150}) {
    for (const std::size_t count : {2, 3, 7, 1000, 1025, 600001}) {
      const Summary summary = summarize(Doubles(count, value));
      CHECK((summary.mean == value && summary.sd == 0 && summary.sem == 0 && summary.count == count));
    }
  }
}

TEST_CASE("what is undefined is NaN, never 0") {
  for (const char* name :
       {"mean", "sd", "var_pop", "min", "max_abs", "first", "median", "mode", "skew", "zero_ratio"}) {
    CHECK(std::isnan(of(Doubles{}, name)));
    CHECK(std::isnan(of(Array::blank(DType::int32, 3), name)));
  }
  CHECK(std::isnan(of(Doubles{1, not_a_number}, "sd")));
  CHECK(std::isnan(of(Doubles{2, 2}, "kurtosis")));
  constexpr double inf = std::numeric_limits<double>::infinity();
  CHECK(of(Doubles{1, inf}, "mean") == inf);
  CHECK(of(Doubles{1, inf, inf}, "q3") == inf);
  CHECK(std::isnan(of(Doubles{1, inf}, "sd")));
}

TEST_CASE("large integers stay exact") {
  constexpr std::int64_t big = (std::int64_t{1} << 62) + 1;
  CHECK(reduce(Integers{big, big, -big, 2}, "sum").as<std::int64_t>() == big + 2);
  CHECK(reduce(Integers{big, big + 1}, "max").as<std::int64_t>() == big + 1);
  CHECK(of(Integers{big, big + 1, big + 2}, "sd") == 1);
  CHECK(error_of([] { reduce(Integers{big, big}, "sum"); }).code() == Errc::too_large);
}

TEST_CASE("any number of threads gives the same bits") {
  std::mt19937 random(1);
  std::normal_distribution<double> normal(1e6, 1);
  Doubles x(1500003);
  for (double& value : x) value = random() % 100 == 0 ? not_a_number : normal(random);
  const Array array = std::move(x);
  std::set<std::pair<std::uint64_t, std::uint64_t>> results;
  for (const std::size_t threads : {1, 2, 7, 0}) {
    set_max_threads(threads);
    results.emplace(std::bit_cast<std::uint64_t>(of(array, "mean")), std::bit_cast<std::uint64_t>(of(array, "sd")));
  }
  CHECK(results.size() == 1);
}

TEST_CASE("reducers work per cell, and skip missing rows") {
  const std::array<RowRange, 1> gap = {{{1, 2}}};
  const Array cells = Array(std::vector{1, 10, 0, 0, 3, 30}).reshaped({3, 2}).with_missing(gap);
  CHECK(reduce(cells, "mean").as<Doubles>() == Doubles{2, 20});
  CHECK(reduce(cells, "min").as<Integers>() == Integers{1, 10});
  CHECK(summarize(cells).mean == 11);
  CHECK(reduce(Names{"b", "a", "b"}, "mode").as<std::string>() == "b");
  CHECK(says(error_of([] { reduce(Names{"a"}, "mean"); }), "mean does not apply to string"));
}

TEST_CASE("a streak and a window count back over gaps, and look no further") {
  const Store store;
  const auto x = store.series<int>("x");
  x.append_rows(std::vector<int>(5000, 1));
  for (int length = 0; length < 130; ++length) {
    int looks = 0;
    CHECK(of(x.read(), streak([&](double v) { return ++looks > 0 && v == 0; })) == length);
    CHECK(looks == length + 1);
    CHECK(of(x.read(), mean_last(200)) == (200 - length) / 200.0);
    x.append(0);
    x.append_missing(static_cast<std::size_t>(length % 3));
  }
  CHECK(of(Doubles(100, 0), streak([](double v) { return v == 0; })) == 100);
  CHECK(std::isnan(of(Doubles{1}, mean_last(0))));
}

TEST_CASE("conditions, windows and users' own") {
  const Doubles x = {3, not_a_number, 0, 1, 0, not_a_number, 0};
  const auto is_zero = [](double v) { return v == 0; };
  CHECK(of(x, first_row(is_zero)) == 2);
  CHECK(std::isnan(of(Doubles{1}, first_row(is_zero))));
  CHECK(of(x, streak(is_zero)) == 2);
  CHECK(of(x, "mean_last4") == 0.25);
  register_reducer({"spread", [](std::span<const double> v) { return std::ranges::max(v) - std::ranges::min(v); }});
  CHECK(of(x, "spread") == 3);
  for (const char* taken : {"mean", "tau", "p50"})
    CHECK(error_of([&] { register_reducer(Reducer("sum").named(taken)); }).code() == Errc::bad_name);
  CHECK(says(error_of([] { reduce(Doubles{}, "p101"); }), "median"));
}
