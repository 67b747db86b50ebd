// Changing archives, and copying anything to anything.
#pragma once

#include "datafs/io/archive/resolve.hpp"
#include "datafs/io/zip/zip.hpp"

namespace datafs::detail {

/// A path that goes inside a zip file, which need not exist yet.
struct ArchivePath {
  fs::path archive;
  Path inner;
};

/// Nothing if the path goes inside no .zip or .npz. A path that ends at one is inside it only if `or_top`.
std::optional<ArchivePath> find_archive(const fs::path& path, bool or_top);

struct ChangeOptions {
  LoadOptions load;
  bool create = false;
  /// By default, as the archive was.
  std::optional<bool> compress;
};

/// Loads an archive, calls `change`, and replaces the archive, all under its lock and all or nothing. Refuses an
/// archive from another program if saving it again would change a member's bytes.
void change_archive(const fs::path& archive, const ChangeOptions& options,
                    const std::function<void(const Dir&)>& change);

/// A name within an archive, as `Resolver` understands it: `x.npy` is the value `x`.
Path node_path(const Dir& top, const Path& inner);

struct CopyRequest {
  std::vector<Pinned> sources;
  std::string destination;
  bool force = false;
  SaveOptions save;
  LoadOptions load;
};

/// What `datafs cp` does; docs/shell.md has the rules.
void copy_nodes(CopyRequest request);

}  // namespace datafs::detail
