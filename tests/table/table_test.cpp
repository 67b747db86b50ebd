#include "datafs/table/expression.hpp"
#include "datafs/table/group.hpp"
#include "tests/support/support.hpp"

namespace {

Table trials() {
  return Table({{"run", Integers{1, 0, 1, 0, 2}},
                {"mode", Names{"b", "a", "b", "b", "a"}},
                {"sse", Doubles{1, 2, 3, not_a_number, 5}}});
}

}  // namespace

TEST_CASE("making a table never resizes a value") {
  const Store store;
  store.set("long", {1, 2, 3});
  store.set("sub/short", {7, 8});
  store.set("k", "x");
  store.set("secret", {1, 2, 3, 4});
  store.set_meta("secret", "hidden", true);
  store.write_file("notes", "plain");
  const Pinned before = store.pin();
  CHECK(text(table(store)) == "long sub/short k|1 7 x|2 8 x|3 NaN x|");
  CHECK(text(table(store, {.short_columns = ShortColumns::repeat})) == "long sub/short k|1 7 x|2 8 x|3 7 x|");
  CHECK(text(table(store, {.short_columns = ShortColumns::cut})) == "long sub/short k|1 7 x|2 8 x|");
  CHECK(text(table(store, {.keep = [](const Path& path, const Pinned&) { return path != "long"; }})) ==
        "sub/short k|7 x|8 x|");
  CHECK(text(table(store).sort({{"long", true}}).select({"sub"})) == "sub/short|NaN|8|7|");
  CHECK(differences(before, store.pin()).empty());
  CHECK(table(store).column<int>("long").data() == store.read<int>("long").data());
}

TEST_CASE("the counter 12346 prints as 12346, and every number as its shortest") {
  const Table numbers(
      {{"i", 12346}, {"f", 12346.0F}, {"d", 0.1 + 0.2}, {"g", 0.1F}, {"z", std::complex<float>(1, -2)}, {"b", true}});
  CHECK(text(numbers) == "i f d g z b|12346 12346 0.30000000000000004 0.1 1-2j true|");
  CHECK(text(Table({{"act", Array(Integers{1, 2}).reshaped({1, 1, 2})}})) == "act[0,0] act[0,1]|1 2|");
}

TEST_CASE("sorting is stable, puts missing last, and composes with filters") {
  CHECK(text(trials().sort({{"sse", true}}).select({"sse"})) == "sse|5|3|2|1|NaN|");
  const Table sorted = trials().sort({"mode", {"run", true}});
  CHECK(text(sorted) == "run mode sse|2 a 5|0 a 2|1 b 1|1 b 3|0 b NaN|");
  CHECK(text(sorted.slice(1, 5).with_column("n", Integers{1, 2, 3, 4}).filter([](std::size_t row) {
          return row % 2 == 1;
        })) == "run mode sse n|1 b 1 2|0 b NaN 4|");
  CHECK(says(error_of([] { trials().column("nope"); }), "run, mode, sse"));
}

TEST_CASE("a last group of one row is kept") {
  CHECK(text(group(trials(), {.by = {"run"}})) ==
        "run sse/mean sse/sd sse/sem sse/count sse/err|1 2 1.4142135623730951 1 2 1|0 2 NaN NaN 1 NaN|2 5 NaN NaN 1 "
        "NaN|");
  CHECK(text(group(trials(), {{"mode", "run"}, {"max"}})) == "mode run sse/max|b 1 3|a 0 2|b 0 NaN|a 2 5|");
  CHECK(text(group(trials(), {{"sse"}, {"first"}, {"mode"}}).slice(3, 4)) == "sse mode/first|NaN b|");
  CHECK(text(group(trials().slice(0, 0), {{"run"}, {"mean"}})) == "run sse/mean|");
  CHECK(text(describe(trials(), {"count", "mean"})) == "name count mean|run 5 0.8|sse 4 2.75|");
}

TEST_CASE("a directory is aggregated into another, again and again") {
  const Store store;
  store.put("trial", trials().to_directory());
  aggregate(store.dir("trial"), store.dir("by"), {{"mode"}, {"sum"}, {"sse"}});
  store.dir("trial").append_row({{"mode", "c"}, {"sse", 9}});
  aggregate(store.dir("trial"), store.dir("by"), {{"mode"}, {"sum"}, {"sse"}});
  CHECK(store.get<Doubles>("by/sse/sum") == Doubles{4, 7, 9});
}

TEST_CASE("any column names survive a directory, in order") {
  const Names odd = {"a",
                     "a/b",
                     "x/1",
                     "y",
                     "x/2",
                     "tab\t",
                     "/lead",
                     "p//q",
                     "..",
                     "y.npy",
                     std::string(300, 'n'),
                     std::string(301, 'n'),
                     "n/e/s/t"};
  Row columns;
  for (const std::string& name : odd) columns.emplace_back(name, Integers{1});
  const Store store(Table(columns).to_directory());
  CHECK(table(store).names() == odd);
  CHECK(store.exists("n/e/s/t"));
}

TEST_CASE("stacking widens types, and never rounds an integer") {
  const Table a({{"x", std::vector{1}}, {"id", Integers{(std::int64_t{1} << 53) + 1}}});
  const Table b({{"id", Doubles{0.5}}, {"x", Doubles{2.5}}, {"only", Names{"s"}}});
  CHECK(text(stack({a, b}, {"a", "b"})) == "source x id only|a 1 \"9007199254740993\" |b 2.5 \"0.5\" s|");
}

TEST_CASE("expressions") {
  const Table t({{"a", Integers{7, -7}},
                 {"sse/mean", std::vector{0.1F, std::nanf("")}},
                 {"odd name", Names{"it's", "x"}},
                 {"v", Array(Integers{1, 2, 3, 4}).reshaped({2, 2})}});
  const auto [expression, expected] = GENERATE(Catch::Generators::table<const char*, const char*>({
      {"1 + 2 * 3 ^ 2", "19|"},
      {"-2 ** 2 + 2 ^ -1 + 2^3^2", "508.5|"},
      {"a / 2", "3.5|-3.5|"},
      {"a // 2 * 10 + a % 2", "31|-39|"},
      {"a // 0", "NaN|NaN|"},
      {"9007199254740993 + a > 9007199254740999", "true|false|"},
      {"sse/mean == 0.1", "true|NaN|"},
      {"a < 0 or sse/mean > 1", "false|true|"},
      {"not a < 0 and true", "true|false|"},
      {"-10 < a < 0", "false|true|"},
      {"`odd name` == 'it''s'", "true|false|"},
      {"if(isnan(sse/mean), a/a, 0)", "0|1|"},
      {"v[1] * max(a, 0) - mean(v)", "11.5|-2.5|"},
      {"len(`odd name`) + contains(`odd name`, \"x\")", "4|2|"},
  }));
  CHECK(text(Table({{"r", evaluate(t, expression)}})) == std::string("r|") + expected);
}

TEST_CASE("a faulty expression says what is wrong") {
  const auto [expression, cause] = GENERATE(Catch::Generators::table<std::string, const char*>({
      {"run +", "it ends where a value"},
      {"run 2", "'2' stands where an operator"},
      {"nope > 1", "the table has run, mode"},
      {"mode > 1", "text cannot be compared"},
      {"foo(run)", "no function 'foo'"},
      {"run", "not one true or false"},
      {"'open", "not closed"},
      {"run * 9223372036854775807 > 0", "does not fit in int64"},
      {std::string(5000, '('), "nests more than"},
  }));
  const std::string condition = expression;
  const Error error = error_of([&] { static_cast<void>(where(trials(), condition)); });
  INFO(error.what());
  CHECK(says(error, cause));
}

TEST_CASE("groups keep the order of their rows, also when several threads deal them out") {
  constexpr std::int64_t rows = 1'100'000;
  Integers keys(rows);
  Integers x(rows);
  for (std::int64_t row = 0; row < rows; ++row) {
    keys[static_cast<std::size_t>(row)] = (2 + row) % 3;
    x[static_cast<std::size_t>(row)] = row;
  }
  const Reducer rises("rises", [](std::span<const double> v) { return std::ranges::is_sorted(v) ? 1 : 0; });
  const GroupOptions options{.by = {"key"}, .reducers = {"first", "last", "count", rises}};
  CHECK(text(group(Table({{"key", keys}, {"x", x}}), options)) ==
        "key x/first x/last x/count x/rises|2 0 1099998 366667 1|0 1 1099999 366667 1|1 2 1099997 366666 1|");
}

TEST_CASE("columns are found by name after they are selected, added and replaced") {
  const Table wide({{"b/y", 1}, {"a", 2}, {"b/x", 3}, {"b-c", 4}, {"b*", 5}});
  CHECK(wide.select({"b", "a"}).names() == Names{"b/y", "b/x", "a"});
  CHECK(wide.select({"b*"}).names() == Names{"b*"});
  CHECK(wide.select({"b?c", "*/x"}).names() == Names{"b-c", "b/x"});
  const Table changed = wide.select({"b/x", "a"}).with_column("new", 6).with_column("a", 7).with_column("new", 8);
  CHECK(text(changed) == "b/x a new|3 7 8|");
  CHECK(changed.position("new") == 2);
  CHECK(!changed.contains("b/y"));
}

TEST_CASE("rows are taken by number, and one that is none is missing") {
  const Table taken = trials().select({"run", "sse"}).take({4, Array::no_row, 0});
  CHECK(text(taken) == "run sse|2 5|NaN NaN|1 1|");
  CHECK(text(taken.loaded()) == text(taken));
}
