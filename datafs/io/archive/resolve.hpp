#pragma once

#include <atomic>
#include <map>
#include <set>

#include "datafs/io/archive/stamp.hpp"
#include "datafs/io/disk/input.hpp"
#include "datafs/io/files.hpp"

namespace datafs::detail {

/// Whether a copy of a file of this name may be meant as a copy of its bytes.
bool may_stay_plain(std::string_view name);

bool says_it_is_absent(const Error& error);

class FileCache;
class SharedRun;

/// What `Files` does. `tables` is `OpenAs::data` or `OpenAs::table`.
class Resolver {
 public:
  explicit Resolver(const LoadOptions& options) : Resolver(Import(options)) {}
  explicit Resolver(Import import);

  Pinned open(const fs::path& path, OpenAs how = OpenAs::named);
  std::optional<Pinned> find(const fs::path& path, OpenAs how);
  Pinned open_table(const fs::path& path, ColumnFilter wanted);
  Pinned open_keeping_prose(const fs::path& path);
  FilePtr open_file(const fs::path& path);
  std::vector<Path> glob(const Path& pattern);
  /// A name in an archive has its extension if `pattern` needs that.
  std::vector<DirEntry> list(const Path& path, const std::string& pattern = "");
  std::uint64_t refresh(const fs::path& path, std::chrono::seconds patience);
  void start_in(fs::path folder, std::optional<Pinned> tree);
  Resolver for_another_thread(std::function<void(const std::string&)> warn) const;
  SplitPath split(const fs::path& path) const;
  void fence_in(const fs::path& folder);
  void keep_tables();

  /// `table` is what `opener` has just opened.
  void keep_open(const fs::path& path, Pinned table, const Resolver& opener);
  const Pinned* kept_open(const fs::path& path) const;

  const Import& import() const { return import_; }

 private:
  friend class CacheSlot;
  struct Step {
    std::string name;  // of the first step, its whole path on disk
    Pinned node;
    std::optional<Pinned> entered;  // what a plain file holds, once a path has gone into it
  };
  enum class IfAbsent { fail, give_nothing };
  struct Followed {
    std::uint64_t version = 0;
    DiskStamp stamp;
    std::chrono::steady_clock::time_point last_asked;
    std::shared_ptr<SharedRun> run;  // of a zip
    std::uint64_t run_version = 0;
    bool has_grown = false;  // whether that zip has changed while it was followed
  };
  bool has_changed(Followed& followed, const SplitPath& split, std::chrono::seconds patience);
  bool differs(const Followed& followed, const DiskStamp& stamp) const;
  bool has_zip_changed(Followed& followed, const std::string& zip);
  bool may_hold_open(const std::string& zip, bool has_grown);
  void read_for_cache();
  bool is_closed_to(const Path& pattern, const Path& path);
  void check_fence(const SplitPath& split) const;
  Pinned open_outermost(const SplitPath& split, bool tables) const;
  /// As `split`, but it takes the file that the trail is in to be still there.
  SplitPath split_on_trail(const fs::path& path) const;
  std::optional<Pinned> open(const fs::path& path, OpenAs how, IfAbsent if_absent);
  /// The last name is not `entered`.
  std::optional<Pinned> resolve(const SplitPath& split, bool tables, IfAbsent if_absent);
  Pinned resolve(const fs::path& path);
  bool step_down(const SplitPath& split, std::size_t depth, IfAbsent if_absent);
  std::vector<char> surely_have(const std::vector<DirEntry>& entries, const Path& below) const;
  Pinned entered(Pinned node, const std::string& label) const;

  Import import_;
  fs::path start_folder_;
  std::optional<Pinned> start_tree_;
  std::vector<Step> trail_;
  std::optional<fs::path> trail_file_;  // the first step, if that is a file on disk
  std::map<std::string, Followed> followed_;
  std::set<std::string> held_open_;  // those of them that have a `run`
  std::uint64_t changes_ = 0;
  // What `keep_open` has opened, and the files on disk that those are in.
  std::map<fs::path, Pinned> open_tables_, open_files_;
  // With `keep_tables`. The trail is newer than the hash and the count in `before_trail_`.
  std::shared_ptr<FileCache> cache_;
  std::shared_ptr<std::atomic<std::size_t>> warning_count_;
  std::pair<std::uint64_t, std::size_t> before_trail_;
};

}  // namespace datafs::detail
