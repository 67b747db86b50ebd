// What formats read from: files and folders, on disk, in an archive or in memory.
#pragma once

#include <sys/stat.h>

#include "datafs/io/disk/disk.hpp"
#include "datafs/io/disk/reader.hpp"
#include "datafs/io/io.hpp"

namespace datafs::detail {

class File {
 public:
  virtual ~File() = default;
  /// The path that messages show.
  virtual std::string label() const = 0;
  virtual std::uint64_t size() const = 0;
  virtual Time modified() const { return {}; }
  /// Verifies the content, where there is a checksum.
  virtual Reader open() const = 0;
  /// Up to `size` bytes from the start, cheaply and so unverified.
  virtual Bytes head(std::size_t size) const;
  /// Whether it is known to have been written together with `other`, by one program.
  virtual bool written_with(const File& /*other*/) const { return false; }
  /// Null unless it is a file of its own on disk.
  virtual const fs::path* disk_path() const { return nullptr; }

  /// Some of its bytes, verified. A member that is stored holds no others in memory meanwhile.
  virtual void read_part(std::uint64_t offset, std::span<char> out) const { open().read(offset, out); }
  /// Whether `read_part` costs about as much as the bytes that it gives.
  virtual bool reads_in_part() const { return false; }
  /// Checks all its bytes, in the way of `read_part`.
  virtual void verify() const { open(); }
  /// Where it lies in its archive, if it lies there as it is.
  virtual std::optional<std::uint64_t> place() const { return std::nullopt; }
};

class Folder;
using FilePtr = std::shared_ptr<const File>;
using FolderPtr = std::shared_ptr<const Folder>;

/// Has either a file or a folder.
struct FolderEntry {
  std::string name;
  FilePtr file;
  FolderPtr folder;
};

class Folder {
 public:
  virtual ~Folder() = default;
  virtual std::string label() const = 0;
  virtual Time modified() const = 0;
  virtual std::vector<FolderEntry> list() const = 0;
  /// Those of its entries whose names are `wanted`, if it is large and they are quicker to find than all. Else none.
  virtual std::vector<FolderEntry> search(const std::function<bool(std::string_view)>& /*wanted*/) const { return {}; }
};

class MetaCache;

/// How a file is being read.
struct Import {
  explicit Import(const LoadOptions& options) : options(std::make_shared<const LoadOptions>(options)) {}
  void warn(const std::string& message) const;
  /// Whether `path`, with its links followed, lies beyond `fence`.
  bool is_fenced_off(const fs::path& path) const;

  std::shared_ptr<const LoadOptions> options;
  std::shared_ptr<const fs::path> fence;  // if set, a canonical folder that no link may lead out of
  std::shared_ptr<MetaCache> metas;       // if set, metadata that comes again is parsed once
  bool salvaging = false;                 // what is left is read even where it is known to be incomplete
  bool following = false;                 // text may still be growing, so a line counts only once it has its end
  std::chrono::seconds patience{};        // so may that of a folder's files which have changed within this time
  bool is_start = false;                  // text is only the start of a file, so nothing is to be said of its end
  bool reads_rows = false;                // large values are wanted a few rows at a time
  std::size_t nesting = 0;                // archives around it
  std::uint64_t outermost_size = 0;       // of the first of those
  ColumnFilter wanted;                    // if set, the other columns of a large text are read only when they are used
  std::function<void(std::vector<std::string>)> explain;  // if set, is told how a text was understood
};

/// In any case.
bool has_extension(std::string_view name, std::string_view extension);

/// A pipe or device is read to its end at once.
FilePtr disk_file(const fs::path& path, const Import& import, const std::string& label = "");
/// Lists in natural order (`seed2` before `seed10`), without datafs's own lock, temporary and journal files.
FolderPtr disk_folder(const fs::path& path, const Import& import);
/// The same entries by name and kind alone, which is quicker. They have no `path`.
std::vector<DirEntry> list_disk_folder(const fs::path& path, const Import& import);
/// A file that is open already.
FilePtr opened_file(std::string label, Reader reader, Time modified = {});
FilePtr memory_file(std::string label, Bytes bytes);

/// Changes whenever the file is replaced or written to: its inode, size and time.
using FileStamp = std::tuple<ino_t, off_t, Time>;
FileStamp stamp_of(const fs::path& path);
FileStamp stamp_of(const struct stat& status);
/// All zero if there is no such file.
FileStamp stamp_if_there(const fs::path& path);
Time time_of(const struct stat& status);
/// Whether a file that was last changed then may still be growing.
bool is_recent(Time modified, std::chrono::seconds patience);

}  // namespace datafs::detail
