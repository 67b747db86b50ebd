// Snapshots and CSV.
#include <fstream>

#include "datafs/io/io.hpp"
#include "datafs/stats/reducer.hpp"
#include "tests/bench/job.hpp"

namespace bench {
namespace {

double sum_of(const Dir& dir) {
  double total = 0;
  for (const Pinned& value : dir.pin().children) total += reduce(value.elements(), "sum").as<double>();
  return total;
}

Result write_bare(const Dir& dir) {
  const Pinned pinned = dir.pin();
  Result result = timed([&] {
    std::ofstream file("bare", std::ios::binary);
    for (const Pinned& value : pinned.children) file << value.array.bytes().view();
    file.close();
    sync_file("bare");
    return 0;
  });
  std::vector<double> numbers(fs::file_size("bare") / sizeof(double));
  std::ifstream("bare", std::ios::binary)
      .read(reinterpret_cast<char*>(numbers.data()), static_cast<std::streamsize>(fs::file_size("bare")));
  result.check = reduce(std::move(numbers), "sum").as<double>();
  fs::remove("bare");
  return result;
}

Sides save_large(std::size_t scale) {
  const Dir dir = columns_of(256 * scale, 1 << 17);
  return {saving(dir, "ours.zip"),
          {{"a bare write and sync", [=] { return write_bare(dir); }, 1.3}, {"`numpy.savez`", python("savez"), 0.9}}};
}

Sides save_compressed(std::size_t scale) {
  return {saving(columns_of(256 * scale, 1 << 17), "ours.zip", true),
          {{"`savez_compressed`", python("savez_compressed"), 0.05}}};
}

Sides save_small(std::size_t scale) {
  const Store store = small_values(100000 * scale);
  save(store, "input.zip");
  return {saving(store, "ours.zip"), {{"`numpy.savez`", python("savez"), 0.15}, {"h5py", python("h5py_save")}}};
}

Sides open_small(std::size_t scale) {
  save(small_values(100000 * scale), "input.zip");
  const auto ours = [] {
    std::optional<Store> store;  // as for the peer, letting go of it is not timed
    return timed([&] { return store.emplace(load("input.zip")).get<double>("v77777"); });
  };
  return {ours, {{"`numpy.load`", python("numpy_open"), 0.1}}};
}

Sides write_csv(std::size_t scale) {
  return {saving(columns_of(16, 250000 * scale), "ours.csv"),
          {{"polars", python("polars_write"), 0.8},
           {"polars, then a sync", python("polars_write_synced"), 0.8},
           {"pandas", python("pandas_write")}}};
}

Sides read_csv(std::size_t scale) {
  save(columns_of(16, 250000 * scale), "input.csv");
  const auto ours = [] {
    const auto start = Clock::now();
    const Store store = load("input.csv");
    return Result{seconds_since(start), sum_of(store)};
  };
  return {ours, {{"polars", python("polars_read"), 0.8}, {"pandas", python("pandas_read")}}};
}

}  // namespace

Dir columns_of(std::size_t count, std::size_t rows) {
  Store store;
  for (std::size_t c = 0; c < count; ++c) store.set(fmt::format("v{}", c), normal_numbers(rows, c));
  save(store, "input.zip");
  return store.dir("");
}

Side saving(const Dir& dir, const fs::path& path, bool compress) {
  return [=] {
    const auto start = Clock::now();
    save(dir, path, {.compress = compress});
    const Result result{seconds_since(start), sum_of(load(path)), fs::file_size(path)};
    fs::remove(path);
    return result;
  };
}

std::vector<Job> file_jobs() {
  return {{"save", "save 256 values of 1 MiB, both synced", save_large},
          {"compress", "the same, compressed", save_compressed},
          {"small", "save 100,000 scalars of one directory, both synced", save_small},
          {"open", "open that and read one", open_small},
          {"write", "write CSV, 250,000 × 16 doubles; only datafs syncs", write_csv},
          {"read", "read it", read_csv}};
}

}  // namespace bench
