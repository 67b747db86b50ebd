// A NaN that a program appends, or sets as a scalar, has failed.
#include "datafs/store/failures.hpp"

#include "tests/support/support.hpp"

using datafs::detail::count_failed;

TEST_CASE("a NaN has failed however it is appended") {
  const Store store;
  const auto plain = store.series<double>("plain");
  const auto narrow = store.series<std::complex<float>>("narrow");
  const auto cell = store.series<float>("cell", {2});
  const AnySeries any = store.any_series("any", DType::float64);
  const AnySeries converted = store.any_series("converted", DType::float32);
  const Dir trials = store.dir("trials");
  constexpr std::size_t rounds = 600;  // so that the quick ways are taken too
  for (std::size_t i = 0; i < rounds; ++i) {
    plain.append(not_a_number);
    narrow.append(-not_a_number);
    cell.append(Doubles{1, not_a_number});
    any.append(not_a_number);
    converted.append(not_a_number);
    store.append("by_path", not_a_number);
  }
  for (const char* name : {"plain", "narrow", "cell", "any", "converted", "by_path"})
    CHECK(count_failed(store.read(name)) == rounds);

  const Doubles rows = {1, not_a_number};
  plain.append_missing();
  plain.append_rows(rows);
  any.append_rows(Array::copy_of(DType::float64, {2}, rows.data()).astype(DType::float32));
  trials.append_rows({{"x", rows}});
  CHECK(plain.read().is_missing(rounds));
  CHECK(count_failed(plain.read()) == rounds + 1);
  CHECK(count_failed(any.read()) == rounds + 1);
  CHECK(count_failed(trials.read("x")) == 1);
  CHECK(count_failed(rows) == 0);
}

TEST_CASE("a scalar that is set to NaN has failed, and an array keeps its bits") {
  const Store store;
  store.set("narrow", 1.0F);
  store.set("narrow", not_a_number);
  store.set("new", not_a_number);
  store.set("row", {not_a_number});
  store.set_all({{"one", not_a_number}, {"many", Doubles{1, not_a_number}}});
  for (const char* name : {"narrow", "new", "one"}) CHECK(count_failed(store.read(name)) == 1);
  for (const char* name : {"row", "many"}) CHECK(count_failed(store.read(name)) == 0);
}

TEST_CASE("what is read from a store or a table keeps its gaps and its failed numbers") {
  const Store from;
  from.set("x", {1.0, not_a_number});
  from.append("x", not_a_number);
  const Array x = from.read("x");
  REQUIRE((x.is_missing(1) && count_failed(x) == 1));

  const Store to;
  to.series<double>("read").append(x);
  to.series<double>("view").append_rows(from.read<double>("x").astype(DType::float32));
  to.series<double>("pinned").append_rows(from.pin("x").elements());
  to.dir("table").append_rows({{"x", Table({{"x", Doubles(x.as<Doubles>())}}).column("x")}});
  for (const char* name : {"read", "view", "pinned", "table/x"}) CHECK(to.read(name) == x);
  to.set("gap", x.slice(1, 2).reshaped({}));
  CHECK(to.read("gap").is_missing(0));
}
