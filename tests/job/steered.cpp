// A job in which each rank has a mount. Rank 0 reads commands, and answers each with a line once all ranks have obeyed
// it and have saved what they see.
#include <datafs/io/io.hpp>
#include <datafs/mount.hpp>
#include <datafs/mpi.hpp>
#include <iostream>

using namespace datafs;

namespace {

std::string obey(char command, Job& job) try {
  std::string answer;
  if (command == 'c') job.checkpoint();
  for (const Path& path : command == 's' ? job.steer() : std::vector<Path>()) answer += path.string() + ' ';
  return answer;
} catch (const Error& error) {
  return error.what();
}

void serve(int rank, int ranks) {
  const Store store;
  store.set("params/dt", 0.5);
  store.set("params/every", 10);
  store.set("params/own", rank);
  store.set("weights", {1.0, 2.0});
  store.set("u", {1.0, 2.0});
  store.series<double>("log/E").append(1.0);
  store.write_file("notes.md", "none");
  if (rank == 1) store.series<int>("odd").append(1);
  if (rank != 1) store.set("odd", 1);
  mpi::Job job(store, "job");
  job.place("u", {.shape = {2 * static_cast<std::size_t>(ranks)}, .offset = {2 * static_cast<std::size_t>(rank)}});
  const Mount mount(store, fmt::format("mount{}", rank), {.writable = true});
  for (char command = 'l'; command != 'q';) {
    const std::string answer = obey(command, job);
    const Store seen(store.pin());
    seen.set("answer", answer);
    save(seen, fmt::format("seen{}.zip", rank));
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
      std::cout << answer << '\n' << std::flush;
      if (!(std::cin >> command)) command = 'q';
    }
    MPI_Bcast(&command, 1, MPI_CHAR, 0, MPI_COMM_WORLD);
  }
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  serve(rank, ranks);
  MPI_Finalize();
}
