// The questions that people ask most of many runs, against DuckDB and polars on a Parquet file for each run.
#include <fstream>
#include <random>

#include "datafs/io/io.hpp"
#include "datafs/io/text.hpp"
#include "datafs/log/log.hpp"
#include "datafs/query/compare.hpp"
#include "tests/bench/job.hpp"

namespace bench {
namespace {

double total_of(const Table& table, const std::string& column) {
  return reduce(table.column(column), "sum").as<double>();
}

class StreamSink final : public Sink {
  void write_at(std::uint64_t /*offset*/, std::string_view bytes) override { file_ << bytes; }
  std::ofstream file_{"ours.tsv"};
};

// `ask` changes the query as it needs, and returns the check.
Side asking(std::function<double(Files&, Query&)> ask) {
  return [ask = std::move(ask)] {
    return timed([&] {
      Files files;
      Query query{.paths = files.glob("runs/*.zip/log/step"), .columns = {"loss"}, .with = {"params"}};
      return ask(files, query);
    });
  };
}

struct Question {
  std::string title;
  /// Of the functions in peers.py.
  std::string name;
  Side ours;
};

std::vector<Question> questions() {
  const auto curves = [](Files& files, Query& query) {
    const Table table = query_stats(files, query, {.by = {"lr", "step"}, .reducers = {"mean", "sem"}});
    return total_of(table, "loss/mean") + total_of(table, "loss/sem");
  };
  const auto picture = [](Files& files, Query& query) {
    const Plot plot =
        query_plot(files, query, {.columns = {"loss"}, .by = {"lr"}, .resolution = 2 * SvgOptions().width});
    std::ofstream("ours.svg") << to_svg(plot);
    return plot.panels.front().curves.size();
  };
  const auto least = [](Files& files, Query& query) {
    query.columns.clear();
    query.sort = {"loss"};
    query.limit = {10};
    return total_of(query_table(files, query), "acc");
  };
  const auto medians = [](Files& files, Query& query) {
    return total_of(query_stats(files, query, {.by = {"lr"}, .reducers = {"median"}}), "loss/median");
  };
  const auto calculated = [](Files& files, Query& query) {
    query.calc = {{"gap", "(loss - acc)^2 * lr"}};
    query.columns = {"gap"};
    return total_of(query_stats(files, query, {.by = {"lr"}, .reducers = {"mean"}}), "gap/mean");
  };
  const auto filtered = [](Files& files, Query& query) {
    query.columns.clear();
    query.where = "acc > 2";
    const Table table = query_table(files, query);
    StreamSink sink;
    write_text(table, {}, sink);
    return table.rows();
  };
  return {{"mean and sem `--by lr,step`", "curves", asking(curves)},
          {"the plot of that", "picture", asking(picture)},
          {"`head --sort loss`", "least", asking(least)},
          {"median `--by lr`", "median_by_rate", asking(medians)},
          {"`--calc`, then mean `--by lr`", "calculated", asking(calculated)},
          {"`cat --where`", "filtered", asking(filtered)}};
}

double comparison(Files& files, Query& query) {
  query.columns.clear();
  query.per_run = {{"best", "max(acc)"}};
  const Table table = query_compare(files, query).table;
  return total_of(table, "best/diff") + total_of(table, "best/p");
}

Job job_of_runs(const std::string& name, std::size_t runs, std::size_t rows, bool are_equal) {
  const auto prepare = [=](std::size_t scale) {
    write_training_runs(runs * scale, rows, are_equal);
    Sides sides{questions().front().ours};
    for (const Question& question : questions()) {
      for (const auto& [peer, prefix] : {std::pair("DuckDB", "duckdb_"), {"polars", "polars_"}})
        sides.peers.push_back(
            {fmt::format("{}: {}", question.title, peer), python(prefix + question.name), 0.5, 1e-9, question.ours});
    }
    sides.peers.push_back(
        {"`compare`: numpy, pandas and scipy", python("scipy_comparison"), 0.5, 1e-9, asking(comparison)});
    return sides;
  };
  return {name + (are_equal ? "" : "_unequal"),
          fmt::format("{} runs of {}{} rows", runs, are_equal ? "" : "about ", rows), prepare};
}

// Each logs at the ends of its episodes, which take 10 steps on average.
Sides interpolating_episodes(std::size_t scale) {
  constexpr std::size_t runs = 1000, rows = 20000;
  std::mt19937_64 random(4);
  fs::create_directory("runs");
  for (std::size_t run = 0; run < runs * scale; ++run) {
    std::vector<std::uint64_t> steps(rows);
    std::uint64_t step = 0;
    for (std::uint64_t& end : steps) end = step += 1 + random() % 19;
    const Store store;
    store.set("params/seed", run);
    store.set("log/step/step", steps);
    store.set("log/step/loss", normal_numbers(rows, run));
    save(store, fmt::format("runs/{}.zip", run));
  }
  const auto curve = [](Files& files, Query& query) {
    query.grid = {"step", 100, 190000, 10};
    const Table table = query_stats(files, query, {.by = {"step"}, .reducers = {"mean", "sem"}});
    return total_of(table, "loss/mean") + total_of(table, "loss/sem");
  };
  return {asking(curve), {{"a loop over numpy.interp", python("numpy_grid")}}};
}

}  // namespace

void write_training_runs(std::size_t runs, std::size_t rows, bool are_equal) {
  constexpr std::size_t rates = 5;
  std::mt19937_64 random(3);
  fs::create_directory("runs");
  for (std::size_t run = 0; run < runs; ++run) {
    const std::size_t length = are_equal ? rows : rows / 2 + random() % rows;
    std::vector<double> loss = normal_numbers(length, 2 * run), acc = normal_numbers(length, 2 * run + 1);
    for (std::size_t i = 0; i < length; ++i)
      loss[i] = 1 + std::exp(-5 * static_cast<double>(i) / static_cast<double>(rows)) + 0.1 * loss[i];
    const Store store;
    store.set("params/lr", 0.01 * static_cast<double>(1 + run % rates));
    store.set("params/seed", run / rates);
    Log(store.dir("log"), {"step"}).end_rows({{"loss", loss}, {"acc", acc}});
    save(store, fmt::format("runs/{}.zip", run));
  }
}

std::vector<Job> question_jobs() {
  std::vector<Job> jobs = {{"grid", "mean and sem on a `--grid`, 1,000 runs of 20,000 rows", interpolating_episodes}};
  for (const bool are_equal : {true, false}) {
    jobs.push_back(job_of_runs("lengthy", 10, 2000000, are_equal));
    jobs.push_back(job_of_runs("middling", 1000, 20000, are_equal));
    jobs.push_back(job_of_runs("short", 20000, 1000, are_equal));
  }
  return jobs;
}

}  // namespace bench
