// The event files of one folder. Each is from a job that has restarted, or from a worker that ran beside the others.
#pragma once

#include <map>
#include <set>

#include "datafs/formats/tensorboard/events.hpp"

namespace datafs::detail {

class FolderOfEvents {
 public:
  explicit FolderOfEvents(Path path) : path(std::move(path)) {}

  /// Give it the oldest first. Warns of what a restart has abandoned.
  void read(const InputFile& file);
  /// Named by their tags.
  std::vector<ScalarSeries> take_series();

  /// Below the run's folder.
  Path path;
  /// The tags that are no scalars.
  std::set<std::string> other_tags;
  Meta hparams;

 private:
  /// When a file was written, from its first scalar to its last, and the least step at which it said that it restarts.
  struct Writer {
    double begin = HUGE_VAL, end = -HUGE_VAL;
    std::optional<std::int64_t> purge_step;
  };
  /// What one file has of a tag, in the order of the steps.
  struct Stretch {
    Writer writer;
    ScalarPoints points;
  };
  class Listener;

  void purge(const Writer& writer, Abandoned& abandoned);
  void add(const std::string& tag, Stretch next, Abandoned& abandoned);

  std::vector<std::string> tags_;
  std::map<std::string, std::vector<Stretch>> stretches_;
};

}  // namespace datafs::detail
