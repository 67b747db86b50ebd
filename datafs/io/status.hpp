// Whether the job that writes a run is alive, or how it has ended: what `datafs status` prints.
#pragma once

#include "datafs/io/files.hpp"

namespace datafs {

enum class RunState {
  running,
  finished,     ///< It was closed in the ordinary way.
  dead,         ///< It has no writer, and never ended.
  failed,       ///< By an exception, by `exit` with a status other than 0, or by `Autosave::fail`.
  interrupted,  ///< By a signal such as SIGTERM, or by `Autosave::interrupt`.
};

/// Its name, such as "running".
std::string_view to_string(RunState state);

struct RunStatus {
  RunState state = RunState::finished;
  /// Why it failed or was interrupted. It is safe for a terminal.
  std::string message;
  /// Of the job, unless it has closed the run. Empty or 0 if unknown.
  std::string host;
  std::int64_t process = 0;
  /// As Slurm, PBS, LSF or Grid Engine numbers it.
  std::string job;
  /// When something was last saved.
  Time flushed;
};

/// The state and any message, as in "failed: exit status 3".
std::string to_string(const RunStatus& status);

/// The run's file that `path` names or leads into, whatever its name, or a job's folder. A .zip need not be there yet.
std::optional<std::filesystem::path> find_run_file(const std::filesystem::path& path);

/// Of a run's file or a job's folder. It changes nothing, and reads only each file's end. A job on another machine
/// counts as running if it has shown a sign of life within a minute.
RunStatus run_status(const std::filesystem::path& archive);

/// The metadata by which a directory that is no zip of its own keeps the name of its run's state. On a column, it says
/// that this has the state of each row's run.
inline constexpr std::string_view state_key = "datafs.state";

/// Of the run that `path` is or lies in, if it is in a zip, a job or a `FolderFormat`'s folder, or has `state_key`
/// above it.
std::optional<RunState> state_of_run(Files& files, const std::string& path);

}  // namespace datafs
