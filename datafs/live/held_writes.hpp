// Writes through a mount that must not take effect before all the ranks of a job can have them.
#pragma once

#include <atomic>
#include <map>

#include "datafs/store/dir.hpp"

namespace datafs::detail {

/// While it exists, what mounts write below a directory waits in it. Only values and files that are there can be
/// written then.
class HeldWrites {
 public:
  /// Without `accepts`, as on a rank other than 0, every write is refused.
  HeldWrites(const Dir& dir, bool accepts);
  HeldWrites(const HeldWrites&) = delete;
  HeldWrites& operator=(const HeldWrites&) = delete;
  ~HeldWrites();

  /// What has been written since the last call, by its path in the directory. The first call also gives what had taken
  /// effect before. It takes no lock if there is nothing.
  std::map<Path, Pinned> take();

 private:
  friend class WriteRegistry;

  Dir dir_;
  std::uint64_t tree_;
  bool accepts_;
  std::atomic<bool> may_have_writes_ = true;
  std::map<Path, Pinned> held_;
};

/// Throws for a node that is each rank's own.
void check_is_for_all_ranks(const Pinned& node, const Path& path);

/// If writes to `name` are held: tries `change` on a directory that has a copy of it, and holds what that changes.
/// Otherwise it returns false.
bool hold_write(const Dir& dir, const std::string& name, const std::function<void(const Dir&)>& change);
/// For any other change of `name`. Throws if writes to it are held.
void refuse_if_held(const Dir& dir, const std::string& name);
/// Tells of a value or file that a mount has written at once, in case a job begins to steer later.
void note_write(const Dir& dir, const Path& path);

}  // namespace datafs::detail
