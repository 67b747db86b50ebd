#pragma once

#include <unistd.h>

#include "datafs/job/detail/job_folder.hpp"
#include "datafs/job/detail/rank_file.hpp"
#include "datafs/job/detail/restart.hpp"
#include "datafs/job/detail/steering.hpp"

namespace datafs {

/// Everything behind a `Job`. Its errors have only a reason.
class Job::State final : private detail::RunHooks {
 public:
  State(Dir dir, const std::filesystem::path& folder, std::unique_ptr<Ranks> ranks, AutosaveOptions options);

  template <class Work>
  auto doing(std::string_view action, Work work) {
    return detail::doing(action, label_, work);
  }
  bool resumed() const { return resumed_; }
  bool is_mine() const { return owner_ == getpid(); }

  // job.cpp
  void place(const Path& path, const Placement& placement);
  Array read_block(const Path& path, const detail::BlockBox& box) const;
  Pinned saved() const;
  void flush(std::string_view call);
  void checkpoint();
  std::vector<Path> steer();
  void close();
  /// `close`, or `leave` if the program is failing. It reports its error.
  void end_of_scope();
  void leave(std::string_view message, void (Autosave::*close_as)(std::string_view));

  // opening.cpp
  void open();

 private:
  detail::Manifest take_folder();
  void go_on_in_the_same_files();
  void begin_stretch(int number);
  Pinned inheritance();

  void require_open() const;
  void check_blocks(std::string_view call);

  void mark(Pinned& node, bool is_whole_tree) override { marks_.mark(node, is_whole_tree); }
  bool takes(Pinned& checkpoint) override;
  void before_writing() override;
  bool replaces_checkpoint(const Meta& last) const override;

  Dir dir_;
  std::filesystem::path folder_;
  std::string label_;
  AutosaveOptions options_;
  detail::Agreement ranks_;
  pid_t owner_ = getpid();
  int exceptions_at_start_ = std::uncaught_exceptions();
  bool resumed_ = false;
  std::optional<Error> refusal_;  // of another rank, before any has written

  std::optional<detail::JobFolder> job_folder_;  // on rank 0
  detail::Manifest stretches_;
  detail::SavedJob saved_;
  std::uint64_t last_serial_ = 0;  // also of a checkpoint that has failed
  detail::Decomposition blocks_;   // as last checked
  Meta own_blocks_ = Meta::Object();
  detail::ValueMarks marks_;
  std::optional<detail::JobSteering> steering_;
  std::optional<Autosave> autosave_;
};

}  // namespace datafs
