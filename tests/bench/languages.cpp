// Logging from C, Fortran and Python, and loading into pandas.
#include <array>

#include "datafs/c.hpp"
#include "datafs/log/log.hpp"
#include "tests/bench/job.hpp"

// Each adds `rows` rows of 16 doubles to the directory, as `cpp_appends` or `cpp_rows` does.
extern "C" {
void c_appends(datafs_dir* dir, std::int64_t rows);
void c_rows(datafs_dir* dir, std::int64_t rows);
void fortran_appends(datafs_dir* dir, std::int64_t rows);
void fortran_rows(datafs_dir* dir, std::int64_t rows);
}

namespace bench {
namespace {

using Loop = void (*)(datafs_dir*, std::int64_t);
constexpr int width = 16;

void cpp_appends(datafs_dir* dir, std::int64_t rows) {
  std::array<Series<double>, width> series;
  for (int c = 0; c < width; ++c) series[c] = from_c(dir).series<double>({"step", c});
  for (std::int64_t row = 0; row < rows; ++row) {
    for (int c = 0; c < width; ++c) series[c].append(static_cast<double>(row + c) * 0.37);
  }
}

void cpp_rows(datafs_dir* dir, std::int64_t rows) {
  const Log log(from_c(dir), {"block", "step"});
  std::array<Stat<double>, width> stats;
  for (int c = 0; c < width; ++c) stats[c] = log.stat<double>(c);
  for (std::int64_t row = 0; row < rows; ++row) {
    for (int c = 0; c < width; ++c) stats[c] = static_cast<double>(row + c) * 0.37;
    log.end("step");
  }
}

Side loop_side(Loop loop, std::size_t rows) {
  return [=] {
    const Store store;
    const std::unique_ptr<datafs_dir, decltype(&datafs_free)> dir(to_c(store), datafs_free);
    return timed([&] {
      loop(dir.get(), static_cast<std::int64_t>(rows));
      return store.read<double>("step/15")[rows - 1];
    });
  };
}

Job against_cpp(std::string name, std::string title, Loop ours, Loop cpp) {
  return {std::move(name), std::move(title), [=](std::size_t scale) -> Sides {
            return {loop_side(ours, scale * 1000000), {{"C++", loop_side(cpp, scale * 1000000), 2}}};
          }};
}

Sides python_rows(std::size_t /*scale*/) {
  return {python("datafs_rows"),
          {{"TensorBoard's `add_scalar`", python("tensorboard_rows"), 0.01, 1e-6},
           {"h5py, a dataset for each stat", python("h5py_columns"), 0.02},
           {"h5py, one dataset of rows", python("h5py_rows"), 0.02}}};
}

// Both sides are functions of peers.py.
Job in_python(const std::string& ours, const std::string& title, const std::string& peer, const std::string& theirs,
              double target) {
  return {ours, title, [=](std::size_t /*scale*/) { return Sides{python(ours), {{peer, python(theirs), target}}}; }};
}

Sides python_frame(std::size_t scale) {
  write_runs(1000 * scale, 1);
  return {python("datafs_frame"), {{"a `numpy.load` loop", python("numpy_frame"), 0.5}}};
}

}  // namespace

std::vector<Job> language_jobs() {
  std::vector<Job> jobs = {against_cpp("c", "handle append from C, 16 columns × 1M doubles", c_appends, cpp_appends),
                           against_cpp("c_log", "the same through a `Log`", c_rows, cpp_rows)};
#if WITH_FORTRAN
  jobs.push_back(against_cpp("fortran", "handle append from Fortran", fortran_appends, cpp_appends));
  jobs.push_back(against_cpp("fortran_log", "the same through a `Log`", fortran_rows, cpp_rows));
#endif
  jobs.push_back({"python", "5,000 rows of 8 floats from Python, under `Autosave`", python_rows});
  jobs.push_back(
      in_python("numpy_scalar_rows", "50,000 rows of 8 numpy scalars through a `Log`", "floats", "float_rows", 1.5));
  jobs.push_back(in_python("array_rows", "the same of arrays of 3", "floats", "float_rows", 3));
  jobs.push_back(in_python("list_rows", "the same of lists of 3", "floats", "float_rows", 3));
  jobs.push_back(in_python("string_rows", "the same of strings", "floats", "float_rows", 3));
  jobs.push_back(in_python("run_rows", "50,000 dicts of 8 floats through `Run.log`", "appending them to a list",
                           "list_of_dicts", 2));
  jobs.push_back(in_python("nested_rows", "the same in two inner dicts", "flat dicts", "run_rows", 2));
  jobs.push_back(in_python("scalar_reads", "reading a scalar 50,000 times", "setting it", "scalar_sets", 2));
  jobs.push_back({"frame", "1,000 runs × 1,000 rows and their parameters, as one DataFrame", python_frame});
  return jobs;
}

}  // namespace bench
