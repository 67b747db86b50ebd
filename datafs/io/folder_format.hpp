// Programs that give each run a folder of several files, as MLflow does. docs/folders.md has the rules.
#pragma once

#include <map>

#include "datafs/io/files.hpp"
#include "datafs/io/status.hpp"

namespace datafs {

/// Its functions may be called from any thread. `run` is the path of a run's folder, on disk or in an archive.
struct FolderFormat {
  /// Says whether the folder has a file or folder at a path.
  using Has = std::function<bool(const std::string& path)>;
  /// `below` is what the path has after the table's folder. Gives nothing if the path is to be read as any other.
  using Reader = std::function<std::optional<Pinned>(Files& files, const Path& run, const Path& below)>;

  std::string program;
  /// Whether a folder of this name is a run. It is asked of many folders, and so it cannot list or read them.
  std::function<bool(const std::string& name, const Has& has)> recognises;
  /// What makes the table of the run's folder, under the empty name, and those of any folders directly in it.
  std::map<std::string, Reader> tables;
  /// Gives nothing if the run does not record it.
  std::function<std::optional<RunState>(Files& files, const Path& run)> state;
  /// Whether `find_runs` is to pass over it, as the program's own lists do. It may be empty, as may `state`.
  std::function<bool(Files& files, const Path& run)> is_deleted;
  /// The names of folders that lie beside the runs, and hold none.
  std::vector<std::string> beside_runs;
};

/// Makes it known to `Files` and `find_runs`, for the rest of the process, unless its program is known already.
void register_folder_format(FolderFormat format);
/// Null if `path` is no run's folder of a known format.
const FolderFormat* find_folder_format(Files& files, const Path& path);
/// The table that a folder format makes of `path`, if any does.
std::optional<Pinned> read_folder_table(Files& files, const Path& path);

/// The metadata in which a reader gives the parameters that lie within a table's own files. It is an object that has an
/// object of scalars for each name that `Query::with` may ask for.
inline constexpr std::string_view parameters_key = "datafs.parameters";

}  // namespace datafs
