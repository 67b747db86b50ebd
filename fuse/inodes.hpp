// What the kernel knows by number.
//
// The page cache is on, so the rule is: the bytes served under one number never change. A file that changes gets a
// new number. Text grows under its number, and so each lookup of it gets a number of its own: the kernel raises a
// file's size before it drops the zero-filled last page, so growth that another process caused could show those zeros.
#pragma once

#include <mutex>
#include <unordered_map>

#include "datafs/base/hash.hpp"
#include "datafs/live/forms.hpp"

namespace datafs::detail {

class Draft;

struct Inode {
  using Clock = std::chrono::steady_clock;

  bool is_directory() const { return form.role == Form::Role::layout && form.kind == Kind::directory; }

  /// The directory itself, or the one that a file is in.
  Dir dir;
  /// For a directory, its `node` is empty.
  Form form;
  std::uint64_t st_ino = 0;
  /// Whether the kernel may keep it for good, or should be made to drop it once it is idle.
  bool lasting = false;

  // The table's mutex guards the rest.
  std::uint64_t number = 0;
  std::uint64_t parent = 0;
  std::string name;
  std::shared_ptr<const Rendering> rendering;
  std::weak_ptr<const Content> content;  // of `rendering`, while some file has it open
  std::weak_ptr<Draft> draft;            // of a file that was made through the mount, while it is open
  pid_t sidecar_hidden_from = 0;
  pid_t sidecar_removed_by = 0;
  std::uint64_t lookups = 0;
  std::size_t opens = 0;
  bool was_opened = false;
  Clock::time_point used;
  Clock::time_point refreshed;
};

using InodePtr = std::shared_ptr<Inode>;

class InodeTable {
 public:
  static constexpr std::uint64_t root = 1;

  explicit InodeTable(Inode top);

  /// Throws ESTALE if the kernel has let go of it.
  InodePtr at(std::uint64_t number) const;
  /// The inode last given out under this name, if any.
  InodePtr named(std::uint64_t parent, const std::string& name) const;
  /// Counts a lookup of `inode` under this name, and numbers it if it is new. A directory keeps its one inode.
  InodePtr give_out(InodePtr inode, std::uint64_t parent, const std::string& name);
  void forget(std::uint64_t number, std::uint64_t lookups);

  /// Calls `use(inode)` under the mutex.
  template <class Use>
  auto with(Inode& inode, Use use) const {
    const std::lock_guard lock(mutex_);
    return use(inode);
  }

  /// The names that the kernel should drop: idle files, which may pin old buffers, and directories that are gone.
  std::vector<std::pair<std::uint64_t, std::string>> idle_names();

 private:
  using Name = std::pair<std::uint64_t, std::string>;
  struct NameHash {
    std::size_t operator()(const Name& name) const { return mix(name.first, std::hash<std::string>()(name.second)); }
  };

  mutable std::mutex mutex_;
  Inode::Clock::time_point last_lookup_;
  std::uint64_t next_number_ = root;
  std::unordered_map<std::uint64_t, InodePtr> by_number_;
  std::unordered_map<std::uint64_t, InodePtr> directories_;  // by st_ino
  std::unordered_map<std::uint64_t, InodePtr> passing_;      // by number, those that are not lasting
  std::unordered_map<Name, InodePtr, NameHash> by_name_;
};

}  // namespace datafs::detail
