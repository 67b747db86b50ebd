// Opening a job of many ranks, whose files are simulated.
#include <sys/resource.h>

#include <fstream>

#include "datafs/io/io.hpp"
#include "datafs/stats/reducer.hpp"
#include "tests/bench/job.hpp"

namespace bench {
namespace {

constexpr std::size_t block_side = 64;

void write_ranks(const fs::path& folder, std::size_t ranks) {
  fs::create_directory(folder);
  const Array block = Array(normal_numbers(block_side * block_side)).reshaped({block_side, block_side});
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    const Store store;
    store.set("params/dt", 0.1);
    store.set("state/u", block);
    store.set_meta("state/u", "datafs.block",
                   Meta::Object{{"shape", Shape{ranks * block_side, block_side}},
                                {"offset", Shape{rank * block_side, 0}},
                                {"ghosts_before", Shape(2)},
                                {"ghosts_after", Shape(2)}});
    save(store, folder / fmt::format("rank-{}.zip", rank));
  }
  std::ofstream(folder / "datafs-job.json")
      << fmt::format(R"({{"datafs": 4, "stretches": [{{"number": 1, "ranks": {}}}]}})", ranks);
}

// The block lies across two ranks.
double sum_of_one_block(const fs::path& folder) {
  const Pinned whole = load_pinned(folder / "state/u");
  const Array block = whole.source->rows(block_side / 2, 3 * block_side / 2);
  return reduce(block.reshaped({block.size()}), "sum").as<double>();
}

Sides many_ranks(std::size_t scale) {
  constexpr std::size_t few = 512, times = 8;
  constexpr rlimit usual_descriptors{1024, 1024};
  setrlimit(RLIMIT_NOFILE, &usual_descriptors);
  write_ranks("few", few * scale);
  write_ranks("many", times * few * scale);
  const auto few_in_turn = [] {
    return timed([] {
      for (std::size_t i = 1; i < times; ++i) sum_of_one_block("few");
      return sum_of_one_block("few");
    });
  };
  return {[] { return timed([] { return sum_of_one_block("many"); }); }, {{"8 times that of 512", few_in_turn, 1.25}}};
}

}  // namespace

std::vector<Job> job_reading_jobs() {
  return {{"joining", "opening a job of 4,096 ranks, and reading one block", many_ranks}};
}

}  // namespace bench
