// Errors of correlated rows, fits, and a whole sweep.
#include "datafs/io/io.hpp"
#include "datafs/log/log.hpp"
#include "datafs/query/query.hpp"
#include "datafs/table/fit.hpp"
#include "tests/bench/job.hpp"

namespace bench {
namespace {

std::vector<double> correlated_numbers(std::size_t count, double rho, std::uint64_t seed) {
  std::vector<double> x = normal_numbers(count, seed);
  for (std::size_t i = 1; i < count; ++i) x[i] += rho * x[i - 1];
  return x;
}

// arviz splits the series in two, so the results agree only closely.
Sides mcse_of(std::size_t scale, double rho) {
  const Array x = correlated_numbers(scale * 10000000, rho, 1);
  if (scale == 1) save(Pinned::value("x", x), "x.npy");
  const auto ours = [=] { return timed([&] { return reduce(x, "mcse").as<double>(); }); };
  return {ours, {{"arviz", python("arviz_mcse"), 0.25, 0.01}}};
}

Sides sweep(std::size_t scale) {
  write_runs(1000 * scale, 20);
  const auto ours = [] {
    return timed([] {
      Files files;
      const Query query{
          .paths = files.glob("runs/*.zip/log/sweep"), .where = "block >= 2", .columns = {"E"}, .with = {"params"}};
      const Table table = query_stats(
          files, query,
          {.by = {"T"}, .reducers = {"mean", "sem", "count"}, .over = {"source"}, .derive = {{"C", "L^2*var(E)/T^2"}}});
      double total = 0;  // without C/err, as the peer does only the first of its two jackknives
      for (const char* name : {"E/mean", "E/sem", "E/count", "C"})
        total += reduce(table.column(name), "sum").as<double>();
      return total;
    });
  };
  return {ours, {{"a numpy loop", python("numpy_sweep"), 0.5}}};
}

// A decay with noise, in groups of equal size.
Sides fits_of(std::size_t groups, std::size_t rows) {
  std::vector<double> y = normal_numbers(groups * rows);
  std::vector<double> x(y.size());
  std::vector<std::size_t> group(y.size());
  for (std::size_t i = 0; i < y.size(); ++i) {
    group[i] = i / rows;
    x[i] = 10.0 * static_cast<double>(i % rows) / static_cast<double>(rows);
    y[i] = 3 * std::exp(-x[i] / 2) + 0.5 + 0.05 * y[i];
  }
  const Table table({{"group", group}, {"x", x}, {"y", y}});
  save(table.to_directory(), "input.zip");
  const auto ours = [=] {
    return timed([&] {
      const Table found = fit(table, {.model = "y = a*exp(-x/t) + c", .by = {"group"}});
      return reduce(found.column("t"), "sum").as<double>() + reduce(found.column("t/err"), "sum").as<double>();
    });
  };
  return {ours, {{"scipy", python("scipy_fits"), 0.5, 1e-6}}};
}

}  // namespace

void write_runs(std::size_t runs, std::size_t blocks) {
  constexpr std::size_t sweeps = 1000, temperatures = 25;
  fs::create_directory("runs");
  for (std::size_t run = 0; run < runs; ++run) {
    const Store store;
    store.set("params/L", 32);
    store.set("params/T", 1.5 + 0.1 * static_cast<double>(run % temperatures));
    const Log log(store.dir("log"), {"block", "sweep"});
    for (std::size_t block = 0; block < blocks; ++block) {
      const std::vector<double> x = correlated_numbers(sweeps, 0.9, run * blocks + block);
      log.end_rows({{"E", x}, {"M", x}});
      log.end("block");
    }
    save(store, fmt::format("runs/{}.zip", run));
  }
}

std::vector<Job> sweep_jobs() {
  return {
      {"mcse", "`mcse` of 10M rows, lag-1 correlation 0.9", [](std::size_t scale) { return mcse_of(scale, 0.9); }},
      {"slow", "the same with 0.999", [](std::size_t scale) { return mcse_of(scale, 0.999); }},
      {"fit", "a fit of three parameters to 1M rows", [](std::size_t scale) { return fits_of(1, scale * million); }},
      {"fits", "1,000 such fits to 50 rows", [](std::size_t scale) { return fits_of(scale * 1000, 50); }},
      {"sweep", "`--with`, `--where`, `--over` and `--derive` of 1,000 runs × 20,000 rows", sweep}};
}

}  // namespace bench
