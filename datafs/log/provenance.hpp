// Where a run came from.
#pragma once

#include "datafs/store/dir.hpp"

namespace datafs {

struct ProvenanceOptions {
  /// The program and its arguments. By default they are those of this process.
  std::vector<std::string> command;
  /// For an interpreter: the script that it runs, or a folder. Its repository counts, in place of the program's.
  std::filesystem::path script;
};

/// Makes the directory `provenance` in `dir`, with `command`, `started` and `host`. If the program lies in a git
/// repository, or else the working directory does, it also gets `git/commit` and `git/dirty`. What git does not tell
/// within two seconds is left out. The command has `***` in place of secrets and remote addresses.
///
/// Call it after opening the `Autosave`. A resumed run keeps its first record, and the later ones go into
/// `provenance/resumed/1`, `provenance/resumed/2` and so on.
///
/// `git/dirty` says whether a tracked file differs from the commit, or the script is untracked. git changes nothing,
/// fetches nothing, and runs no hook or filter. The record has no environment variables and no git remotes.
void record_provenance(const Dir& dir, const ProvenanceOptions& options = {});

}  // namespace datafs
