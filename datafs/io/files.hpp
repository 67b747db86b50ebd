// One namespace: paths that begin on disk and may go on inside data files, such as `runs/1.zip/log/epoch`.
#pragma once

#include "datafs/io/format.hpp"

namespace datafs {

namespace detail {
class Resolver;
}

/// Called with how many are done, and of how many; that is 0 if unknown.
using Progress = std::function<void(std::size_t done, std::size_t total)>;

/// A path, divided where the disk ends.
struct SplitPath {
  std::filesystem::path on_disk;   ///< The longest beginning that exists.
  bool is_folder = false;          ///< Whether that is a folder.
  std::vector<std::string> inner;  ///< The names after it.
};

SplitPath split_path(const std::filesystem::path& path);

/// What becomes of a file whose name does not settle whether it is data.
enum class OpenAs {
  named,  ///< It is data if its extension is known, and else a plain file.
  data,   ///< A file on disk is data in any case, going by its content.
  /// As `named`, but a file that is read only by name stays a plain file, except a table of numbers in `.txt` or
  /// `.dat`.
  copy,
  /// As `data`, but so is a file in an archive, and a folder of files that are read together, such as TensorBoard's.
  table,
};

/// Finds nodes by path. It keeps the directories along the last path, so neighbours are found quickly, memory stays
/// flat, and a change to the open file shows only after `refresh`. For one thread at a time.
class Files {
 public:
  explicit Files(const LoadOptions& options = {});
  Files(Files&&) noexcept;
  Files& operator=(Files&&) noexcept;
  ~Files();

  /// The node, lazy. Throws `std::errc::no_such_file_or_directory` if there is none.
  Pinned open(const std::filesystem::path& path, OpenAs how = OpenAs::named);
  /// The same, but gives nothing if there is no such node. That is quick within the file that was opened last.
  std::optional<Pinned> find(const std::filesystem::path& path, OpenAs how = OpenAs::named);
  /// `open` with `OpenAs::table`. Of a large text, the columns that `wanted` turns down are read only if they are used.
  Pinned open_table(const std::filesystem::path& path, ColumnFilter wanted);
  /// The bytes of a file on disk, or of a plain file in an archive.
  InputFile open_file(const std::filesystem::path& path);

  /// The paths that match: in natural order on disk, and in the archive's own order inside one. `**` goes into folders,
  /// and into an archive only from inside it. If nothing matches as it stands, `{a,b}` is each of
  /// those in turn. Throws `std::errc::no_such_file_or_directory` if nothing matches.
  std::vector<std::string> glob(const std::string& pattern);
  /// The names that a path can go on with.
  std::vector<DirEntry> list(const Path& path);

  /// Looks again at the file or folder that `path` is in, which may be growing. Returns a number that changes whenever
  /// `open` may give something new. A line of text that lacks its end counts once the file has been quiet for
  /// `patience`.
  std::uint64_t refresh(const std::filesystem::path& path, std::chrono::seconds patience = {});
  /// From now on, relative paths start at this folder, whatever the working directory is.
  void start_in_folder(const std::filesystem::path& folder);
  /// Or in this pinned directory, so that a query can read a store in memory.
  void start_in_tree(Pinned top);
  /// As `split_path`, from where relative paths start.
  SplitPath split(const std::filesystem::path& path) const;
  /// From now on, only regular files within `folder` are read, wherever links lead.
  void fence_in(const std::filesystem::path& folder);
  /// From now on, queries keep the short tables that they read, in a bounded part of memory. A later query reads one
  /// again only if `stat` shows that its file may have changed. No file is mapped any more.
  void keep_tables();

  /// Another that finds the same nodes, whose warnings go to `warn`.
  Files for_another_thread(std::function<void(const std::string&)> warn) const;
  /// Another, which gives these tables as they are now each time that it is asked, as do those made from it. So a pipe
  /// can be read twice. It must not outlive this one.
  Files with_tables_open(const std::vector<std::string>& paths);
  /// Passes a message to `LoadOptions::warn`.
  void warn(const std::string& message) const;

  // For the library's own use.
  detail::Resolver& resolver() { return *resolver_; }

 private:
  std::unique_ptr<detail::Resolver> resolver_;
};

/// Makes `dir` hold what `node` holds, as one commit. After `Files::refresh`, that keeps a store or its mount current:
/// handles live on, and rows that the file has gained count as appended.
void mirror(const Dir& dir, Pinned node);

}  // namespace datafs
