#pragma once

#include "datafs/io/journal/file.hpp"
#include "datafs/io/journal/replay.hpp"
#include "datafs/io/zip/zip.hpp"

namespace datafs::detail {

/// A zip on disk together with its journal, if it has one, while a writer may be at work on both.
class Run {
 public:
  /// Says nothing of `problem`; whoever opens a run must.
  Run(const fs::path& path, const Import& import, const std::string& label = "");
  /// With a snapshot that the caller has salvaged.
  Run(const fs::path& path, const Import& import, ZipArchive zip, Pinned snapshot);

  /// As of the last flush that could be read.
  Pinned tree();
  /// Takes in what has been written since. Returns whether there was anything.
  bool refresh();

  const ZipArchive& zip() const { return zip_; }
  bool has_journal() const { return journal_.has_value(); }
  /// Why some of the journal is not in `tree`.
  const std::optional<std::string>& problem() const { return problem_; }
  void warn_of_problem() const;
  /// For whoever is about to replace the files: throws if that would lose what is in the journal.
  void require_whole() const;

 private:
  void open();
  bool read_journal();

  std::string label_;
  fs::path path_;
  Import import_;
  FileStamp stamp_;
  std::optional<JournalReader> journal_;
  ZipArchive zip_;
  std::uint64_t digest_ = 0;
  Pinned snapshot_;
  std::optional<Replay> replay_;
  std::optional<std::string> problem_;
};

}  // namespace datafs::detail
