// Appending: by handle, by path and through a `Log`.
#include <fmt/compile.h>
#include <fmt/os.h>

#include <array>
#include <thread>
#include <unordered_map>

#include "datafs/io/autosave.hpp"
#include "datafs/log/log.hpp"
#include "tests/bench/job.hpp"
#include "tests/bench/mixed_row.hpp"

#if WITH_MOUNT
#include "datafs/mount.hpp"
#endif
#if WITH_HDF5
#include <hdf5.h>
#include <hdf5_hl.h>
#endif
#if WITH_SQLITE
#include <sqlite3.h>
#endif

namespace bench {
namespace {

template <class Put>
void each_value(std::size_t rows, Put put) {
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t c = 0; c < columns; ++c) put(c, number(row, c));
  }
}

Result handle_appends(std::size_t rows) {
  const Store store;
  std::array<Series<double>, columns> series;
  for (std::size_t c = 0; c < columns; ++c) series[c] = store.series<double>(c);
  return timed([&] {
    each_value(rows, [&](std::size_t c, double x) { series[c].append(x); });
    return series.back().read()[rows - 1];
  });
}

Result push_backs(std::size_t rows) {
  std::array<std::vector<double>, columns> vectors;
  return timed([&] {
    each_value(rows, [&](std::size_t c, double x) { vectors[c].push_back(x); });
    return vectors.back()[rows - 1];
  });
}

Result text_file(std::size_t rows) {
  Result result = timed([&] {
    auto file = fmt::output_file("rows.tsv");
    each_value(rows, [&](std::size_t c, double x) { file.print("{}{}", x, c + 1 == columns ? '\n' : '\t'); });
    return 0;
  });
  result.check = std::stod(shell("tail -n 1 rows.tsv | cut -f 16 && rm rows.tsv"));
  return result;
}

// One transaction and one prepared statement, with neither journal nor sync.
std::optional<Result> sqlite_rows([[maybe_unused]] std::size_t rows) {
#if WITH_SQLITE
  sqlite3* db = nullptr;
  sqlite3_stmt* statement = nullptr;
  sqlite3_open("rows.db", &db);
  sqlite3_exec(
      db, "pragma journal_mode=off; pragma synchronous=off; create table t(a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p); begin",
      nullptr, nullptr, nullptr);
  sqlite3_prepare_v2(db, "insert into t values(?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)", -1, &statement, nullptr);
  Result result = timed([&] {
    each_value(rows, [&](std::size_t c, double x) {
      sqlite3_bind_double(statement, static_cast<int>(c) + 1, x);
      if (c + 1 == columns && sqlite3_step(statement) == SQLITE_DONE) sqlite3_reset(statement);
    });
    return sqlite3_exec(db, "commit", nullptr, nullptr, nullptr);
  });
  sqlite3_finalize(statement);
  sqlite3_prepare_v2(db, "select p from t order by rowid desc", -1, &statement, nullptr);
  sqlite3_step(statement);
  result.check = sqlite3_column_double(statement, 0);
  sqlite3_finalize(statement);
  sqlite3_close(db);
  fs::remove("rows.db");
  return result;
#else
  return std::nullopt;
#endif
}

// One table whose packets are whole rows, which is 16 times quicker than a table for each column.
std::optional<Result> hdf5_packets([[maybe_unused]] std::size_t rows) {
#if WITH_HDF5
  const hsize_t width = columns;
  const hid_t type = H5Tarray_create(H5T_NATIVE_DOUBLE, 1, &width);
  const hid_t file = H5Fcreate("rows.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  const hid_t table = H5PTcreate(file, "rows", type, 4096, H5P_DEFAULT);
  const Result result = timed([&] {
    std::array<double, columns> packet{};
    each_value(rows, [&](std::size_t c, double x) {
      packet[c] = x;
      if (c + 1 == columns) H5PTappend(table, 1, packet.data());
    });
    packet = {};
    H5PTread_packets(table, rows - 1, 1, packet.data());
    return packet.back();
  });
  H5PTclose(table);
  H5Fclose(file);
  H5Tclose(type);
  return result;
#else
  return std::nullopt;
#endif
}

std::array<std::string, columns> column_paths() {
  std::array<std::string, columns> paths;
  for (std::size_t c = 0; c < columns; ++c) paths[c] = fmt::format("log/train/stat{}", c);
  return paths;
}

Result path_appends(std::size_t rows) {
  const Store store;
  const auto paths = column_paths();
  return timed([&] {
    each_value(rows, [&](std::size_t c, double x) { store.append(paths[c], x); });
    return store.read<double>(paths.back())[rows - 1];
  });
}

Result map_appends(std::size_t rows) {
  std::unordered_map<std::string, std::vector<double>> vectors;
  const auto paths = column_paths();
  return timed([&] {
    each_value(rows, [&](std::size_t c, double x) { vectors[paths[c]].push_back(x); });
    return vectors[paths.back()][rows - 1];
  });
}

// 100 trials to an epoch and 50 epochs to a run. When `paced`, the simulation works until each thousand rows have
// had a millisecond, and only the time in the `Log` counts.
Result log_rows(const Store& store, std::size_t rows, bool paced, const LogOptions& options = {}) {
  const Log log(store.dir("log"), {"run", "epoch", "trial"}, options);
  std::vector<Stat<double>> stats;
  stats.reserve(columns);
  for (std::size_t c = 0; c < columns; ++c) stats.push_back(log.stat<double>(fmt::format("stat{}", c)));
  double seconds = 0;
  for (std::size_t row = 0; row < rows;) {
    const auto start = Clock::now();
    for (int epoch = 0; epoch < 10; ++epoch) {
      for (int trial = 0; trial < 100; ++trial, ++row) {
        for (std::size_t c = 0; c < columns; ++c) stats[c] = number(row, c);
        log.end("trial");
      }
      log.end("epoch");
    }
    if (row % 5000 == 0) log.end("run");
    seconds += seconds_since(start);
    while (paced && seconds_since(start) < 1e-3) continue;
  }
  return {seconds, store.read<double>("log/trial/stat15")[rows - 1]};
}

// The reader is another program, which reads the whole epoch table ten times a second.
std::optional<Result> watched_log([[maybe_unused]] std::size_t rows) {
#if WITH_MOUNT
  const Store store;
  const Autosave autosave(store, "run.zip", {.if_exists = IfExists::replace});
  const Mount mount(store, "live");
  std::thread reader([] {
    shell(
        "until [ -e done ]; do sleep 0.1; [ ! -e live/log/epoch ] || cat live/log/epoch.tsv >/dev/null; done; rm done");
  });
  const Result result = log_rows(store, rows, true);
  shell("touch done");
  reader.join();
  return result;
#else
  return std::nullopt;
#endif
}

// Without the time that it waits for the disk.
Result logging_thread_time(std::size_t rows, bool is_saved) {
  const auto cpu_seconds = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  };
  const Store store;
  std::optional<Autosave> autosave;
  if (is_saved) autosave.emplace(store, "run.zip", AutosaveOptions{.if_exists = IfExists::replace, .memory = 32 << 20});
  const double start = cpu_seconds();
  Result result = log_rows(store, rows, false);
  result.seconds = cpu_seconds() - start;
  return result;
}

}  // namespace

std::vector<Job> logging_jobs() {
  return {
      {"append", "handle append, 16 columns × 1M doubles",
       [](std::size_t scale) -> Sides {
         const std::size_t rows = scale * million;
         return {[=] { return handle_appends(rows); },
                 {{"`push_back`", [=] { return push_backs(rows); }, 0.4},
                  {"SQLite", [=] { return sqlite_rows(rows); }},
                  {"fmt to a file", [=] { return text_file(rows); }},
                  {"HDF5 packet table", [=] { return hdf5_packets(rows); }}}};
       }},
      {"path", "the same by path, three names deep",
       [](std::size_t scale) -> Sides {
         return {[=] { return path_appends(scale * million); },
                 {{"`unordered_map` of vectors", [=] { return map_appends(scale * million); }, 1.5}}};
       }},
      {"log", "`Log`, 16 stats × 1M rows, three levels",
       [](std::size_t scale) -> Sides {
         return {[=] { return log_rows(Store(), scale * million, false); },
                 {{"`push_back`", [=] { return push_backs(scale * million); }, 1}}};
       }},
      {"err", "the same, whose default aggregates end in `err`",
       [](std::size_t scale) -> Sides {
         const LogOptions without = {.reducers = {"mean", "sd", "sem", "count"}};
         return {[=] { return log_rows(Store(), scale * million, false); },
                 {{"`Log` without `err`", [=] { return log_rows(Store(), scale * million, false, without); }, 1.1}}};
       }},
      {"watched", "3M such rows in 3 s, with `Autosave` and a reader of the mount",
       [](std::size_t scale) -> Sides {
         return {[=] { return watched_log(3 * scale * million); },
                 {{"`Log` alone", [=] { return log_rows(Store(), 3 * scale * million, true); }, 1.3}}};
       }},
      {"saved", "the logging thread's own time for 1M such rows, with `Autosave` in 32 MiB",
       [](std::size_t scale) -> Sides {
         return {[=] { return logging_thread_time(scale * million, true); },
                 {{"`Log` alone", [=] { return logging_thread_time(scale * million, false); }, 1.3}}};
       }},
      {"remove", "remove 1M children one by one",
       [](std::size_t scale) -> Sides {
         const std::size_t count = scale * million;
         const auto remove_each = [count](auto remove) {
           std::size_t removed = 0;
           for (std::size_t i = 0; i < count; ++i) removed += remove(fmt::format("v{}", i)) ? 1 : 0;
           return removed;
         };
         const auto ours = [=] {
           const Store store = small_values(count);
           return timed([&] { return remove_each([&](const std::string& name) { return store.remove(name); }); });
         };
         const auto map = [=] {
           std::unordered_map<std::string, std::vector<double>> values;
           for (std::size_t i = 0; i < count; ++i) values[fmt::format("v{}", i)] = {0};
           return timed([&] { return remove_each([&](const std::string& name) { return values.erase(name) != 0; }); });
         };
         return {ours, {{"`unordered_map` of vectors", map}}};
       }},
  };
}

}  // namespace bench
