// What rank 0 does to a job's folder.
#pragma once

#include "datafs/io/autosave.hpp"
#include "datafs/io/ranks/manifest.hpp"

namespace datafs::detail {

/// While it lives, no other job can open the folder.
class JobFolder {
 public:
  /// Makes the folder if need be. With `IfExists::replace` it removes the job that is there.
  JobFolder(const fs::path& folder, IfExists if_exists);

  const Manifest& manifest() const { return manifest_; }
  /// Moves the job's files into a folder of their own within this one.
  void set_aside();
  /// From now on these stretches count. The files of any other are removed.
  void commit(Manifest manifest);

 private:
  std::vector<fs::path> rank_files() const;

  fs::path folder_;
  WriteLock lock_;
  Manifest manifest_;
};

}  // namespace datafs::detail
