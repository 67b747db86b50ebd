#pragma once

#include <sys/stat.h>
#include <sys/statvfs.h>

#include <deque>

#include "datafs/mount.hpp"
#include "fuse/inodes.hpp"

namespace datafs::detail {

/// The file at the top of a mount that says why writes failed. It opens by name, and is not listed.
inline constexpr std::string_view errors_name = ".datafs.errors";

/// The answer to a lookup.
struct Entry {
  std::uint64_t number = 0;
  struct stat status {};
  double timeout = 0;
};

struct OpenFile {
  InodePtr inode;
  ContentPtr content;  // unless it grows
  std::shared_ptr<Draft> draft;
};

struct Listed {
  std::string name;
  bool is_directory = false;
  std::uint64_t st_ino = 0;
};

/// A store as the reading half of a file system, in the kernel's terms but without libfuse. Thread-safe. It throws
/// `Error`, whose code becomes the errno.
class Filesystem {
 public:
  Filesystem(const Dir& dir, MountOptions options);

  /// Nothing if there is no such name. The kernel now holds one more reference to the entry.
  std::optional<Entry> lookup(std::uint64_t parent, const std::string& name);
  /// With `reading`, it is the kernel that asks, at the end of an open file.
  Entry attributes(std::uint64_t number, bool reading);
  std::vector<Listed> list(std::uint64_t number) const;
  struct statvfs usage() const;

  std::unique_ptr<OpenFile> open(std::uint64_t number, bool with_content);
  std::string_view read(const OpenFile& file, std::uint64_t offset, std::size_t size, std::string& scratch);
  void close(const OpenFile& file);

  /// Names and values, with their `user.` prefix.
  std::vector<std::pair<std::string, std::string>> xattrs(std::uint64_t number) const;

  Entry entry_for(Inode& inode) const;
  /// Adds a line to the errors file.
  void note_error(std::string_view message);

  const MountOptions options;
  InodeTable inodes;

 private:
  InodePtr file_inode(const Inode& parent, const Form& form, const InodePtr& known);
  void grow(Inode& inode, const std::shared_ptr<const Rendering>& rendering);
  InodePtr errors_inode(const Dir& dir);

  Renderer renderer_;
  std::mutex errors_mutex_;
  std::deque<std::string> errors_;
};

/// The `st_ino` of a node's form, which stays the same from version to version.
std::uint64_t st_ino_of(std::uint64_t node_id, const Form& form);

}  // namespace datafs::detail
