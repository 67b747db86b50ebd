// rank, join and vectorize.
#include <random>

#include "datafs/table/rank.hpp"
#include "datafs/table/vectorize.hpp"
#include "tests/support/support.hpp"

using Goal = Objective::Goal;

namespace {

Table sweep() {
  return Table({{"name", Names{"a", "b", "c", "d", "e"}},
                {"kind", Integers{1, 1, 2, 2, 2}},
                {"speed", Doubles{100, 400, 200, 90, not_a_number}},
                {"delay", Doubles{1, 8, 2.5, 2, 0.5}}});
}

std::string order(const RankOptions& options, const Table& rows = sweep()) {
  return std::string(rank(rows, options).column("name").text());
}

}  // namespace

TEST_CASE("rows are ranked by weighted objectives, passing before failing") {
  const std::vector<Objective> both = {{"speed", Goal::max}, {"delay", Goal::min}};
  CHECK(order({{{"speed", Goal::max}}}) == "bcade");
  CHECK(order({both}) == "acbde");
  CHECK(order({{{"speed", Goal::max, 3}, {"delay", Goal::min}}}) == "bcade");
  CHECK(order({both, {"speed >= 200", "delay <= 8"}}) == "cbade");
  CHECK(order({.objectives = both, .top = 2}) == "ac");
  CHECK(order({.objectives = both, .by = {"kind"}}) == "ac");
  CHECK(order({.objectives = both, .pareto = true}) == "acb");
  CHECK(order({.objectives = both, .require = {"speed != 100"}, .pareto = true}) == "cbd");
  const Table ranked = rank(sweep(), {{{"speed", Goal::max}}, {"delay < 2"}});
  CHECK(ranked.column<double>("score")[1] == Approx(4));
  CHECK(ranked.column("passes").as<Integers>() == Integers{1, 0, 0, 0, 0});
}

TEST_CASE("the direction can come from metadata") {
  const Store store(sweep().to_directory());
  CHECK(says(error_of([&] { rank(table(store)); }), "no objective"));
  store.set_meta("delay", "better", "min");
  CHECK(order({}, table(store)) == "eadcb");
}

TEST_CASE("one objective orders as its values do, and the front is what nothing dominates") {
  std::mt19937 random(4);
  for (int round = 0; round < 100; ++round) {
    Doubles x(12);
    Doubles y(12);
    for (std::size_t i = 0; i < x.size(); ++i) {
      x[i] = static_cast<double>(random() % 6) - round % 4 + 1;
      y[i] = 1e15 + static_cast<double>(random() % 6);
    }
    const Table rows({{"x", x}, {"y", y}});
    CHECK(rank(rows, {{{"x", Goal::max}}}).column("x") == rows.sort({{"x", true}}).column("x"));
    CHECK(rank(rows, {{{"y", Goal::min}}}).column("y") == rows.sort({"y"}).column("y"));
    const Table front = rows.filter([&](std::size_t a) {
      for (std::size_t b = 0; b < x.size(); ++b) {
        if (x[b] >= x[a] && y[b] <= y[a] && (x[b] != x[a] || y[b] != y[a])) return false;
      }
      return true;
    });
    const Table found = rank(rows, {.objectives = {{"x", Goal::max}, {"y", Goal::min}}, .pareto = true});
    CHECK(text(found.select({"x", "y"}).sort({"x"})) == text(front.sort({"x"})));
  }
}

TEST_CASE("a join keeps every left row, and refuses what is ambiguous") {
  const Table left({{"k", Doubles{2, 1, 7, not_a_number, 2}}, {"x", Integers{1, 2, 3, 4, 5}}});
  const Table right(
      {{"k", Array(Integers{1, 2, 0}).with_missing(std::vector<RowRange>{{2, 3}})}, {"x", Integers{10, 20, 30}}});
  CHECK(text(join(left, right, {"k"})) == "k x joined/x|2 1 20|1 2 10|7 3 NaN|NaN 4 NaN|2 5 20|");
  CHECK(says(error_of([&] { join(right, left, {"k"}); }), "several of its rows have k = 2"));
  CHECK(says(error_of([&] { join(left, Table({{"k", Names{"2"}}})); }), "the key 'k' is float64 on one side"));
}

TEST_CASE("vectorize binds values by name") {
  const Store store;
  store.set("x", Integers(1000, 2));
  const auto before = store.read<std::int64_t>("x");
  vectorize<const std::int64_t, std::int64_t, double>(store, {"x", "x", "out/y"}, 1000,
                                                      [](std::size_t i, auto old, auto x, auto y) {
                                                        x[i] = old[999 - i] + static_cast<std::int64_t>(i);
                                                        y[i] = 0.5;
                                                      });
  CHECK((before[999] == 2 && store.read<std::int64_t>("x")[999] == 1001));
  CHECK(store.get<Doubles>("out/y") == Doubles(1000, 0.5));
  const auto nothing = [](std::size_t, auto, auto) {};
  CHECK(error_of([&] { vectorize<double, const float>(store, {"new", "x"}, 1, nothing); }).code() == Errc::wrong_type);
  store.series<std::int64_t>("x").append_missing();
  CHECK(says(error_of([&] {
               vectorize<double, const std::int64_t>(store, {"new", "x"}, 1, nothing);
             }),
             "missing rows"));
  CHECK_FALSE(store.exists("new"));
}
