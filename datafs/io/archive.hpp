// Copying, changing, checking and repairing files. Each write is all or nothing, and takes the file's lock.
#pragma once

#include "datafs/io/files.hpp"

namespace datafs {

struct CopyFilesOptions {
  /// Replaces what is at the destination, which is otherwise `std::errc::file_exists`.
  bool overwrite = false;
  SaveOptions save;
  LoadOptions load;
  Progress progress;
};

/// Copies anything to anything, converting by the extensions. The destination may be inside a zip. Several sources, a
/// destination that is a directory, and one that ends in `/` are copied into.
void copy_files(const std::vector<std::string>& paths, const std::string& destination,
                const CopyFilesOptions& options = {});
/// The same for named nodes.
void copy_nodes(std::vector<Pinned> nodes, const std::string& destination, const CopyFilesOptions& options = {});
/// Stacks each table of several runs, with a column `source`, and copies that.
void merge_files(const std::vector<std::string>& paths, const std::string& destination,
                 const CopyFilesOptions& options = {});

/// A path that goes inside a zip file, which need not exist yet.
struct ArchivePath {
  std::filesystem::path archive;
  Path inner;
};

/// Nothing if the path neither ends at a .zip or .npz nor goes inside one.
std::optional<ArchivePath> find_archive(const std::filesystem::path& path);
/// The node that a path within an archive means: `x.npy` is the value `x`.
Path node_path(const Dir& top, const Path& inner);

struct ChangeOptions {
  LoadOptions load;
  /// Starts from an empty directory if there is no such file.
  bool create = false;
  /// By default, as the archive was.
  std::optional<bool> compress;
};

/// Loads an archive with its journal, calls `change`, and replaces the archive. Throws `Errc::unsupported` for an
/// archive from another program if saving it again would change a member's bytes.
void change_archive(const std::filesystem::path& archive, const ChangeOptions& options,
                    const std::function<void(const Dir&)>& change);
/// Closes a killed run, so that numpy sees its values. It stays `dead`, or as it was marked.
void fold_journal(const std::filesystem::path& archive, const LoadOptions& options = {});
/// Whether a job is writing to the archive, or was killed while it did.
bool has_journal(const std::filesystem::path& archive);
bool is_compressed(const std::filesystem::path& archive);

struct CheckResult {
  /// One for each thing that is damaged or cannot be read.
  std::vector<std::string> problems;
  bool has_journal = false;
  /// All that can be read.
  Pinned sound;
  /// The paths of the nodes that are known and are not in `sound`.
  std::vector<std::string> left_out;
  /// If the path names a text file, how that was understood, a line for each fact.
  std::vector<std::string> understood;
  /// Otherwise a line for each of its first tables, with the roles of the columns and where those come from.
  std::vector<std::string> roles;
};

/// Reads every member, value and journal record of a file or folder. Damage is in the result, and is not thrown.
CheckResult check_file(const std::filesystem::path& path, const LoadOptions& options = {},
                       const Progress& progress = {});
/// The same, and saves what is sound to `repaired`. Throws `std::errc::file_exists` if that exists.
CheckResult repair_file(const std::filesystem::path& path, const std::filesystem::path& repaired,
                        const LoadOptions& options = {}, const Progress& progress = {});

/// For a signal handler. Each `save`, copy or change that is under way throws `std::errc::operation_canceled` at its
/// next write, and leaves no temporary file. Returns whether there was any. `Autosave` goes on.
bool cancel_saves() noexcept;

}  // namespace datafs
