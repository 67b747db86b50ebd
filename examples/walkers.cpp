// Random walks on many ranks, each with another number of walkers. Every rank autosaves its own file, and rank 0
// also writes all.zip, with all the rows, their statistics and the profiles.
//
//   mpirun -n 4 walkers FOLDER
#include <datafs/io/autosave.hpp>
#include <datafs/log/profile.hpp>
#include <datafs/mpi.hpp>
#include <iostream>
#include <random>

namespace {

void simulate(const std::filesystem::path& folder, int rank) {
  const datafs::Store store;
  datafs::Autosave autosave(store, folder / fmt::format("rank{}.zip", rank), {.if_exists = datafs::IfExists::replace});
  const datafs::Profile profile(store.dir("profile"));
  const datafs::Dir walks = store.dir("walks");
  std::mt19937 random(rank);
  for (int walker = 0; walker < 50 + 10 * rank; ++walker) {
    const auto scope = profile.scope("walk");
    double x = 0;
    for (int step = 0; step < 100; ++step) {
      x += std::normal_distribution()(random);
      walks.append_row({{"walker", walker}, {"step", step}, {"square", x * x}});
    }
  }

  const datafs::Table spread = datafs::mpi::group(datafs::table(walks), {.by = {"step"}, .columns = {"square"}});
  const datafs::Store rows = datafs::mpi::gather(walks);
  const datafs::Usage usage = datafs::mpi::merge(profile.total());
  profile.flush();
  autosave.close();
  if (rank != 0) return;
  const datafs::Store all;
  all.put("walks", rows.pin());
  all.put("spread", spread.to_directory());
  all.put("profile", usage.to_directory());
  datafs::save(all, folder / "all.zip");
}

}  // namespace

int main(int argc, char** argv) try {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);  // datafs's own threads never call MPI
  if (argc != 2) throw std::invalid_argument("usage: walkers FOLDER");
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::filesystem::create_directories(argv[1]);
  simulate(argv[1], rank);
  return MPI_Finalize();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
