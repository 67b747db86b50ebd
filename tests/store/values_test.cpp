#include <fmt/format.h>

#include "datafs/store/limits.hpp"
#include "tests/support/support.hpp"

namespace {

template <class T>
T nth(int n) {
  if constexpr (std::is_same_v<T, std::string>) {
    return "é" + std::to_string(n);
  } else if constexpr (std::is_same_v<T, bool>) {
    return n % 2 == 1;
  } else {
    return T(static_cast<float>(n % 100));
  }
}

enum class Mode { train };
const char* to_string(Mode /*mode*/) { return "train"; }
enum class Layer { hidden };

}  // namespace

template <>
struct fmt::formatter<Layer> : fmt::formatter<fmt::string_view> {
  auto format(Layer /*layer*/, format_context& context) const {
    return formatter<string_view>::format("hidden", context);
  }
};

TEMPLATE_LIST_TEST_CASE("every type is set, appended, frozen and saved", "", ElementTypes) {
  const Store store;
  store.set("x", nth<TestType>(0));
  CHECK(store.status("x").dtype == dtype_of<TestType>);
  CHECK(store.status("x").shape.empty());
  const auto scalar = store.read<TestType>("x");
  const auto series = store.series<TestType>("x");
  std::vector<TestType> expected = {nth<TestType>(0)};
  for (int n = 1; n < 300; ++n) {
    expected.push_back(nth<TestType>(n));
    if (n % 2 == 0) {
      series.append(nth<TestType>(n));
    } else {
      store.append("x", nth<TestType>(n));
    }
  }
  CHECK((store.get<std::vector<TestType>>("x") == expected));
  CHECK((scalar.size() == 1 && scalar[0] == nth<TestType>(0)));

  series.append_missing(2);
  series.append(nth<TestType>(1));
  const auto view = series.read();
  CHECK((!view.is_missing(299) && view.is_missing(300) && view.is_missing(301) && !view.is_missing(302)));
  const Scratch scratch;
  save(store, scratch / "s.zip");
  CHECK((load(scratch / "s.zip").read("x") == view));
}

TEST_CASE("a value keeps its type, and converts only without loss") {
  const Store store;
  store.set("a/n", 1);
  store.set("a/n", 2.0);
  store.set("f", 1.0F);
  store.set("f", 0.1);
  store.set("u", std::uint8_t{1});
  store.set("big", std::numeric_limits<std::uint64_t>::max());
  CHECK(store.get<float>("f") == 0.1F);
  CHECK(store.get<std::complex<double>>("a/n") == 2.0);
  const Pinned before = store.pin();
  const Error error = error_of([&] { store.set("a/n", 2.5); });
  CHECK(error.what() == std::string("cannot set '/a/n': 2.5 does not fit in int32"));
  const std::vector<std::function<void()>> refused = {
      [&] { store.append("a/n", std::int64_t{1} << 31); },
      [&] { store.append("a/n", not_a_number); },
      [&] {
        store.append("a/n", Doubles{1, 2, 2.5});
      },
      [&] { store.series<int>("a/n").append(0x1p31); },
      [&] { store.set("a/n", "2"); },
      [&] { store.set("u", -1); },
      [&] { store.set("f", 1e300); },
      [&] { store.set("f", std::complex<double>(1, 1)); },
      [&] { store.get<int>("f"); },
      [&] { store.get<bool>("a/n"); },
      [&] { store.get<std::int64_t>("big"); },
      [&] { store.get<std::string>("f"); },
      [&] { store.read<double>("f"); },
      [&] { store.series<double>("f"); },
      [&] { auto guard = store.edit<double>("f"); },
      [&] { store.set("new/text", "\xFF"); },
  };
  for (const auto& work : refused) {
    const Error thrown = error_of(work);
    INFO(thrown.what());
    CHECK(thrown.code() == Errc::wrong_type);
    CHECK(thrown.path().starts_with('/'));
  }
  CHECK(differences(before, store.pin()).empty());
}

TEST_CASE("rows have one shape") {
  const Store store;
  const auto act = store.series<float>("act", {2, 3});
  act.append(std::vector<float>(6, 1));
  act.append(Array(Doubles(12, 2)).reshaped({2, 2, 3}));
  act.append_rows(Doubles(12, 3));
  CHECK(act.read().shape() == Shape{5, 2, 3});
  CHECK(error_of([&] { act.append(1.0F); }).code() == Errc::wrong_shape);
  CHECK(error_of([&] { act.append(Doubles(12)); }).code() == Errc::wrong_shape);
  CHECK(error_of([&] { act.append(Array(Doubles(6)).reshaped({3, 2})); }).code() == Errc::wrong_shape);
  CHECK(says(error_of([&] { store.series<float>("act", {3, 2}); }), "'/act'"));
  CHECK(error_of([&] { store.get<float>("act"); }).code() == Errc::wrong_shape);
  CHECK(act.rows() == 5);

  const auto flat = store.series<float>("flat");
  flat.append(std::span<const float>(act.read().data(), 4));
  CHECK(flat.read().shape() == Shape{4});
  store.append("one", 1);
  CHECK(store.status("one").shape == Shape{1});
  store.append("first", Doubles{1, 2});
  CHECK(store.status("first").shape == Shape{1, 2});
  CHECK(error_of([&] { store.series<float>("deep", Shape(limits::rank, 1)); }).code() == Errc::too_large);
}

TEST_CASE("what a reader holds never changes") {
  const Store store;
  const auto series = store.series<double>("x");
  std::vector<View<double>> views;
  for (int i = 0; i < 400000; ++i) {
    series.append(i);
    if (i % 50000 == 0) views.push_back(series.read());
  }
  store.copy("x", "y");
  CHECK(store.read<double>("y").data() == series.read().data());
  store.append("y", -1);
  series.append(-2);
  CHECK(store.read<double>("y").back() == -1);
  views.push_back(store.read<double>("x"));
  series.truncate(1);
  series.append(-3);
  store.edit<double>("x")[0] = -4;
  store.remove_all("/");
  for (const auto& view : views) {
    std::size_t wrong = 0;
    for (std::size_t i = 0; i < std::min<std::size_t>(view.size(), 400000); ++i)
      wrong += view[i] != static_cast<double>(i);
    CHECK(wrong == 0);
  }
}

TEST_CASE("an edit is in place unless the value is pinned") {
  const Store store;
  store.series<int>("x").append({1, 2, 3});
  const int* place = store.read<int>("x").data();
  {
    const auto guard = store.edit<int>("x");
    CHECK(guard.data() == place);
    guard[1] = 20;
    CHECK(error_of([&] { store.read("x"); }).code() == Errc::guarded);
    CHECK(error_of([&] { store.pin(); }).code() == Errc::guarded);
    CHECK(error_of([&] { store.append("x", 4); }).code() == Errc::guarded);
  }
  const auto view = store.read<int>("x");
  store.edit<int>("x")[1] = 200;
  CHECK(view[1] == 20);
  CHECK(store.read<int>("x")[1] == 200);
}

TEST_CASE("handles follow a rename, fail after a remove, and keep the tree alive") {
  std::optional<Store> store(std::in_place);
  const Dir dir = store->dir("a/b");
  const auto series = dir.series<int>("x");
  store->rename("a", "c");
  store.reset();
  series.append(1);
  CHECK(series.path() == "/c/b/x");
  CHECK(dir.get<int>("../b/./x") == 1);
  dir.remove_all("/c");
  CHECK(error_of([&] { series.append(2); }).what() == std::string("cannot append to '/c/b/x': it has been removed"));
  CHECK(error_of([&] { dir.set("y", 1); }).code() == Errc::removed);
  CHECK(error_of([] { Series<int>().append(1); }).code() == std::errc::bad_file_descriptor);
  STATIC_REQUIRE(!std::is_copy_constructible_v<Store>);
}

TEST_CASE("the generation changes on everything but an append") {
  const Store store;
  store.append("x", 1);
  const Status last = store.status("x");

  store.last_write_time("x", Time(std::chrono::hours(1)));
  CHECK(store.last_write_time("x") == Time(std::chrono::hours(1)));
  store.append("x", 2);
  CHECK(store.status("x").generation == last.generation);
  CHECK(store.last_write_time("x") > Time(std::chrono::hours(1)));
  for (const auto& change :
       std::vector<std::function<void()>>{[&] { store.truncate("x", 1); }, [&] { store.set("x", 3); },
                                          [&] { store.edit<int>("x")[0] = 1; }, [&] { store.set_meta("x", "k", 1); }}) {
    const std::uint64_t before = store.status("x").generation;
    change();
    CHECK(store.status("x").generation != before);
  }
  store.remove("x");
  store.append("x", 1);
  CHECK(store.status("x").id > last.id);
}

TEST_CASE("bad names are refused, and leave nothing behind") {
  const Store store;
  store.set("x", 1);
  store.dir("d.npy");
  for (const std::string& name :
       Names{std::string(241, 'n'), "tab\t", "\x7F", "\xC2\x85", "\xC0\x80", "\xED\xA0\x80", ".datafs.json"}) {
    CHECK(error_of([&] { store.set({"new", name}, 1); }).code() == Errc::bad_name);
  }
  CHECK(error_of([&] { store.set("x.npy", 1); }).code() == Errc::bad_name);
  CHECK(error_of([&] { store.write_file("x.npy", ""); }).code() == Errc::bad_name);
  CHECK(error_of([&] { store.rename("x", "d"); }).code() == Errc::bad_name);
  CHECK(error_of([&] { store.read("no/thing"); }).what() == std::string("cannot read '/no/thing': '/' has no 'no'"));
  CHECK(error_of([&] { store.open_dir("no"); }).code() == std::errc::no_such_file_or_directory);
  Path deep;
  for (std::size_t i = 0; i <= limits::depth; ++i) deep /= i;
  CHECK(error_of([&] { store.dir(deep); }).code() == Errc::too_large);
  CHECK(names(store) == Names{"x", "d.npy"});
  store.set(std::string(240, 'n'), 1);
  store.rename("x", "x.npy");
  CHECK(store.exists("x.npy"));
}

TEST_CASE("paths join text, integers and enums") {
  CHECK((Path("/log") / Mode::train / 3 / Layer::hidden).string() == "/log/train/3/hidden");
  CHECK(Path{"a/", Mode::train, -1}.string() == "a/train/-1");
  CHECK(Path("a") / "/b" == "/b");
  CHECK(Path("/a/b/").filename() == "b");
  CHECK(Path("/a").parent_path() == "/");
}

TEST_CASE("metadata keeps its order and types") {
  const Store store;
  store.set("x", 1);
  store.set_meta("x", "z", not_a_number);
  store.set_meta("x", "a", Meta::Object{{"$float", "nan"}});
  store.set_meta("x", "m",
                 Meta::List{1, 1.0, -0.0, std::numeric_limits<std::uint64_t>::max(), "\x01\"", true, nullptr});
  store.set_meta("x", "z", -std::numeric_limits<double>::infinity());
  const Meta meta = store.meta("x");
  CHECK(meta.items().front().first == "z");
  CHECK(meta["m"].list()[1].as<int>() == 1);
  CHECK(meta["absent"].is_null());
  const Scratch scratch;
  save(store, scratch / "m.zip");
  CHECK((load(scratch / "m.zip").meta("x") == meta));
  CHECK(error_of([&] { store.set_meta("x", "bad", "\xFF"); }).path() == "/x");
  CHECK((store.remove_meta("x", "a") && !store.remove_meta("x", "a")));
}

TEST_CASE("globs and iterators go in insertion order") {
  const Store store;
  for (const char* path : {"z/é/sse", "z/sse", "a/b/c/sse", "a/.hid/sse", "sse"}) store.set(path, 1);
  const auto matches = [&](const char* pattern) {
    std::string all;
    for (const Path& path : store.glob(pattern)) all += path.string() + ' ';
    return all;
  };
  CHECK(matches("**/sse") == "sse z/sse z/é/sse a/b/c/sse ");
  CHECK(matches("/*/?/*") == "/z/é/sse /a/b/c ");
  CHECK(matches("[a-c]/**") == "a/b a/b/c a/b/c/sse ");
  CHECK(matches("no/*").empty());
  store.reorder("", {"sse", "a"});
  std::string walked;
  for (auto it = store.recursive_directory_iterator(); it != DirectoryIterator(); ++it) {
    walked += std::to_string(it.depth()) + it->name + ' ';
    if (it->name == "b" || it->name == "z") it.disable_recursion_pending();
  }
  CHECK(walked == "0sse 0a 1b 1.hid 2sse 0z ");
  CHECK(error_of([&] { store.reorder("", {"z", "no"}); }).code() == std::errc::no_such_file_or_directory);
  CHECK(names(store) == Names{"sse", "a", "z"});
}

TEST_CASE("a row is appended whole or not at all, and columns stay aligned") {
  const Store store;
  store.set("constant", 7);
  store.append_row({{"a", 1}, {"b/c", "x"}});
  store.append_row({{"a", 2}, {"late", 0.5}});
  store.append_rows({{"late", Doubles{1, 2}}});
  const std::string expected = "constant a b/c late|7 1 x NaN|7 2  0.5|7 NaN  1|7 NaN  2|";
  CHECK(text(table(store)) == expected);
  CHECK(store.status("a").shape == Shape{4});
  CHECK(says(error_of([&] { store.append_row({{"new/one", 1}, {"late", 1}, {"a", 0.5}}); }), "'/a'"));
  CHECK(error_of([&] { store.append_rows({{"a", Doubles{1}}, {"late", Doubles{1, 2}}}); }).code() == Errc::wrong_shape);
  CHECK(text(table(store)) == expected);
  CHECK(!store.exists("new"));
}

TEST_CASE("misuse that compiles is an Error") {
  const Store store;
  store.set("d/x", {1.F, 2.F});
  CHECK(error_of([&] { store.get<std::span<const double>>("d/x"); }).code() == Errc::wrong_type);
  CHECK(store.get<std::span<const float>>("d/x")[1] == 2);
  CHECK(says(error_of([&] { table(store).column(5); }), "the table has 1 columns"));
  const Pinned twice{.children = {Pinned::value("x", 1), Pinned::value("x", "text")}};
  CHECK(says(error_of([&] { store.put("d", twice, CopyOptions::overwrite_existing); }), "occurs twice"));
}

TEST_CASE("a missing row that an edit fills is missing no more") {
  const Store store;
  store.series<int>("n").append_missing(3);
  store.edit<int>("n")[1] = 7;
  CHECK(store.read("n").missing_rows() == std::vector<RowRange>{{0, 1}, {2, 3}});
}

TEST_CASE("an adopted buffer is not copied or written to, and is let go of in the end") {
  const auto numbers = std::make_shared<std::array<double, 4>>(std::array{1.0, 2.0, 3.0, 4.0});
  const Store store;
  store.set("x", Array::adopt(DType::float64, {2, 2}, numbers->data(), numbers));
  CHECK(store.read<double>("x").data() == numbers->data());
  store.edit<double>("x")[0] = 9;
  CHECK(store.get<Doubles>("x") == Doubles{9, 2, 3, 4});
  CHECK(numbers->front() == 1);
  CHECK(numbers.use_count() == 1);
  CHECK(error_of([] { Array::adopt(DType::string, {1}, "a", nullptr); }).code() == Errc::wrong_type);
  CHECK(error_of([] { Array::adopt(DType::boolean, {2}, "\1\2", nullptr); }).code() == Errc::wrong_type);
  CHECK(error_of([] { Array::adopt(DType::int8, {1}, nullptr, nullptr); }).code() == std::errc::invalid_argument);
}

TEST_CASE("a series whose type is known only at run time keeps that type") {
  const Store store;
  const AnySeries series = store.any_series("x", DType::int16);
  series.append(2.0);
  series.append_missing();
  CHECK(error_of([&] { series.append(1 << 20); }).code() == Errc::wrong_type);
  CHECK(text(table(store)) == "x|2|NaN|");
  CHECK(series.read().dtype() == DType::int16);
  CHECK_THROWS_AS(AnySeries().append(1), Error);
}

TEST_CASE("numbers of a type that is known only at run time are copied and converted") {
  std::array<std::int16_t, 4> numbers = {1, 2, 3, 4};
  const Array copy = Array::copy_of(DType::int16, {2, 2}, numbers.data());
  numbers[3] = 0;
  CHECK(copy == Array(std::vector<std::int16_t>{1, 2, 3, 4}).reshaped({2, 2}));
  CHECK(error_of([&] { Array::copy_of(DType::string, {1}, numbers.data()); }).code() == Errc::wrong_type);

  const Store store;
  const AnySeries series = store.any_series("x", DType::uint8);
  for (int i = 0; i < 100; ++i) series.append(2.0);
  CHECK(error_of([&] { series.append(2.5); }).code() == Errc::wrong_type);
  CHECK(error_of([&] { series.append(-1); }).code() == Errc::wrong_type);
  CHECK(series.read() == Array(std::vector<std::uint8_t>(100, 2)));
}

TEST_CASE("an error has its parts, and metadata can lose a key") {
  const Error error(Errc::damaged, "read", "x", "why");
  CHECK(error.what() == std::string("cannot read 'x': why"));
  CHECK(Names{error.action(), error.path(), error.reason()} == Names{"read", "x", "why"});
  Meta meta = Meta::Object{{"unit", "mV"}, {"n", 1}};
  CHECK(meta.erase("unit"));
  CHECK(meta == Meta::Object{{"n", 1}});
}
