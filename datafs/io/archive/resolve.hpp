// One namespace: paths that begin on disk and may go on inside data files.
#pragma once

#include <map>

#include "datafs/io/disk/input.hpp"

namespace datafs::detail {

/// A path, divided where the disk ends.
struct SplitPath {
  fs::path on_disk;                // the longest beginning that exists
  bool is_folder = false;          // whether that is a folder
  std::vector<std::string> inner;  // the names after it
};

SplitPath split_path(const fs::path& path);

class Run;

/// Finds nodes by path. It keeps the directories along the last path, so that neighbours are found quickly and
/// memory stays flat.
class Resolver {
 public:
  explicit Resolver(const LoadOptions& options) : import_(options) {}

  /// The node, lazy. A plain file with a data extension is opened as that; with `tables`, so is any file on disk.
  Pinned open(const fs::path& path, bool tables = false);
  /// The same, but a `.txt` or `.dat` file that is no table of numbers stays a plain file.
  Pinned open_keeping_prose(const fs::path& path);
  /// The paths that match, in order. `**` goes into folders, and into an archive only from inside it.
  std::vector<Path> glob(const Path& pattern);
  /// The names that a path can go on with. One in an archive has its extension if `pattern` needs that.
  std::vector<DirEntry> list(const Path& path, const std::string& pattern = "");
  /// Looks again at the file or folder that `path` is in, which may be growing. Returns a number that changes whenever
  /// `open` may give something new. A line of text that lacks its end counts once the file has been quiet for
  /// `patience`.
  std::uint64_t refresh(const fs::path& path, std::chrono::seconds patience);
  /// From now on, only regular files within `folder` are read, wherever links lead.
  void fence_in(const fs::path& folder) { import_.fence = std::make_shared<const fs::path>(fs::canonical(folder)); }

  const Import& import() const { return import_; }

 private:
  struct Step {
    std::string path;
    Pinned node;
  };
  struct Followed {
    std::uint64_t version = 0;
    FileStamp stamp;
    bool growing = false;
    std::shared_ptr<Run> run;  // of a zip
  };
  bool has_changed(Followed& followed, const SplitPath& split, std::chrono::seconds patience) const;
  void check_fence(const SplitPath& split) const;
  Pinned open_outermost(const SplitPath& split, bool tables) const;
  /// The last name is not `entered`.
  Pinned resolve(const fs::path& path, bool tables);
  Pinned& remember(std::size_t depth, const std::string& path, const std::function<Pinned()>& make);
  Pinned entered(Pinned node, const std::string& label) const;

  Import import_;
  std::vector<Step> trail_;
  std::map<fs::path, Followed> followed_;
  std::uint64_t changes_ = 0;
};

}  // namespace datafs::detail
