// Run by test_ranks.py under mpirun. Each rank saves what it gets, or prints its error.
//
//   test_ranks good|type|shape|reducer|root|huge
#include <datafs/io/io.hpp>
#include <datafs/mpi.hpp>
#include <random>

using namespace datafs;

namespace {

// Rank 2 has nothing at all, and only rank 1 has `extra`.
Store rows_of(int rank) {
  Store store;
  std::mt19937 random(rank);
  for (int row = 0; row < 700 * (rank + 1) && rank != 2; ++row) {
    const double x = 1e9 + std::normal_distribution()(random) + rank;
    Row values = {{"key", row % (3 + rank)},
                  {"x", x},
                  {"big", (std::int64_t{1} << 60) + random()},
                  {"cell", std::vector{static_cast<float>(row) / 2, -1.0F * static_cast<float>(rank)}},
                  {"name", fmt::format("n{}", row)}};
    if (row % 13 == 5) values.erase(values.begin() + 1);
    if (rank == 1) values.emplace_back("extra", row);
    store.dir("rows").append_row(values);
  }
  store.dir("rows");
  store.set("seed", rank * 10);
  return store;
}

void run(const std::string& job, int rank) {
  const Store store = rows_of(rank);
  if (job == "type" && rank == 2) store.set("rows/x", std::vector{1.5F});
  if (job == "shape" && rank == 3) store.set("rows/cell", Array(std::vector<float>(3)).reshaped({1, 3}));
  if (job == "huge") {
    const Store big;
    big.set("x", std::vector<std::int64_t>(rank == 1 ? 300'000'000 : 5, rank + 1));
    const Store all = mpi::gather(big);
    if (rank == 0) fmt::print("{} {}\n", all.read("x").rows(), reduce(all.read("x"), "sum").as<std::int64_t>());
    return;
  }
  const std::vector<Reducer> reducers = {"count", "mean", "sd",
                                         "sem",   "min",  job == "reducer" && rank == 1 ? "median" : "max"};
  const Store results;
  const auto attempt = [&](const std::string& name, const std::function<Pinned()>& work) {
    try {
      results.put(name, work());
    } catch (const Error& error) {
      results.set(name, error.what());
    }
  };
  attempt("gathered", [&] { return mpi::gather(store, MPI_COMM_WORLD, job == "root" ? rank : 3).pin(); });
  attempt("whole", [&] { return mpi::group(table(store.dir("rows")), {{}, reducers}).to_directory(); });
  attempt("by_key", [&] { return mpi::group(table(store.dir("rows")), {{"key"}, reducers}).to_directory(); });
  attempt("profile", [&] {
    return mpi::merge({.identity = fmt::format("host{}", rank % 2), .ops = {{"op", rank}}}).to_directory();
  });
  save(results, fmt::format("results{}.zip", rank));
  save(store, fmt::format("input{}.zip", rank));
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  run(argv[1], rank);
  return MPI_Finalize();
}
