// `Job`, on ranks that Python's code connects, so that this module needs no MPI.
#include "datafs/job/job.hpp"

#include "bindings/python/core/module.hpp"
#include "bindings/python/core/open.hpp"

namespace datafs::python {
namespace {

// A `datafs._ranks.Ranks`. The thread that calls the job calls this, with or without the interpreter's lock.
class PythonRanks final : public Ranks {
 public:
  explicit PythonRanks(py::object ranks)
      : rank_(ranks.attr("rank").cast<int>()), size_(ranks.attr("size").cast<int>()), ranks_(ranks.release()) {}
  PythonRanks(const PythonRanks&) = delete;
  PythonRanks& operator=(const PythonRanks&) = delete;
  ~PythonRanks() override {
    const PyGILState_STATE before = PyGILState_Ensure();
    Py_DECREF(ranks_.ptr());
    PyGILState_Release(before);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void take_greatest(std::span<std::int64_t> numbers) override {
    const py::gil_scoped_acquire lock;
    const py::object greatest = call(ranks_.attr("greatest"), std::vector(numbers.begin(), numbers.end()));
    std::ranges::copy(greatest.cast<std::vector<std::int64_t>>(), numbers.begin());
  }
  void leave(std::vector<std::int64_t> numbers) override {
    const py::gil_scoped_acquire lock;
    call(ranks_.attr("leave"), numbers);
  }
  std::vector<std::string> share(const std::string& bytes) override {
    const py::gil_scoped_acquire lock;
    return call(ranks_.attr("share"), py::bytes(bytes)).cast<std::vector<std::string>>();
  }

 private:
  int rank_;
  int size_;
  py::handle ranks_;
};

using OpenJob = Open<Job>;

OpenJob open_job(const Homed<Dir>& dir, const std::filesystem::path& folder, py::object ranks,
                 const SaverOptions& given) {
  const AutosaveOptions options = autosave_options_of(given, *dir.home);
  auto connected = std::make_unique<PythonRanks>(std::move(ranks));
  return {dir.home, [&] { return Job(dir.held, folder, std::move(connected), options); }};
}

void place_block(const OpenJob& job, const py::str& path, Shape shape, Shape offset, Shape ghosts, Shape ghosts_after) {
  job.call<&Job::place>(Path(from_python(path)),
                        Placement{std::move(shape), std::move(offset), std::move(ghosts), std::move(ghosts_after)});
}

py::list steer_job(const OpenJob& job) {
  py::list paths;
  for (const Path& path : job.call<&Job::steer>()) paths.append(to_python(path.string()));
  return paths;
}

// Nobody is left to catch an error, so a job that cannot close fails. Returns whether all have closed.
bool close_jobs() {
  bool all_closed = true;
  OpenJob::end_abandoned();
  OpenJob::end_all([&](Job& job) {
    try {
      job.close();
    } catch (const Error& error) {
      all_closed = false;
      Unlocked::warn(error.what());
      job.fail(error.what());
    }
  });
  return all_closed;
}

}  // namespace

void define_job(py::module_& module) {
  define_saver<Job>(module, "Job")
      .def(py::init(&open_job))
      .def("place", place_block)
      .def("read_block",
           [](const OpenJob& job, const py::str& path, const Shape& offset, const Shape& count) {
             return job.call<&Job::read_block>(Path(from_python(path)), offset, count);
           })
      .def("saved", [](const OpenJob& job) { return new_home(job.call<&Job::saved>()); })
      .def("steer", steer_job);
  module.def("close_jobs", close_jobs);
  module.def("cut_jobs_short", [](bool is_interrupted, const py::bytes& message) {
    OpenJob::end_all(CutShort{is_interrupted, message});
  });
}

}  // namespace datafs::python
