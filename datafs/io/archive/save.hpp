#pragma once

#include "datafs/io/disk/disk.hpp"
#include "datafs/io/format.hpp"
#include "datafs/io/journal/outcome.hpp"

namespace datafs::detail {

/// Makes the folders above a file that is about to be written, and at its end removes those that have stayed empty.
class NewFolders {
 public:
  /// Throws if a new folder would pass for a data file, or hide a part of a job.
  explicit NewFolders(const fs::path& file);
  NewFolders(const NewFolders&) = delete;
  NewFolders& operator=(const NewFolders&) = delete;
  ~NewFolders();

 private:
  std::vector<fs::path> innermost_first_;
};

/// Throws, naming what can be written.
[[noreturn]] void refuse_extension(const std::string& extension);
/// Null for a folder. Throws for a format that is only read.
const Format* format_to_write(const fs::path& path);
/// `save`, for a caller that holds the lock already. Only a zip has an outcome.
void save_locked(Pinned node, const Format* format, const WriteLock& lock, const SaveOptions& options,
                 const Outcome& outcome = {});

}  // namespace datafs::detail
