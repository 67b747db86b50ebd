#pragma once

#include "datafs/io/journal/history.hpp"
#include "datafs/io/journal/journal_reader.hpp"
#include "datafs/io/journal/version3/side_journal.hpp"

namespace datafs::detail {

/// With a number, it follows the name of a run that has had to make way for another. So `runs/*.zip` does not match it,
/// and no sweep counts it unasked.
inline constexpr std::string_view aside_extension = ".aside-";
bool is_aside_name(const fs::path& path);

/// A zip with the journal in it, if it has one, while a writer may be at work on that.
class Run {
 public:
  /// Says nothing of `problem`; whoever opens a run must.
  Run(const FilePtr& file, const Import& import);
  /// For whoever holds its lock. Its large values stay in the file.
  static Run for_writer(const fs::path& path, const LoadOptions& options = {});
  /// Of a file that is only a snapshot so far.
  static Run of_snapshot(const Reader& file, const std::string& label);
  /// The same run with a snapshot that the caller has salvaged.
  static Run salvaged(const FilePtr& file, const Import& import, ZipArchive zip, Pinned snapshot);
  /// The part of a file that is its snapshot.
  static FilePtr snapshot_in(const FilePtr& file, const Import& import);

  /// As of the last flush that could be read.
  Pinned tree();
  /// That, with the earlier instants that it keeps, all loaded.
  Instants<Pinned> instants();
  /// Takes in what has been written to a file on disk since. Returns whether there was anything.
  bool refresh();

  const Outcome& outcome() const { return end_.outcome; }
  bool has_journal() const { return journal_ || side_journal_; }
  /// Whether a release before format version 4 has left a journal or a checkpoint, so that it cannot be added to.
  bool is_of_version3() const { return side_journal_ || old_checkpoint_; }
  const ZipArchive& zip() const { return zip_; }
  const std::string& label() const { return label_; }

  // For adding to it.
  const Reader& file() const { return file_; }
  History& history();
  JournalProgress progress() const;

  /// Why some of the journal is not in `tree`.
  const std::optional<std::string>& problem() const { return problem_; }
  void warn_of_problem() const;
  /// For whoever is about to replace the file: throws if that would lose what is in the journal.
  void require_whole() const;

 private:
  Run(std::string label, Import import) : label_(std::move(label)), import_(std::move(import)) {}
  void open(const File& source);
  void open_snapshot(const Reader& bytes);
  void take_up_journal();
  bool read_journal();
  std::shared_ptr<const PieceFiles> piece_files() const;

  std::string label_;
  Import import_;
  bool is_for_writer_ = false;
  std::optional<fs::path> path_;
  FileStamp stamp_, side_stamp_;
  Time modified_;
  Reader file_;
  RunEnd end_;
  ZipArchive zip_;
  Pinned snapshot_;
  std::optional<History> history_;
  std::optional<JournalReader> journal_;
  SharedFilePtr side_file_;
  std::optional<version3::SideJournal> side_journal_;
  std::optional<Pinned> old_checkpoint_;  // as the snapshot has it
  std::optional<std::string> problem_;
};

/// Whether a file on disk is named as a zip, or is one under a name of no format, as a run that was set aside is.
bool is_run_file(const fs::path& path);
/// Whether the file is a closed run whose list of members shows that node. False says nothing. It reads only that list.
bool closed_run_lists(const fs::path& path, const std::string& node);
/// How the run in a file has ended, going by the file alone. It is `dead` until it has.
Outcome stored_outcome(const fs::path& path);
/// As its journal says, since a copy or a write that fails changes the file's own time.
Time last_flush_of(const fs::path& path);
/// What `log_steps` would give, if the file notes that. It reads only the note.
std::optional<std::string> noted_steps(const fs::path& path);
/// Whether it has a journal.
bool is_unfinished(const fs::path& path);

void write_closed_run(Replacement& file, Instants<Pinned> instants, const Outcome& outcome, bool compress);
/// Puts it in place. A journal of format version 3 that lies beside it goes.
void publish_run(Replacement& file);

}  // namespace datafs::detail
