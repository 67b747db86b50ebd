// Statistics of one column and by group, and picking rows.
#include <numeric>
#include <random>
#include <thread>

#include "datafs/io/io.hpp"
#include "datafs/query/query.hpp"
#include "datafs/stats/threads.hpp"
#include "datafs/table/group.hpp"
#include "datafs/xtensor.hpp"
#include "tests/bench/job.hpp"

namespace bench {
namespace {

#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
__attribute__((target_clones("avx2", "default")))
#endif
double
vector_sum(const double* x, std::size_t size) {
  using Lanes = double __attribute__((vector_size(32), aligned(8)));
  const auto* lanes = reinterpret_cast<const Lanes*>(x);
  Lanes a{}, b{}, c{}, d{};
  for (std::size_t i = 0; i < size / 4; i += 4) {
    a += lanes[i];
    b += lanes[i + 1];
    c += lanes[i + 2];
    d += lanes[i + 3];
  }
  const Lanes sum = (a + b) + (c + d);
  return sum[0] + sum[1] + sum[2] + sum[3];
}

double threaded_sum(const View<double>& x) {
  constexpr std::size_t part_count = 64;
  std::vector<double> parts(part_count);
  const std::size_t size = x.size() / part_count, threads = max_threads();
  const auto sum_from = [&](std::size_t first) {
    for (std::size_t i = first; i < part_count; i += threads) parts[i] = vector_sum(x.data() + i * size, size);
  };
  {
    std::vector<std::jthread> others;
    for (std::size_t t = 1; t < threads; ++t) others.emplace_back(sum_from, t);
    sum_from(0);
  }
  return std::accumulate(parts.begin(), parts.end(), 0.0);
}

Sides summary(std::size_t scale) {
  const Store store;
  store.series<double>("x").append_rows(normal_numbers(scale * 32 << 20));
  const auto x = store.read<double>("x");
  const auto n = static_cast<double>(x.size());
  if (scale == 1) save(store.pin("x"), "x.npy");
  const auto ours = [=] {
    return timed([&] {
      const Summary s = summarize(x);
      return s.mean + s.sd + s.sem;
    });
  };
  const auto sum = [=] {
    Result result = timed([&] { return threaded_sum(x) / n; });
    const Summary s = summarize(x);  // it gives only the mean
    result.check += s.sd + s.sem;
    return result;
  };
  const auto tensor = [=, copy = xt::xtensor<double, 1>()]() mutable {
    if (copy.size() == 0) copy = as_xtensor(x);
    return timed([&] {
      const double mean = xt::sum(copy, xt::evaluation_strategy::immediate)() / n;
      const double sd = std::sqrt(xt::sum(xt::square(copy - mean), xt::evaluation_strategy::immediate)() / (n - 1));
      return mean + sd + sd / std::sqrt(n);
    });
  };
  return {ours,
          {{"a bare vector sum, on all cores", sum, 1.4},
           {"polars", python("polars_summary"), 0.4},
           {"xtensor", tensor},
           {"numpy", python("numpy_summary")}}};
}

// 10M rows in random order. The peers get them as groups.zip.
Table keyed_rows(std::size_t scale, std::size_t keys_in_all) {
  const std::size_t rows = scale * 10000000;
  const Store store;
  std::mt19937_64 random(2);
  const auto keys = store.series<std::int64_t>("key");
  for (std::size_t row = 0; row < rows; ++row) keys.append(random() % keys_in_all);
  store.series<double>("x").append_rows(normal_numbers(rows));
  if (scale == 1) save(store, "groups.zip");
  return table(store);
}

Sides groups(std::size_t scale) {
  const auto ours = [input = keyed_rows(scale, 1000)] {
    return timed([&] {
      const Table grouped = group(input, {.by = {"key"}, .reducers = {"mean", "sd", "sem"}});
      double total = 0;
      for (const char* name : {"x/mean", "x/sd", "x/sem"}) {
        const auto column = grouped.column<double>(name);
        total = std::inner_product(column.begin(), column.end(), grouped.column<double>("key").begin(), total);
      }
      return total;
    });
  };
  return {ours, {{"DuckDB", python("duckdb_groups"), 0.5}, {"pandas", python("pandas_groups")}}};
}

Sides medians(std::size_t scale, std::size_t count) {
  const auto ours = [input = keyed_rows(scale, count)] {
    Result result = timed([&] {
      save(group(input, {.by = {"key"}, .reducers = {"mean", "median"}}), "ours.csv");
      return 0;
    });
    const Table saved = table(load("ours.csv"));
    const auto keys = saved.column<double>("key");
    for (const char* name : {"x/mean", "x/median"})
      result.check = std::inner_product(keys.begin(), keys.end(), saved.column<double>(name).begin(), result.check);
    fs::remove("ours.csv");
    return result;
  };
  return {ours, {{"DuckDB", python("duckdb_medians"), count == 1000 ? 0.5 : 0.7}}};
}

Sides wide_filter(std::size_t scale) {
  columns_of(100000 * scale, 20);
  const auto ours = [] {
    return timed([] {
      Files files;
      const Table rows = query_table(files, {.paths = {"input.zip"}, .where = "v7 > 0"});
      double total = 0;
      for (std::size_t c = 0; c < rows.columns(); ++c) total += reduce(rows.column(c), "sum").as<double>();
      return total;
    });
  };
  return {ours, {{"a numpy loop", python("numpy_filter")}}};
}

}  // namespace

std::vector<Job> reducing_jobs() {
  return {
      {"summary", "mean, sd and sem of 32M doubles", summary},
      {"groups", "the same by 1,000 groups, 10M rows in random order", groups},
      {"medians", "mean and median of those, written as CSV", [](std::size_t scale) { return medians(scale, 1000); }},
      {"many", "the same by 2M groups", [](std::size_t scale) { return medians(scale, 2 * million * scale); }},
      {"where", "`--where` on 100,000 columns of 20 rows", wide_filter}};
}

}  // namespace bench
