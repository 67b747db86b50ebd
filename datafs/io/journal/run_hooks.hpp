#pragma once

#include "datafs/store/pinned.hpp"

namespace datafs::detail {

/// How a job takes part in the saving of one rank's run.
class RunHooks {
 public:
  virtual ~RunHooks() = default;
  /// Adds metadata to a node that is about to be saved, and to those below it. Any thread may call it, one at a time.
  virtual void mark(Pinned& node, bool is_whole_tree) = 0;
  /// Whether this is the checkpoint to go back to. If so, it takes away what `mark` has added.
  virtual bool takes(Pinned& checkpoint) = 0;
  /// Called in a resume when all has been read and nothing written. It may throw.
  virtual void before_writing() = 0;
  /// Whether the next checkpoint takes the place of the last, whose top has this metadata.
  virtual bool replaces_checkpoint(const Meta& last) const = 0;
};

}  // namespace datafs::detail
