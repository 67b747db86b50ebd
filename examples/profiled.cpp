// Profiles a power iteration, whose matrix product runs on all cores.
//
//   profiled SNAPSHOT
#include <datafs/io/io.hpp>
#include <datafs/log/profile.hpp>
#include <datafs/stats/reducer.hpp>
#include <datafs/table/vectorize.hpp>
#include <iostream>
#include <numeric>

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: profiled SNAPSHOT");
  constexpr std::size_t n = 1000;
  const datafs::Store state;
  datafs::vectorize<double>(state, {"matrix"}, n * n, [](std::size_t i, auto matrix) {
    const std::size_t row = i / n;
    matrix[i] = 1 / static_cast<double>(1 + row + i % n);
  });
  state.set("x", std::vector<double>(n, 1));

  const datafs::Store store;
  const datafs::Profile profile(store.dir("profile"),
                                {.by_stack = true,
                                 .interval = std::chrono::milliseconds(100),
                                 .sinks = {datafs::console_sink(), datafs::history_sink(store.dir("history"))}});
  const datafs::ProfileOp multiply = profile.op("multiply");
  for (int step = 0; step < 500; ++step) {
    const auto whole = profile.scope("step");
    {
      const auto scope = multiply.scope({.bytes = 8 * n * n, .flops = 2 * n * n});
      datafs::vectorize<const double, const double, double>(
          state, {"matrix", "x", "y"}, n, [](std::size_t row, auto matrix, auto x, auto y) {
            y[row] = std::inner_product(x.begin(), x.end(), &matrix[row * n], 0.0);
          });
    }
    const auto scope = profile.scope("normalise", {.bytes = 24 * n, .flops = 3 * n});
    const auto length = datafs::reduce(state.read("y"), "l2").as<double>();
    datafs::vectorize<const double, double>(state, {"y", "x"}, n,
                                            [&](std::size_t i, auto y, auto x) { x[i] = y[i] / length; });
    store.append("eigenvalue", length);
  }
  profile.flush();
  datafs::save(store, argv[1]);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
