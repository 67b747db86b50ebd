// Missing rows cost about a bit each, wherever they are.
#include <malloc.h>

#include <random>

#include "datafs/io/autosave.hpp"
#include "tests/support/gapped.hpp"
#include "tests/support/support.hpp"

namespace {

std::vector<bool> flags_of(const Array& array) {
  std::vector<bool> flags(array.rows());
  for (const RowRange& range : array.missing_rows())
    std::fill_n(flags.begin() + static_cast<int>(range.begin), range.end - range.begin, true);
  return flags;
}

}  // namespace

TEST_CASE("missing rows stay right through appends, slices and cuts of any length") {
  std::mt19937 random(GENERATE(1, 2, 3));
  const Store store;
  const auto series = store.series<std::int8_t>("x");
  std::vector<bool> model;
  std::vector<std::pair<Array, std::vector<bool>>> held;
  for (int step = 0; step < 600; ++step) {
    const std::size_t count = random() % (step % 2 == 0 ? 3 : 140);
    const std::size_t begin = random() % (model.size() + 1);
    const std::size_t end = std::min(model.size(), begin + count);
    const std::vector<bool> part(model.begin() + static_cast<int>(begin), model.begin() + static_cast<int>(end));
    const auto operation = random() % 9;
    if (operation < 3) {
      series.append_missing(count);
      model.resize(model.size() + count, true);
    } else if (operation < 6) {
      for (std::size_t i = 0; i < count; ++i) series.append(1);
      model.resize(model.size() + count, false);
    } else if (operation < 8) {
      held.emplace_back(series.read(), model);
      series.append_rows(series.read().slice(begin, end));
      model.insert(model.end(), part.begin(), part.end());
    } else {
      series.truncate(end);
      model.resize(end);
    }
    const Array now = series.read();
    REQUIRE((flags_of(now) == model));
    REQUIRE(now.has_missing_rows() == (std::ranges::count(model, true) != 0));
    REQUIRE(now == now.with_missing(now.missing_rows()));
  }
  CHECK(std::ranges::all_of(held, [](const auto& it) { return flags_of(it.first) == it.second; }));
}

TEST_CASE("every other row missing costs about a bit a row in memory, in the journal and in the file") {
  constexpr std::size_t rows = 200000;
  const Scratch scratch;
  const fs::path path = scratch / "run.zip";
  const Store store;
  const auto series = store.series<bool>("x");
  Autosave autosave(store, path, {.interval = std::chrono::hours(1)});
  const auto heap = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  const std::size_t before = heap();
  for (std::size_t row = 0; row < rows; row += 2) {
    series.append_missing();
    series.append(row % 3 == 0);
    if (row % 4000 == 0) autosave.flush();
  }
  autosave.flush();
  CHECK(heap() < before + 2 * rows);
  CHECK(fs::file_size(path) < 3 * rows);
  CHECK(differences(store.pin(), load_pinned(path)).empty());
  autosave.close();
  CHECK(fs::file_size(path) < rows * 6 / 5);
  CHECK(load(path).read("x") == series.read());
  save(load(path), scratch / "again.zip");
  CHECK((read_bytes(scratch / "again.zip") == read_bytes(path)));
}

TEST_CASE("the files of format version 2 open") {
  const Store store;
  fill_gapped(store);
  for (const char* name : {"stored.zip", "killed.zip"})
    CHECK(differences(store.pin(), load_pinned(fs::path(DATAFS_SOURCE_DIR) / "tests/fixtures/v2" / name)).empty());
}
