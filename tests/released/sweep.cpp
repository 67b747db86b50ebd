// Queries, files and kernels as the manual shows them. It leaves runs/*.zip for sweep_commands.txt. Frozen.
#include <datafs/datafs.hpp>
#include <datafs/formats.hpp>
#include <datafs/io/archive.hpp>
#include <datafs/io/format.hpp>
#include <datafs/io/status.hpp>
#include <datafs/query/follow.hpp>
#include <datafs/query/query.hpp>
#include <datafs/query/runs.hpp>
#include <datafs/table/host_kernel.hpp>
#include <fstream>
#include <iostream>

using namespace datafs;

namespace {

void show(const Table& rows) { std::cout << header_text(rows) << rows_text(rows); }

void simulate(int temperature, int seed) {
  const Store store;
  const std::string file = fmt::format("runs/T{}_s{}.zip", temperature, seed);
  Autosave autosave(store, file, {.if_exists = IfExists::from_checkpoint, .memory = 1 << 24, .flush_on_signal = true});
  store.set_all({{"params/T", temperature}, {"params/seed", seed}});
  const Log log(store.dir("log"), {"block", "sweep"}, {.reducers = {"mean", "count"}});
  auto time = log.stat<double>("time", {.is_x = true});
  const auto energy = log.any_stat("E", DType::float64);
  const auto phase = log.any_stat("phase", DType::string);
  const Histogram sizes = log.histogram("size", {0, 2, 4});
  for (int sweep = 0; sweep < 8; ++sweep) {
    sizes.add(sweep % 5);
    time = 0.5 * sweep;
    phase.set(sweep < 4 ? "warm" : "cold");
    log.end("sweep", std::vector<StatValue>{{energy, temperature * (sweep % 4) + seed}});
    if (sweep % 4 == 3) log.end("block");
  }
  autosave.checkpoint();
  static_cast<void>(run_status(file));
  std::cout << file << ' ' << log.find_stat("E")->latest("block") << '\n';
}

void query() {
  Files files;
  Query sweeps{.paths = files.glob("runs/*.zip/log/sweep"), .where = "block >= 1", .columns = {"E"}};
  sweeps.with = {"params"};
  show(query_stats(files, sweeps, {.by = {"T"}, .reducers = {"mean", "sem"}, .over = {"source"}}));
  show(query_part(files, sweeps, 1, query_outline(files, sweeps)));
  show(drawn_table(query_plot(files, sweeps, {.x = "T", .columns = {"E"}}, {.over = {"source"}})));
  show(Follower({.paths = {"runs/T1_s0.zip/log/block"}}).poll().rows);
  const RunsReader runs("runs");
}

void change_files() {
  register_formats();
  const auto read = [](const InputFile& file) { return directory_of({Pinned::value("size", file.size())}); };
  register_format({.extension = ".sized", .read = read});
  const auto unwrap = [](const InputFile& file) { return read_any(file.part("a.sized", 1, 4)); };
  register_format({.extension = ".wrapped", .read = unwrap});
  std::ofstream("a.wrapped") << "(four)";
  show(table(load("a.wrapped")));
  copy_files({"runs/T1_s0.zip"}, "copy.zip");
  change_archive("copy.zip", {}, [](const Dir& dir) { dir.any_series("n", DType::int8).append(7); });
  merge_files({"runs/T1_s0.zip", "runs/T2_s0.zip"}, "merged.zip");
  std::cout << check_file("merged.zip").problems.size() << ' ' << int{load("copy.zip").read<std::int8_t>("n")[0]}
            << '\n';
}

void twice(double* state_v) { state_v[kernel_names::get_global_id(0)] *= 2; }

void run_a_kernel() {
  const Store store;
  store.set("state_v", {1.0, 2.5});
  HostKernel(twice, "kernel void twice(global double* state_v) {}", "twice").run(store, 2);
  show(table(store));
}

}  // namespace

int main() try {
  std::filesystem::create_directory("runs");
  for (const int temperature : {1, 2}) {
    for (const int seed : {0, 1}) simulate(temperature, seed);
  }
  query();
  change_files();
  run_a_kernel();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
