// Whether the job that writes a run is alive: what `datafs status` prints.
#pragma once

#include "datafs/io/io.hpp"

namespace datafs {

enum class RunState {
  running,
  finished,  ///< It has neither a journal nor a writer.
  dead,      ///< It has a journal, and no writer.
  failed,
  interrupted,
};

/// "running", "finished" or "dead".
std::string_view to_string(RunState state);

struct RunStatus {
  RunState state = RunState::finished;
  /// Why it failed or was interrupted.
  std::string message;
  /// Of the last writer, unless it has finished. Empty or 0 if unknown.
  std::string host;
  std::int64_t process = 0;
  /// As Slurm, PBS, LSF or Grid Engine numbers it.
  std::string job;
  /// When something was last saved.
  Time flushed;
};

/// Of a zip on disk. It changes nothing, and reads neither the zip nor the journal. A job on another machine counts as
/// running if it holds the lock, or has shown a sign of life within a minute.
RunStatus run_status(const std::filesystem::path& archive);

}  // namespace datafs
