// Each quick way must give what the plain way does.
#include <bit>
#include <random>
#include <thread>

#include "datafs/log/log.hpp"
#include "datafs/table/detail/number_text.hpp"
#include "datafs/table/group.hpp"
#include "tests/support/faulty_disk.hpp"

namespace {

template <class T>
std::string written(T x) {
  std::array<char, detail::longest_number> out{};
  return {out.data(), detail::write_number(out.data(), x)};
}

}  // namespace

TEST_CASE("floats are laid out as fmt lays out doubles") {
  std::mt19937_64 random(1);
  Doubles samples = {0, -0.0, 5e-324, 1.7976931348623157e308, HUGE_VAL, -HUGE_VAL};
  for (int power = -8; power <= 20; ++power) {
    for (const char* digits : {"1", "1.5", "9.999999999999999", "1.2345678901234567", "-1.00000001"})
      samples.push_back(std::stod(fmt::format("{}e{}", digits, power)));
  }
  for (int i = 0; i < 100000; ++i) {
    samples.push_back(std::bit_cast<double>(random()));
    const auto few_bits = static_cast<double>((random() | 1ULL << 63) >> (11 + random() % 53));  // for ties
    samples.push_back(std::ldexp(few_bits, 4 - static_cast<int>(random() % 96)));
    samples.push_back(static_cast<double>(random() >> (random() % 64)) /
                      std::pow(10.0, static_cast<double>(random() % 24)));
  }
  std::string wrong;
  for (const double x : samples) {
    if (std::isnan(x)) continue;
    if (written(x) != fmt::format("{}", x)) wrong = written(x);
    const auto narrow = static_cast<float>(x);
    if (written(narrow) != fmt::format("{}", std::strtod(fmt::format("{}", narrow).c_str(), nullptr)))
      wrong = written(narrow);
  }
  CHECK(wrong.empty());
  CHECK(written(std::complex(-1.2345678901234567e-300, -123456789012345.67)) ==
        "-1.2345678901234568e-300-123456789012345.67j");
}

TEST_CASE("the numbers of a long text are rounded as strtod rounds them") {
  std::mt19937_64 random(3);
  std::string csv = "x,n\n";
  Doubles x;
  Integers n;
  for (int row = 0; row < 200000; ++row) {
    std::string word = std::to_string(random() >> (random() % 64) | 1);
    word.insert(1 + random() % word.size(), ".");
    if (row % 3 == 0)
      word += fmt::format(fmt::runtime(row % 2 == 0 ? "e{}" : "E{:+03}"), std::int64_t(random() % 580) - 295);
    if (row % 4 == 1) {  // next to halfway between two doubles, where rounding twice goes wrong
      const double low = std::stod(word);
      word = fmt::format("{:.18Le}", (static_cast<long double>(low) + std::nextafter(low, HUGE_VAL)) / 2);
    }
    if (random() % 2 == 0) word.insert(0, "-");
    x.push_back(std::stod(word));
    n.push_back(static_cast<std::int64_t>(random()) >> (random() % 64));
    csv += fmt::format("{},{}\n", word, n.back());
  }
  const Scratch scratch;
  write_bytes(scratch / "t.csv", csv);
  const Table read = datafs::table(load(scratch / "t.csv"));
  CHECK(std::ranges::equal(read.column("x").bytes().view(), Array(x).bytes().view()));
  CHECK(std::ranges::equal(read.column("n").bytes().view(), Array(n).bytes().view()));
}

TEST_CASE("a long CSV of numbers reads back whatever odd cell lies in it") {
  const auto [odd, expected] = GENERATE(Catch::Generators::table<std::string, double>({{"7", 7},
                                                                                       {"", not_a_number},
                                                                                       {"NA", not_a_number},
                                                                                       {" 2.5 ", 2.5},
                                                                                       {"\"3\"", 3},
                                                                                       {"+4", 4},
                                                                                       {"-inf", -HUGE_VAL}}));
  const Scratch scratch;
  std::string csv = "a,b\n";
  Doubles a;
  Doubles b;
  for (int row = 0; row < 60000; ++row) {
    a.push_back(row / 7.0);
    b.push_back(row == 41234 ? expected : -row / 3.0);
    csv += fmt::format("{},{}\n", a.back(), row == 41234 ? odd : fmt::format("{}", b.back()));
  }
  write_bytes(scratch / "t.csv", csv);
  CHECK(text(datafs::table(load(scratch / "t.csv"))) == text(Table({{"a", a}, {"b", b}})));
}

TEST_CASE("groups reduced where their rows lie equal groups reduced after sorting") {
  std::mt19937_64 random(2);
  const std::int64_t spacing = GENERATE(1, 2, 1000000007);
  Integers keys(600000);
  Doubles x(keys.size());
  for (std::size_t row = 0; row < keys.size(); ++row) {
    keys[row] = (static_cast<std::int64_t>(random() % 300) - 100) * spacing;
    x[row] = keys[row] == 0 || row % 11 == 0 ? not_a_number : 1e9 + static_cast<double>(random() % 1000) / 8;
  }
  const Table rows({{"key", keys}, {"x", x}});
  const Table scattered = group(rows, {.by = {"key"}}).sort({"key"});
  const Table sorted = group(rows.sort({"key"}), {.by = {"key"}});
  REQUIRE(scattered.rows() == 300);
  CHECK(diff(scattered.to_directory(), sorted.to_directory(), {.relative = 1e-12}).empty());
}

TEST_CASE("appending by a well-used path follows renames and removals") {
  const Store store;
  const auto append_many = [&](const Dir& dir, std::string_view path) {
    for (int i = 0; i < 2000; ++i) dir.append(path, 1.0);
  };
  append_many(store, "a/x");
  store.rename("a", "b");
  append_many(store, "a/x");
  append_many(store.dir("b"), "a/x");
  store.remove("a/x");
  append_many(store, "a/x");
  std::thread([&] { store.rename("b/x", "a/x"); }).join();
  store.append("a/x", 2.0);
  CHECK(store.read<double>("a/x").size() == 2001);
  CHECK(store.read<double>("b/a/x").size() == 2000);
  CHECK_FALSE(store.exists("b/x"));
}

TEST_CASE("a log that has run long still marks unset stats as missing, and sees changes from other threads") {
  const Store store;
  const Log log(store, {"epoch", "trial"});
  auto real = log.stat<float>("real");
  auto whole = log.stat<std::int16_t>("whole");
  for (int row = 0; row < 6000; ++row) {
    if (row % 1000 != 998) real = row;
    if (row % 1000 != 999) whole = row;
    if (row == 3500) std::thread([&] { log.stat<double>("late") = 1; }).join();
    log.end("trial");
  }
  const Table trials = table(store.dir("trial"));
  CHECK(
      text(trials.slice(2997, 3001)) ==
      "epoch trial real whole late|0 2997 2997 2997 NaN|0 2998 NaN 2998 NaN|0 2999 2999 NaN NaN|0 3000 3000 3000 NaN|");
  CHECK(text(describe(trials, {"count"})) == "name count|epoch 6000|trial 6000|real 5994|whole 5994|late 1|");
  std::thread([&] { store.remove("trial/real"); }).join();
  CHECK(error_of([&] { log.end("trial"); }).code() == Errc::removed);
}

TEST_CASE("a write that fails behind a large save fails the save, and leaves the old file") {
  const Scratch scratch;
  const Store store;
  store.set("x", 1.0);
  save(store, scratch / "a.zip");
  const std::string before = read_bytes(scratch / "a.zip");
  store.set("x", Doubles(1 << 20, 0.5));
  store.set("y", Doubles(1 << 17, 1.5));
  FaultyDisk disk(scratch.path);
  for (int failing = 2; failing < 8; ++failing) {  // the steps before these remove and create the temporary file
    int step = 0;
    disk.before_step = [&] { return step++ == failing; };
    CHECK(says(error_of([&] { save(store, scratch / "a.zip"); }), "an injected fault"));
    CHECK(read_bytes(scratch / "a.zip") == before);
  }
  disk.before_step = [] { return false; };
  save(store, scratch / "a.zip");
  CHECK(differences(store.pin(), load(scratch / "a.zip").pin()).empty());
}
