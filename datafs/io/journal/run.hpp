#pragma once

#include "datafs/io/journal/file.hpp"
#include "datafs/io/journal/replay.hpp"
#include "datafs/io/zip/zip.hpp"

namespace datafs::detail {

/// Only large values are mapped, since a run lasts long enough for its file to be overwritten.
Import import_for_writer();

/// A zip on disk together with its journal, if it has one, while a writer may be at work on both.
class Run {
 public:
  /// Says nothing of `problem`; whoever opens a run must.
  Run(const fs::path& path, const Import& import, const std::string& label = "");
  /// Without any journal.
  struct Alone {};
  Run(const fs::path& path, const Import& import, Alone /*tag*/);
  /// With a snapshot that the caller has salvaged.
  Run(const fs::path& path, const Import& import, ZipArchive zip, Pinned snapshot);

  /// As of the last flush that could be read.
  Pinned tree();
  /// Takes in what has been written since. Returns whether there was anything.
  bool refresh();

  /// The tree at the last checkpoint, loaded, if there has been one.
  std::optional<Pinned> checkpoint();
  /// Nothing unless that is in the journal.
  std::optional<Replay> replay_of_checkpoint();
  /// Of `tree`, even if there is no journal.
  Replay& replay();

  const RunFiles& files() const { return files_; }
  const JournalReader* journal() const { return journal_ ? &*journal_ : nullptr; }
  bool has_checkpoint() const { return checkpoint_record_ != 0 || differences_; }
  const ZipArchive& zip() const { return zip_; }
  bool has_journal() const { return journal_.has_value(); }
  /// Why some of the journal is not in `tree`.
  const std::optional<std::string>& problem() const { return problem_; }
  void warn_of_problem() const;
  /// For whoever is about to replace the files: throws if that would lose what is in the journal.
  void require_whole() const;

 private:
  void open(bool with_journal = true);
  void take_out_checkpoint();
  bool read_journal();
  Replay new_replay();

  std::string label_;
  fs::path path_;
  Import import_;
  FileStamp stamp_;
  std::optional<JournalReader> journal_;
  ZipArchive zip_;
  std::uint64_t digest_ = 0;
  Pinned snapshot_;
  std::optional<Pinned> differences_;  // of the snapshot's checkpoint
  RunFiles files_;
  std::size_t records_ = 0;            // that have been read
  std::size_t checkpoint_record_ = 0;  // counted from 1
  std::optional<Replay> replay_;
  std::optional<std::string> problem_;
};

}  // namespace datafs::detail
