// A `Log` as people use it: mixed rows, kept on disk, from threads, with many stats, and stopping early.
#include <sstream>
#include <thread>

#include "datafs/io/autosave.hpp"
#include "datafs/log/log.hpp"
#include "tests/bench/job.hpp"
#include "tests/bench/mixed_row.hpp"

#if WITH_HDF5
#include <hdf5.h>
#include <hdf5_hl.h>
#endif

namespace bench {
namespace {

std::vector<Stat<double>> float_stats(const Log& log) {
  std::vector<Stat<double>> stats;
  stats.reserve(columns);
  for (std::size_t c = 0; c < columns; ++c) stats.push_back(log.stat<double>(fmt::format("stat{}", c)));
  return stats;
}

// Rows of one level, so that no aggregates thin out the difference. Returns the last float.
template <bool IsMixed>
double log_steps(const Store& store, std::size_t rows) {
  const Log log(store, {"step"});
  std::vector<Stat<double>> stats = float_stats(log);
  Stat<std::string> phase;
  Stat<float> position;
  Stat<std::int64_t> accepted;
  if constexpr (IsMixed) {
    phase = log.stat<std::string>("phase");
    position = log.stat<float>("position", {.cell = {4}});
    accepted = log.stat<std::int64_t>("accepted");
  }
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t c = 0; c < columns; ++c) stats[c] = number(row, c);
    if constexpr (IsMixed) {
      phase = word(row);
      position = tensor(row);
      if (has_integer(row)) accepted = row;
    }
    log.end("step");
  }
  return store.read<double>("step/stat15")[rows - 1];
}

template <bool IsMixed>
Result steps_in_memory(std::size_t rows) {
  const Store store;
  return timed([&] { return log_steps<IsMixed>(store, rows); });
}

Row mixed_batch(std::size_t first) {
  Row batch;
  for (std::size_t c = 0; c < columns; ++c) {
    std::vector<double> numbers(batch_rows);
    for (std::size_t i = 0; i < batch_rows; ++i) numbers[i] = number(first + i, c);
    batch.emplace_back(fmt::format("stat{}", c), std::move(numbers));
  }
  std::vector<std::string_view> words(batch_rows);
  std::vector<float> cells(4 * batch_rows);
  std::vector<std::int64_t> integers(batch_rows);
  std::vector<RowRange> unset;
  for (std::size_t i = 0, row = first; i < batch_rows; ++i, ++row) {
    words[i] = word(row);
    std::ranges::copy(tensor(row), &cells[4 * i]);
    if (has_integer(row)) integers[i] = static_cast<std::int64_t>(row);
    if (!has_integer(row)) unset.push_back({i, i + 1});
  }
  batch.emplace_back("phase", words);
  batch.emplace_back("position", Array(std::move(cells)).reshaped({batch_rows, 4}));
  batch.emplace_back("accepted", Array(std::move(integers)).with_missing(unset));
  return batch;
}

void log_batches(const Store& store, std::size_t rows) {
  const Log log(store, {"step"});
  for (std::size_t first = 0; first < rows; first += batch_rows) log.end_rows(mixed_batch(first));
}

Result steps_on_disk(std::size_t rows, const std::function<void(const Store&, std::size_t)>& log) {
  const Store store;
  Result result = timed([&] {
    Autosave autosave(store, "run.zip");
    log(store, rows);
    autosave.close();
    return 0;
  });
  result.check = load("run.zip").read<double>("step/stat15")[rows - 1];
  fs::remove("run.zip");
  return result;
}

std::optional<Result> hdf5_records([[maybe_unused]] std::size_t rows, [[maybe_unused]] std::size_t batch) {
#if WITH_HDF5
  const hid_t type = H5Tcreate(H5T_OPAQUE, sizeof(PackedRow));
  std::vector<PackedRow> packed(batch);
  const Result result = timed([&] {
    const hid_t file = H5Fcreate("rows.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    const hid_t table = H5PTcreate(file, "rows", type, batch == 1 ? 4096 : batch, H5P_DEFAULT);
    for (std::size_t first = 0; first < rows; first += batch) {
      for (std::size_t i = 0; i < batch; ++i) packed[i] = PackedRow(first + i);
      H5PTappend(table, batch, packed.data());
    }
    PackedRow last;
    H5PTread_packets(table, rows - 1, 1, &last);
    H5PTclose(table);
    H5Fclose(file);
    sync_file("rows.h5");
    return last.numbers.back();
  });
  H5Tclose(type);
  fs::remove("rows.h5");
  return result;
#else
  return std::nullopt;
#endif
}

// A program of tests/bench/loggers, in the folder `DATAFS_BENCH_LOGGERS`.
Side logger(std::string_view name, std::size_t rows, std::size_t batch) {
  const char* folder = std::getenv("DATAFS_BENCH_LOGGERS");
  return [=, program = fs::path(folder != nullptr ? folder : "") / name]() -> std::optional<Result> {
    if (!fs::exists(program)) return std::nullopt;
    Result result;
    std::istringstream(shell(fmt::format("'{}' {} {}", program.string(), rows, batch))) >> result.seconds >>
        result.check;
    return result;
  };
}

Sides kept_rows(std::size_t scale) {
  const std::size_t rows = scale * 500000;
  return {[=] { return steps_on_disk(rows, log_steps<true>); },
          {{"HDF5 packet table, by rows", [=] { return hdf5_records(rows, 1); }, 0.5},
           {"ADIOS2 BP5, by rows", logger("adios2", rows, 1), 0.5},
           {"Rerun, by rows", logger("rerun", rows, 1)}}};
}

Sides kept_batches(std::size_t scale) {
  const std::size_t rows = scale * 500000;
  return {[=] { return steps_on_disk(rows, log_batches); },
          {{"HDF5 packet table, in batches", [=] { return hdf5_records(rows, batch_rows); }, 0.5},
           {"ADIOS2 BP5, in batches", logger("adios2", rows, batch_rows), 0.5},
           {"Rerun, by columns", logger("rerun", rows, batch_rows), 0.5}}};
}

template <std::size_t... C>
void end_whole_row(const Log& log, const std::vector<Stat<double>>& stats, std::size_t row,
                   std::index_sequence<C...> /*columns*/) {
  log.end_row({{stats[C], number(row, C)}...});
}

Result whole_rows(std::size_t rows, std::size_t threads) {
  const Store store;
  const Log log(store, {"step"});
  const std::vector<Stat<double>> stats = float_stats(log);
  const auto add_from = [&](std::size_t first) {
    for (std::size_t row = first; row < rows; row += threads)
      end_whole_row(log, stats, row, std::make_index_sequence<columns>());
  };
  Result result = timed([&] {
    std::vector<std::jthread> others;
    for (std::size_t t = 1; t < threads; ++t) others.emplace_back(add_from, t);
    add_from(0);
    return 0;
  });
  result.check = reduce(store.read("step/stat15"), "sum").as<double>();
  return result;
}

// With the default aggregates, a stat has 1 column, and 4 more for each level above.
Result declare_stats(std::size_t count, const std::vector<std::string>& levels) {
  const Store store;
  const Log log(store, levels);
  return timed([&] {
    for (std::size_t i = 0; i < count; ++i) log.stat<double>(fmt::format("v{}", i));
    return store.list(levels.back()).size() - levels.size();
  });
}

Result make_series(std::size_t count) {
  const Store store;
  return timed([&] {
    for (std::size_t i = 0; i < count; ++i) store.series<double>(fmt::format("log/v{}", i));
    return store.list("log").size();
  });
}

// Nine epochs in ten are perfect. The check is the sum of the streaks.
Result streaks(std::size_t epochs, bool is_by_hand) {
  const Store store;
  const Log log(store, {"run", "epoch", "trial"});
  auto errors = log.stat<double>("errors");
  const Reducer perfect = streak([](double x) { return x == 0; });
  return timed([&] {
    double total = 0;
    double in_a_row = 0;
    for (std::size_t epoch = 0; epoch < epochs; ++epoch) {
      errors = epoch % 10 == 0 ? 1 : 0;
      log.end("epoch");
      if (is_by_hand) in_a_row = errors.latest("epoch") == 0 ? in_a_row + 1 : 0;
      total += is_by_hand ? in_a_row : errors.so_far("run", perfect);
    }
    return total;
  });
}

}  // namespace

std::vector<Job> row_jobs() {
  return {
      {"mixed", "1M rows of 16 floats, a string, a tensor and a sometimes-unset integer",
       [](std::size_t scale) -> Sides {
         return {[=] { return steps_in_memory<true>(scale * million); },
                 {{"the floats alone", [=] { return steps_in_memory<false>(scale * million); }, 1.6}}};
       }},
      {"kept", "500,000 such rows, one at a time, to a closed file", kept_rows},
      {"batches", "the same by `end_rows`, 10,000 at a time", kept_batches},
      {"threads", "two threads adding 1M whole rows of 16 floats to one `Log`",
       [](std::size_t scale) -> Sides {
         return {[=] { return whole_rows(scale * million, 2); },
                 {{"one thread", [=] { return whole_rows(scale * million, 1); }}}};
       }},
      {"declare", "declaring 10,000 stats of three levels, so 90,000 columns",
       [](std::size_t scale) -> Sides {
         return {[=] {
                   return declare_stats(scale * 10000, {"run", "epoch", "trial"});
                 },
                 {{"10,000 series", [=] { return make_series(scale * 10000); }, 10}}};
       }},
      {"declare-two", "the same of two levels, so 50,000 columns",
       [](std::size_t scale) -> Sides {
         return {[=] {
                   return declare_stats(scale * 10000, {"epoch", "trial"});
                 },
                 {{"10,000 series", [=] { return make_series(scale * 10000); }, 10}}};
       }},
      {"streak", "100,000 epochs, each with `so_far(streak)`",
       [](std::size_t scale) -> Sides {
         return {[=] { return streaks(scale * 100000, false); },
                 {{"counting with `latest`", [=] { return streaks(scale * 100000, true); }}}};
       }},
  };
}

}  // namespace bench
