#pragma once

#include <sys/stat.h>
#include <sys/statvfs.h>

#include <deque>

#include "datafs/live/update.hpp"
#include "datafs/mount.hpp"
#include "fuse/inodes.hpp"

namespace datafs::detail {

/// The file at the top of a mount that says why writes failed. It opens by name, and is not listed.
inline constexpr std::string_view errors_name = ".datafs.errors";

/// The answer to a lookup.
struct Entry {
  std::uint64_t number = 0;
  struct stat status {};
  /// For how many seconds the kernel may go without looking the name up again, and without asking for the status.
  double name_timeout = 0;
  double status_timeout = 0;
};

struct OpenFile {
  InodePtr inode;
  ContentPtr content;  // unless it grows
  std::shared_ptr<Draft> draft;
  bool may_cache = true;
};

struct Listed {
  std::string name;
  bool is_directory = false;
  std::uint64_t st_ino = 0;
};

/// A store as a file system, in the kernel's terms but without libfuse. Thread-safe. It throws
/// `Error`, whose code becomes the errno.
class Filesystem {
 public:
  Filesystem(const Dir& dir, MountOptions options);

  /// Nothing if there is no such name. The kernel now holds one more reference to the entry.
  std::optional<Entry> lookup(std::uint64_t parent, const std::string& name, pid_t caller = 0);
  /// With `reading`, it is the kernel that asks, at the end of an open file.
  Entry attributes(std::uint64_t number, bool reading);
  std::vector<Listed> list(std::uint64_t number, pid_t caller);
  struct statvfs usage() const;

  std::unique_ptr<OpenFile> open(std::uint64_t number, bool with_content);
  std::string_view read(const OpenFile& file, std::uint64_t offset, std::size_t size, std::string& scratch);
  void close(const OpenFile& file);

  /// What a form would read as now. Unlike a reading, this makes no version that a later write could be an edit of.
  Bytes bytes_of(const Dir& dir, const Form& form);

  /// Names and values, with their `user.` prefix.
  std::vector<std::pair<std::string, std::string>> xattrs(std::uint64_t number) const;

  /// The entry of a file that has just been created.
  Entry created(std::uint64_t parent, const std::string& name, const Form& form, const std::shared_ptr<Draft>& draft);
  /// `cp -r` and tar insist on creating `.datafs.json` in a directory that they have made, or removed it from. So it
  /// is not there for that process until the directory is listed.
  void hide_sidecar(std::uint64_t directory, pid_t from);
  /// Hides it, and leaves it out of that process's next listing if the directory is empty by then:
  /// `std::filesystem::remove_all` lists a directory until it finds nothing.
  void remove_sidecar(std::uint64_t directory, pid_t caller);
  void add_draft(const std::shared_ptr<Draft>& draft);
  /// Those that are open.
  std::vector<std::shared_ptr<Draft>> drafts();

  Entry entry_for(Inode& inode) const;
  /// Adds a line to the errors file.
  void note_error(std::string_view message);

  const MountOptions options;
  InodeTable inodes;
  Updater updater;

 private:
  InodePtr file_inode(const Inode& parent, const Form& form, const InodePtr& known);
  void grow(Inode& inode, const std::shared_ptr<const Rendering>& rendering);
  InodePtr errors_inode(const Dir& dir);

  Renderer renderer_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<Draft>> drafts_;
  std::deque<std::string> errors_;
};

/// The `st_ino` of a node's form, which stays the same from version to version.
std::uint64_t st_ino_of(std::uint64_t node_id, const Form& form);

}  // namespace datafs::detail
