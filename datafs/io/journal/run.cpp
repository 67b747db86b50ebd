#include "datafs/io/journal/run.hpp"

#include "datafs/io/npy/layout.hpp"

namespace datafs::detail {

Run::Run(const fs::path& path, const Import& import, const std::string& label)
    : label_(label.empty() ? path.string() : label), path_(fs::absolute(path)), import_(import) {
  open();
}

Run::Run(const fs::path& path, const Import& import, ZipArchive zip, Pinned snapshot)
    : label_(path),
      path_(path),
      import_(import),
      journal_(JournalReader::open(journal_path(path))),
      zip_(std::move(zip)),
      snapshot_(std::move(snapshot)) {
  read_journal();
}

// A writer adds a new snapshot's first record to the old journal before it puts that snapshot in place. So a journal
// that is opened before the snapshot, and read after, covers it, unless there have been two folds in between.
void Run::open() {
  for (int tries = 0; tries < 10; ++tries) {
    journal_ = JournalReader::open(journal_path(path_));
    stamp_ = stamp_of(path_);
    const FilePtr file = disk_file(path_, import_, label_);
    zip_ = open_zip(file, import_);
    snapshot_ = import_folder(zip_.root, inside(*file, import_));
    replay_.reset();
    read_journal();
    if (!problem_ || journal_->is_current(journal_path(path_))) return;
  }
}

bool Run::read_journal() {
  bool any = false;
  problem_.reset();
  if (!journal_) return any;
  if (!replay_) digest_ = zip_.digest();
  problem_ = doing("read", journal_path(label_).string(), [&] {
    return journal_->read_more([&](RecordLabel label, const Bytes& record) {
      if (label.base != digest_ || (!label.first && !replay_)) return;
      if (label.first) {
        snapshot_.expand();
        replay_.emplace(snapshot_);
      }
      replay_->apply(record, journal_->modified());
      any = true;
    });
  });
  if (problem_) {
    *problem_ += ", so what was flushed after that is missing";
  } else if (!replay_) {
    problem_ = "it belongs to another snapshot, and is ignored";
  }
  return any;
}

Pinned Run::tree() {
  return replay_ ? doing("read", journal_path(label_).string(), [&] { return replay_->tree(); }) : snapshot_;
}

bool Run::refresh() {
  std::error_code ignored;
  const bool same_journal =
      journal_ ? journal_->is_current(journal_path(path_)) : !fs::exists(journal_path(path_), ignored);
  if (same_journal && stamp_ == stamp_of(path_)) return read_journal();
  doing("read", label_, [&] { open(); });
  return true;
}

void Run::warn_of_problem() const {
  if (problem_) import_.warn(fmt::format("{}: {}", journal_path(label_).string(), *problem_));
}

void Run::require_whole() const {
  if (!problem_) return;
  fail(
      Errc::damaged,
      "its journal cannot be used, as {}; datafs::repair_file writes what can be read to a new file, or move '{}' away",
      *problem_, journal_path(label_).string());
}

}  // namespace datafs::detail
