// One side of the job `checkpoint`, under mpirun: `bench_checkpoints datafs|hdf5|plain PLANES`.
// Each rank has PLANES planes of 512 × 512 doubles, all of which change between checkpoints. It prints the mean time of
// a checkpoint, and a cell of the last as it reads back.
#include <fcntl.h>
#include <hdf5.h>
#include <unistd.h>

#include <map>
#include <numeric>

#include "datafs/mpi.hpp"
#include "datafs/xtensor.hpp"

namespace {

constexpr std::size_t side = 512;
constexpr int checkpoints = 8;

struct Slab {
  datafs::Shape whole, offset, count;
  std::vector<double> cells;
};

template <class Status>
Status checked(Status status) {
  if (status < 0) throw std::runtime_error("a call has failed");
  return status;
}

void sync_path(const char* path) {
  const int file = checked(open(path, O_RDONLY | O_CLOEXEC));
  checked(fsync(file));
  close(file);
}

// The first checkpoint makes the files, and is not timed.
double mean_seconds(Slab& slab, const std::function<void()>& checkpoint) {
  double seconds = 0;
  for (int round = 0; round <= checkpoints; ++round) {
    for (double& cell : slab.cells) cell += 1;
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    checkpoint();
    MPI_Barrier(MPI_COMM_WORLD);
    if (round != 0) seconds += MPI_Wtime() - start;
  }
  return seconds / checkpoints;
}

std::pair<double, double> through_datafs(Slab& slab) {
  const datafs::Store store;
  datafs::mpi::Job job(store, "job", MPI_COMM_WORLD, {.if_exists = datafs::IfExists::replace});
  const double seconds = mean_seconds(slab, [&] {
    store.set("u", xt::adapt(slab.cells, slab.count));
    job.place("u", {slab.whole, slab.offset});
    job.checkpoint();
  });
  return {seconds, job.read_block("u", {0, 0, 7}, {1, 1, 1}).as<double>()};
}

void write_hdf5(const Slab& slab, const char* path) {
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  checked(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL));
  const hid_t file = checked(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access));
  const auto extents = [](const datafs::Shape& shape) { return std::vector<hsize_t>(shape.begin(), shape.end()); };
  const hid_t whole = H5Screate_simple(3, extents(slab.whole).data(), nullptr);
  const hid_t block = H5Screate_simple(3, extents(slab.count).data(), nullptr);
  const hid_t field = checked(H5Dcreate2(file, "u", H5T_NATIVE_DOUBLE, whole, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
  H5Sselect_hyperslab(whole, H5S_SELECT_SET, extents(slab.offset).data(), nullptr, extents(slab.count).data(), nullptr);
  checked(H5Dwrite(field, H5T_NATIVE_DOUBLE, block, whole, H5P_DEFAULT, slab.cells.data()));
  checked(H5Fflush(file, H5F_SCOPE_GLOBAL));  // which syncs
  H5Dclose(field);
  H5Sclose(block);
  H5Sclose(whole);
  checked(H5Fclose(file));
  H5Pclose(access);
}

double cell_in_hdf5(const char* path) {
  const hid_t file = checked(H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT));
  const hid_t field = checked(H5Dopen2(file, "u", H5P_DEFAULT));
  const hid_t whole = H5Dget_space(field);
  const std::array<hsize_t, 3> at{0, 0, 7};
  H5Sselect_elements(whole, H5S_SELECT_SET, 1, at.data());
  double cell = 0;
  checked(H5Dread(field, H5T_NATIVE_DOUBLE, H5Screate(H5S_SCALAR), whole, H5P_DEFAULT, &cell));
  return cell;
}

// A new file takes the old one's name, so that a kill leaves one of them whole.
std::pair<double, double> through_hdf5(Slab& slab) {
  const double seconds = mean_seconds(slab, [&] {
    write_hdf5(slab, "next.h5");
    if (slab.offset[0] != 0) return;
    std::filesystem::rename("next.h5", "job.h5");
    sync_path(".");
  });
  return {seconds, cell_in_hdf5("job.h5")};
}

// What the disk allows: each rank adds its bytes to a file of its own.
std::pair<double, double> through_plain_files(Slab& slab) {
  const int file =
      checked(open(fmt::format("plain-{}", slab.offset[0]).c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
  const std::size_t size = slab.cells.size() * sizeof(double);
  const double seconds = mean_seconds(slab, [&] {
    checked(write(file, slab.cells.data(), size));
    checked(fdatasync(file));
  });
  double cell = 0;
  checked(pread(file, &cell, sizeof cell, static_cast<off_t>(checkpoints * size + 7 * sizeof cell)));
  close(file);
  return {seconds, cell};
}

}  // namespace

int main(int argc, char** argv) try {
  MPI_Init(&argc, &argv);
  const std::vector<std::string> words(argv, argv + argc);
  int rank = 0;
  int size = 1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const std::size_t planes = std::stoul(words.at(2));
  Slab slab{{planes * size, side, side},
            {planes * rank, 0, 0},
            {planes, side, side},
            std::vector<double>(planes * side * side)};
  std::iota(slab.cells.begin(), slab.cells.end(), 0.37);
  const std::map<std::string, decltype(&through_datafs)> sides{
      {"datafs", through_datafs}, {"hdf5", through_hdf5}, {"plain", through_plain_files}};
  const auto [seconds, cell] = sides.at(words.at(1))(slab);
  if (rank == 0) fmt::print("{} {}\n", seconds, cell);
  MPI_Finalize();
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
