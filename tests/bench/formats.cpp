// Other programs' files. The peers that read a file also write it.
#include "datafs/formats.hpp"

#include "datafs/io/files.hpp"
#include "datafs/stats/reducer.hpp"
#include "tests/bench/job.hpp"

namespace bench {
namespace {

// The time is until every column is in memory and summed, since reading may be lazy.
Side reading(const std::string& path) {
  return [=] {
    return timed([&] {
      double total = 0;
      const Table all = table(Files().open(path, OpenAs::table));
      for (std::size_t c = 0; c < all.columns(); ++c) {
        if (all.source(c).name.starts_with('v')) total += reduce(all.column(c), "sum").as<double>();
      }
      return total;
    });
  };
}

// `writer` makes the file of `columns`, and `reader` is the peer.
std::function<Sides(std::size_t)> read_job(std::size_t columns, std::size_t rows, const std::string& writer,
                                           const std::string& path, const Peer& reader) {
  return [=](std::size_t scale) -> Sides {
    columns_of(columns, rows * scale);
    if (!python(writer)()) return {[] { return std::nullopt; }, {}};
    return {reading(path), {{reader.name, python(writer + "_read"), reader.target, reader.tolerance}}};
  };
}

Sides write_hdf5(std::size_t scale) {
  return {saving(columns_of(256 * scale, 1 << 17), "ours.h5"), {{"h5py", python("hdf5_synced"), 1.1}}};
}

}  // namespace

std::vector<Job> format_jobs() {
  std::vector<Job> jobs = {{"jsonl", "read JSON Lines, 100,000 × 16 doubles",
                            read_job(16, 100000, "jsonl", "input.jsonl", {"pandas", {}, 0.2})}};
  register_formats();
  if (find_format("a.tfevents") != nullptr)
    jobs.push_back({"events", "read 200,000 scalars of an event file",
                    read_job(8, 25000, "events", "events", {"TensorBoard", {}, 0.02, 1e-5})});
  if (find_format("a.h5") == nullptr) return jobs;
  jobs.push_back({"hdf5", "read and sum HDF5, 256 values of 1 MiB",
                  read_job(256, 1 << 17, "hdf5", "input.h5", {"h5py", {}, 1.1})});
  jobs.push_back({"hdf5_gzip", "the same of 64, in compressed chunks",
                  read_job(64, 1 << 17, "hdf5_gzip", "input.h5", {"h5py", {}, 1.1})});
  jobs.push_back({"hdf5_small", "the same of 10,000 values of 100 rows",
                  read_job(10000, 100, "hdf5", "input.h5", {"h5py", {}, 1.1})});
  jobs.push_back({"hdf5_write", "write 256 values of 1 MiB as HDF5, both synced", write_hdf5});
  return jobs;
}

}  // namespace bench
