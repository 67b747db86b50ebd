#include <bit>
#include <random>

#include "datafs/stats/threads.hpp"
#include "datafs/store/limits.hpp"
#include "tests/support/sample.hpp"
#include "tests/support/support.hpp"

namespace {

Store sample() {
  Store store;
  fill_sample(store);
  std::mt19937 random(1);
  std::vector<float> noise(300000);
  for (float& x : noise) x = static_cast<float>(random() % 1000);
  store.set("noise", std::move(noise));
  return store;
}

}  // namespace

TEST_CASE("a store comes back whole from a snapshot or a folder") {
  const Scratch scratch;
  const Store store = sample();
  const fs::path path = scratch / GENERATE("s.zip", "s.npz", "folder");
  save(store, path, {.compress = GENERATE(false, true)});
  CHECK(differences(store.pin(), load(path, {.map = GENERATE(false, true)}).pin()).empty());
  CHECK(std::distance(fs::directory_iterator(scratch.path), {}) == 1);
}

TEST_CASE("a stored value is mapped on request, and saving over its file works") {
  const Scratch scratch;
  save(sample(), scratch / "s.zip");
  const Store loaded = load(scratch / "s.zip", {.map = true});
  const auto noise = loaded.read<float>("noise");
  CHECK(reinterpret_cast<std::uintptr_t>(noise.data()) % 64 == 0);
  CHECK(read_bytes("/proc/self/maps").find((scratch / "s.zip").string()) != std::string::npos);
  loaded.append("noise", -1);
  loaded.edit<int>("params/epochs")[0] = 7;
  save(loaded, scratch / "s.zip");
  CHECK(differences(loaded.pin(), load_pinned(scratch / "s.zip")).empty());
  CHECK((noise == sample().read("noise")));
}

TEST_CASE("equal stores give equal bytes, in any time zone and on any number of threads") {
  const Scratch scratch;
  const SaveOptions options{.compress = GENERATE(false, true)};
  save(sample(), scratch / "first.zip", options);
  std::size_t threads = 1;
  for (const char* zone : {"AAA-14", "BBB+11:30", "EST5EDT,J1/0,J300"}) {
    setenv("TZ", zone, 1);
    tzset();
    set_max_threads(threads++);
    save(threads % 2 == 0 ? sample() : load(scratch / "first.zip"), scratch / "again.zip", options);
    CHECK((read_bytes(scratch / "again.zip") == read_bytes(scratch / "first.zip")));
  }
  unsetenv("TZ");
  set_max_threads(0);
}

TEST_CASE("one long string among a million short ones blows up nothing") {
  const Scratch scratch;
  const Store store;
  Names strings(1000000, "ab");
  strings[500].assign(1000000, 'x');
  store.set("s", strings);
  save(store, scratch / "s.zip");
  CHECK(fs::file_size(scratch / "s.zip") < 11100000);
  CHECK((load(scratch / "s.zip").read("s") == store.read("s")));
}

TEST_CASE("only a filter drops saved data, and an empty store is a snapshot too") {
  const Scratch scratch;
  save(sample(), scratch / "s.zip",
       {.keep = [](const Path& path, const Pinned&) { return path.string().starts_with("odd"); }});
  CHECK(names(load(scratch / "s.zip")) == Names{"odd"});
  CHECK(load(scratch / "s.zip").exists("odd/secret"));
  save(Store(), scratch / "s.zip");
  CHECK(load(scratch / "s.zip").is_empty());
}

TEST_CASE("damage is an error that names the member, and spares the others") {
  const Scratch scratch;
  save(sample(), scratch / "s.zip", {.compress = GENERATE(false, true)});
  std::string bytes = read_bytes(scratch / "s.zip");
  bytes[bytes.size() / 2] ^= 1;
  write_bytes(scratch / "s.zip", bytes);
  const Store loaded = load(scratch / "s.zip");
  CHECK(loaded.status("noise").shape == Shape{300000});
  const Error error = error_of([&] { loaded.read("noise"); });
  CHECK((error.code() == Errc::damaged && says(error, "s.zip/noise.npy")));
  CHECK(loaded.get<int>("params/epochs") == 50);
  CHECK(error_of([&] { save(loaded, scratch / "s.zip"); }).code() == Errc::damaged);
  CHECK((read_bytes(scratch / "s.zip") == bytes));

  write_bytes(scratch / "cut.zip", bytes.substr(0, 1000));
  CHECK(says(error_of([&] { load(scratch / "cut.zip"); }), "cut.zip': it is not a zip archive, or has lost its end"));
  CHECK(error_of([&] { load(scratch / "none.zip"); }).code() == std::errc::no_such_file_or_directory);
  CHECK(says(error_of([&] { save(Store(), scratch / "none.zip/log"); }), "there is no folder 'none.zip'"));
}

TEST_CASE("through text, no number and no string changes") {
  const Scratch scratch;
  std::mt19937_64 random(1);
  Doubles numbers = {
      -0.0, 5e-324, 1.7976931348623157e308, not_a_number, -std::numeric_limits<double>::infinity(), 9007199254740994.0,
      1e22};
  Names strings = {"",   " pad ",         "NA",   "007", "1e5", "true", "#x",   "a\tb", "a,b;c",
                   "\"", "line\r\nbreak", "=1+1", "'=1", "'",   "1,5",  "日本", "s",    "@"};
  while (numbers.size() < strings.size()) numbers.push_back(std::bit_cast<double>(random() >> 2));
  const std::array<RowRange, 1> gap = {{{0, 1}}};
  const Row columns = {{"x", numbers},
                       {"s", strings},
                       {"id", Array(Integers(18, -9007199254740993)).with_missing(gap)},
                       {"=2", Names(18, "12")},
                       {"z", std::vector(18, std::complex(1.5, -0.0))},
                       {"#t", Array(Doubles(36, 0.5)).reshaped({18, 2})},
                       {"u", std::vector(18, ~std::uint64_t{0})},
                       {"5", std::vector<bool>(18, true)},
                       {"gap", Array(strings).with_missing(gap)}};
  const fs::path path = scratch / GENERATE("t.tsv", "t.csv");
  // All of them, and each alone, where there is no separator to go by.
  for (std::size_t i = 0; i <= columns.size(); ++i) {
    const Table written(i == columns.size() ? columns : Row{columns[i]});
    save(written, path);
    INFO(read_bytes(path));
    CHECK(differences(written.to_directory(), load_pinned(path, {.warn = [](const std::string&) {}})).empty());
  }
}

TEST_CASE("whatever save writes opens again") {
  const Scratch scratch;
  const auto saved = [&](std::vector<Pinned> children, const Meta& meta) {
    children.back().set_meta(meta);
    save(Pinned{.children = std::move(children)}, scratch / "s.zip");
  };
  const Meta large = Meta::Object{{"preamble", std::string(limits::meta_bytes + 1, 'x')}};
  saved({Pinned::value("x", 1)}, large);
  CHECK((load(scratch / "s.zip").meta("x") == large));

  Meta deep;
  for (std::size_t i = 0; i < limits::meta_depth + 9; ++i) deep = Meta::Object{{"k", deep}};
  CHECK(says(error_of([&] { saved({Pinned::value("x", 1)}, deep); }), "nests more than 64"));
  CHECK(says(error_of([&] { saved({Pinned::value("x", 1)}, Meta::Object{{"k", "\xFF"}}); }), "not UTF-8"));
  CHECK(says(error_of([&] { saved({Pinned::value("x", 1), Pinned{.name = "x"}}, {}); }), "occurs twice"));
  CHECK(says(error_of([&] { saved({Pinned::value("x", 1), Pinned{.name = "x.npy"}}, {}); }), "would clash"));
}
