// A heat solver for the tests to kill: `test_solver FOLDER AXIS STEPS [series | throw | throw-in-halo |
// early-finalize]`. It cuts the field along AXIS, and writes its process id to `pid-RANK`.
#include <unistd.h>

#include <fstream>
#include <iostream>

#include "datafs/log/log.hpp"
#include "datafs/mpi.hpp"

namespace {

const datafs::Shape whole{27, 20};

struct Slab {
  Slab(std::size_t axis, int rank, int size) : axis(axis), rank(rank), size(size) {
    offset[axis] = whole[axis] * rank / size;
    count[axis] = whole[axis] * (rank + 1) / size - offset[axis];
    cells.resize((count[0] + 2) * (count[1] + 2));
  }

  double& at(std::size_t y, std::size_t x) { return cells[y * (count[1] + 2) + x]; }
  datafs::Array with_ghosts() const { return datafs::Array(cells).reshaped({count[0] + 2, count[1] + 2}); }

  void each_cell(const std::function<void(std::size_t, std::size_t)>& work) const {
    for (std::size_t i = 0; i < count[0] * count[1]; ++i) work(1 + i / count[1], 1 + i % count[1]);
  }

  void pass_line(std::size_t sent, int to, std::size_t received, int from) {
    const auto cell = [&](std::size_t line, std::size_t i) -> double& { return axis == 0 ? at(line, i) : at(i, line); };
    const auto neighbour = [&](int other) { return other < 0 || other == size ? MPI_PROC_NULL : other; };
    std::vector<double> line(count[1 - axis] + 2);
    for (std::size_t i = 0; i < line.size(); ++i) line[i] = cell(sent, i);
    MPI_Sendrecv_replace(line.data(), static_cast<int>(line.size()), MPI_DOUBLE, neighbour(to), 0, neighbour(from), 0,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (std::size_t i = 0; i < line.size() && neighbour(from) != MPI_PROC_NULL; ++i) cell(received, i) = line[i];
  }

  // A source that depends on the step keeps any slip from dying away.
  void advance(std::int64_t step) {
    pass_line(1, rank - 1, count[axis] + 1, rank + 1);
    pass_line(count[axis], rank + 1, 0, rank - 1);
    Slab old = *this;
    each_cell([&](std::size_t y, std::size_t x) {
      const double around = old.at(y - 1, x) + old.at(y + 1, x) + old.at(y, x - 1) + old.at(y, x + 1);
      const auto source = static_cast<double>((7 * (offset[0] + y) + offset[1] + x + step * step) % 11);
      at(y, x) += 1e-4 * (around - 4 * old.at(y, x)) + source;
    });
  }

  std::size_t axis;
  int rank, size;
  datafs::Shape offset{0, 0}, count = whole;
  std::vector<double> cells;
};

void solve(Slab& slab, const std::string& folder, std::int64_t steps, std::string_view mode) {
  const datafs::Store store;
  datafs::mpi::Job job(store, folder, MPI_COMM_WORLD,
                       {.if_exists = datafs::IfExists::from_checkpoint, .interval = std::chrono::milliseconds(3)});
  if (job.resumed()) {
    const datafs::View<double> saved(job.read_block("state/u", slab.offset, slab.count));
    slab.each_cell([&, i = std::size_t{0}](std::size_t y, std::size_t x) mutable { slab.at(y, x) = saved[i++]; });
  }
  const datafs::Placement placement{whole, slab.offset, {1}};
  const datafs::Log log(store.dir("log"), {"step"});
  auto cells = log.stat<std::size_t>("cells");
  std::optional<datafs::Stat<double>> field;
  if (mode == "series") field = log.stat<double>("u", {.cell = slab.with_ghosts().shape()});
  if (field) job.place("log/step/u", placement);
  while (log.counter("step") < steps) {
    const std::int64_t step = log.counter("step");
    if (slab.rank == 1 && step == (mode == "throw" ? 9 : 7) && mode.starts_with("throw")) {
      if (mode == "throw") slab.advance(step);
      throw std::runtime_error("it has diverged");
    }
    slab.advance(step);
    cells = slab.count[0] * slab.count[1];
    if (field) *field = slab.with_ghosts();
    log.end("step");
    if (step % 5 != 4) continue;
    store.set_all({{"state/u", slab.with_ghosts()}, {"state/step", step + 1}});
    job.place("state/u", placement);
    job.checkpoint();
  }
  if (mode == "early-finalize") MPI_Finalize();
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const std::vector<std::string> words(argv, argv + argc);
  const std::string mode = words.size() > 4 ? words[4] : "";
  int rank = 0;
  int size = 1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  std::ofstream("pid-" + std::to_string(rank)) << getpid() << '\n';
  int status = 0;
  try {
    Slab slab(std::stoul(words.at(2)), rank, size);
    solve(slab, words.at(1), std::stol(words.at(3)), mode);
  } catch (const std::exception& error) {
    std::cerr << fmt::format("rank {}: {}\n", rank, error.what());
    status = 1;
  }
  if (mode != "early-finalize") MPI_Finalize();
  return status;
}
