#include "datafs/io/journal/run.hpp"

#include <fcntl.h>

#include <algorithm>

#include "datafs/io/journal/checkpoint.hpp"
#include "datafs/io/npy/layout.hpp"

namespace datafs::detail {

Run::Run(const fs::path& path, const Import& import, const std::string& label)
    : label_(label.empty() ? path.string() : label), path_(fs::absolute(path)), import_(import) {
  open();
}

Run::Run(const fs::path& path, const Import& import, Alone /*tag*/) : label_(path), path_(path), import_(import) {
  open(false);
}

Import import_for_writer() {
  Import import({.map = false});
  import.holds_lock = true;
  return import;
}

Run::Run(const fs::path& path, const Import& import, ZipArchive zip, Pinned snapshot)
    : label_(path),
      path_(path),
      import_(import),
      journal_(JournalReader::open(journal_path(path))),
      zip_(std::move(zip)),
      snapshot_(std::move(snapshot)) {
  take_out_checkpoint();
  read_journal();
}

// A writer adds a new snapshot's first record to the old journal before it puts that snapshot in place. So a journal
// that is opened before the snapshot, and read after, covers it, unless there have been two folds in between.
void Run::open(bool with_journal) {
  for (int tries = 0; tries < 10; ++tries) {
    if (with_journal) journal_ = JournalReader::open(journal_path(path_));
    stamp_ = stamp_of(path_);
    const FilePtr file = disk_file(path_, import_, label_);
    zip_ = open_zip(file, import_);
    snapshot_ = import_folder(zip_.root, inside(*file, import_));
    files_ = {};
    if (journal_ || import_.holds_lock || import_.reads_rows) {
      files_.snapshot = BackingFile::of(Fd(::open(path_.c_str(), O_RDONLY | O_CLOEXEC)));
      if (stamp_of(path_) != stamp_) continue;
    }
    take_out_checkpoint();
    replay_.reset();
    read_journal();
    if (!problem_ || journal_->is_current(journal_path(path_))) return;
  }
  fail(std::errc::device_or_resource_busy, "it is replaced faster than it can be read");
}

void Run::take_out_checkpoint() {
  differences_.reset();
  const auto is_of_checkpoint = [](const ZipMember& member) { return member.name.starts_with(checkpoint_name); };
  if (std::ranges::none_of(zip_.members, is_of_checkpoint)) return;
  snapshot_.expand(1);
  differences_ = take_checkpoint(snapshot_);
}

Replay Run::new_replay() {
  snapshot_.expand();
  const bool maps =
      import_.holds_lock || (import_.options->map && files_.journal && is_on_local_disk(files_.journal->file));
  return {snapshot_, {files_, maps, import_.holds_lock || !maps, label_}};
}

bool Run::read_journal() {
  bool any = false;
  problem_.reset();
  if (!journal_) return any;
  problem_ = doing("read", journal_path(label_).string(), [&] {
    if (!replay_) {
      digest_ = zip_.digest();
      files_.journal = BackingFile::of(journal_->file());
      records_ = checkpoint_record_ = 0;
      journal_->seek_start(digest_);
    }
    return journal_->read_more([&](RecordLabel label, const Bytes& record) {
      ++records_;
      if (label.base != digest_ || (!label.first && !replay_)) return;
      if (label.is_checkpoint) checkpoint_record_ = records_;
      if (label.first && !label.is_restated) checkpoint_record_ = 0;
      if (label.is_restated && (label.is_checkpoint || replay_)) return;
      if (label.first) replay_ = new_replay();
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

Replay& Run::replay() {
  if (!replay_) replay_ = new_replay();
  return *replay_;
}

// The journal is read once more, up to that record. It has not changed, as only the writer asks.
std::optional<Replay> Run::replay_of_checkpoint() {
  if (checkpoint_record_ == 0 || !journal_) return std::nullopt;
  std::optional<Replay> replay;
  std::size_t records = 0;
  JournalReader again = *journal_;
  again.seek_start(digest_);
  again.read_more([&](RecordLabel label, const Bytes& record) {
    if (++records > checkpoint_record_ || label.base != digest_ || (!label.first && !replay)) return;
    if (label.is_restated && label.is_checkpoint && records != checkpoint_record_) return;
    if (label.first) replay = new_replay();
    replay->apply(record, journal_->modified());
  });
  return replay;
}

std::optional<Pinned> Run::checkpoint() {
  if (std::optional<Replay> replay = replay_of_checkpoint()) return replay->tree();
  if (!differences_) return std::nullopt;
  return apply_checkpoint(new_replay().tree(), *differences_);
}

Pinned Run::tree() {
  if (import_.holds_lock || import_.reads_rows) replay();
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
