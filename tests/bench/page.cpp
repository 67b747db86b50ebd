// `datafs browse`, asked as its page asks it. page_questions.py does the asking.
#include <cstdlib>

#include "tests/bench/job.hpp"

namespace bench {
namespace {

void tell_python(std::size_t scale) {
  setenv("DATAFS_BENCH_PROGRAM", PROGRAM, 1);
  setenv("DATAFS_BENCH_SCALE", std::to_string(scale).c_str(), 1);
}

Sides browsing(std::size_t scale) {
  tell_python(scale);
  write_training_runs(1000 * scale, 1000, true);
  Sides sides{python("page_open")};
  sides.peers.push_back({"opening: a numpy loop for its means", python("numpy_means_by_rate")});
  for (const auto& [title, name] : {std::pair("opening", "open"),
                                    {"unticking a run", "untick"},
                                    {"choosing a column", "column"},
                                    {"following a changed run", "follow"}}) {
    sides.peers.push_back({fmt::format("{}: datafs 1.1", title), python(fmt::format("earlier_page_{}", name)), 0.25,
                           1e-9, python(fmt::format("page_{}", name))});
  }
  return sides;
}

// Our time is the server's, on all its threads, for each minute of watching.
Sides watching(std::size_t scale) {
  tell_python(scale);
  const auto minute = [] { return Result{.seconds = 60, .check = 1}; };
  Sides sides{python("watch_plot")};
  for (const auto& [title, name] :
       {std::pair("its plot", "plot"), {"its rows", "rows"}, {"its rows, sorted", "sorted"}})
    sides.peers.push_back({fmt::format("{}: a minute", title), minute, 0.05, 0, python(fmt::format("watch_{}", name))});
  return sides;
}

}  // namespace

std::vector<Job> page_jobs() {
  return {{"browse", "the page of 1,000 runs × 1,000 rows, with its plot", browsing},
          {"watch", "the server's work while a live table of 10M rows is watched", watching}};
}

}  // namespace bench
