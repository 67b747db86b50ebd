#include "datafs/io/journal/run.hpp"

#include <fcntl.h>

#include <algorithm>

#include "datafs/base/text.hpp"
#include "datafs/io/format.hpp"
#include "datafs/io/journal/checkpoint.hpp"
#include "datafs/io/journal/job.hpp"
#include "datafs/io/journal/version3/checkpoint.hpp"
#include "datafs/io/npy/layout.hpp"
#include "datafs/io/zip/ending.hpp"
#include "datafs/store/detail/name.hpp"

namespace datafs::detail {
namespace {

// One of a file on disk follows it as it grows.
Reader reader_of(const File& source, const Import& import) {
  return source.disk_path() != nullptr ? Reader::at(*source.disk_path(), import.options->map) : source.open();
}

// A zip's list of members is at its end. A run's first members are mostly small, as its parameters are.
constexpr std::size_t first_bytes = 8 << 10, last_bytes = 4 << 10;

bool has_member_in(const ZipArchive& zip, std::string_view directory) {
  const std::string_view last = zip.members.empty() ? std::string_view() : zip.members.back().name;
  return last.starts_with(directory) && last.substr(directory.size()).starts_with('/');
}

bool has_side_file(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(version3::journal_path(path), ignored);
}

}  // namespace

Run::Run(const FilePtr& file, const Import& import) : Run(file->label(), import) { open(*file); }

Run Run::for_writer(const fs::path& path, const LoadOptions& options) {
  Import import({.map = false, .warn = options.warn});
  import.reads_rows = true;
  Run run(path.string(), import);
  run.is_for_writer_ = true;
  run.open(*disk_file(path, import));
  return run;
}

Run Run::of_snapshot(const Reader& file, const std::string& label) {
  Run run(label, Import({.map = false}));
  run.file_ = file;
  run.open_snapshot(file);
  return run;
}

FilePtr Run::snapshot_in(const FilePtr& file, const Import& import) {
  const Reader reader = reader_of(*file, import);
  const std::optional<std::uint64_t> size = RunEnd::of(reader).snapshot_size;
  return size ? opened_file(file->label(), reader.part(0, *size), file->modified()) : file;
}

Run Run::salvaged(const FilePtr& file, const Import& import, ZipArchive zip, Pinned snapshot) {
  Run run(file->label(), import);
  run.file_ = reader_of(*file, import);
  run.end_ = RunEnd::of(run.file_);
  if (file->disk_path() != nullptr) run.side_file_ = version3::open_journal(*file->disk_path());
  run.zip_ = std::move(zip);
  run.snapshot_ = std::move(snapshot);
  run.take_up_journal();
  return run;
}

// A writer of format version 3 adds to its journal before it replaces the snapshot, so that journal is opened first.
void Run::open(const File& source) {
  if (source.disk_path() != nullptr) {
    path_ = *source.disk_path();
    side_stamp_ = stamp_if_there(version3::journal_path(*path_));
    if (side_stamp_ != FileStamp()) side_file_ = version3::open_journal(*path_);
  }
  modified_ = source.modified();
  // Whoever writes a file must be able to read it after it has been replaced.
  file_ = is_for_writer_ ? Reader(SharedFile::of(Fd(::open(path_->c_str(), O_RDONLY | O_CLOEXEC))))
                         : reader_of(source, import_);
  if (path_) stamp_ = stamp_of(file_.whole_file()->first_status());
  const Reader opened = file_.with_ends_read(first_bytes, last_bytes);
  end_ = RunEnd::of(opened);
  open_snapshot(opened.part(0, end_.snapshot_size.value_or(file_.size())));
  take_up_journal();
}

void Run::open_snapshot(const Reader& bytes) {
  const FilePtr snapshot = opened_file(label_, bytes.detached_if_cheap(), modified_);
  zip_ = open_zip(snapshot, import_);
  snapshot_ = import_folder(zip_.root, inside(*snapshot, import_));
}

void Run::take_up_journal() {
  if (has_member_in(zip_, version3::checkpoint_name)) {
    snapshot_.expand(1);
    old_checkpoint_ = version3::take_checkpoint(snapshot_);
  }
  if (end_.snapshot_size) {
    journal_.emplace(end_, zip_.digest());
    read_journal();
  } else if (side_file_ && end_.outcome.state == RunState::finished) {
    side_journal_ = doing("read", version3::journal_path(label_).string(),
                          [&] { return version3::SideJournal::read(side_file_, snapshot_, zip_.digest()); });
    if (side_journal_) end_.outcome.state = RunState::dead;
    if (side_journal_) problem_ = side_journal_->problem();
  }
}

History& Run::history() {
  if (!history_) {
    snapshot_.expand();
    history_ = history_of(snapshot_);
  }
  return *history_;
}

// A restated record says nothing new to whoever has read those before it.
bool Run::read_journal() {
  const bool is_first = !history_;
  History& all = history();
  bool has_news = false;
  if (const SharedFile* on_disk = file_.whole_file()) modified_ = time_of(on_disk->status());
  problem_ = journal_->read_more(file_, [&](const Bytes& record, bool is_restated) {
    if (is_restated) all.prune();  // a writer that has begun there may use the numbers of the others again
    if (is_restated && (has_news || !is_first)) return;
    all.apply(record, modified_);
    has_news = true;
  });
  all.prune();
  return has_news;
}

JournalProgress Run::progress() const {
  return journal_ ? journal_->progress() : JournalProgress::at_first_record(file_.size(), zip_.digest());
}

std::shared_ptr<const PieceFiles> Run::piece_files() const {
  const Reader journal = side_journal_ ? side_journal_->file() : file_;
  return std::make_shared<const PieceFiles>(file_, journal, is_for_writer_ ? Mapping::if_large : file_.mapping(),
                                            label_);
}

Pinned Run::tree() {
  return doing("read", label_, [&] {
    if (side_journal_) return side_journal_->tree(piece_files());
    if (journal_ || import_.reads_rows) return history().present().pinned(piece_files(), import_.reads_rows);
    if (!has_member_in(zip_, checkpoints_name)) return snapshot_;
    Pinned top = snapshot_;
    top.expand(1);
    if (has_checkpoints(top)) top.children.pop_back();
    return top;
  });
}

Instants<Pinned> Run::instants() {
  const std::shared_ptr<const PieceFiles> files = piece_files();
  Instants<Pinned> all = history().pinned(files, import_.reads_rows);
  std::optional<Pinned> checkpoint = side_journal_ ? side_journal_->checkpoint(files) : std::nullopt;
  if (!checkpoint && old_checkpoint_) checkpoint = version3::apply_checkpoint(all.present, *old_checkpoint_);
  if (checkpoint) all.checkpoints = {{1, std::move(*checkpoint)}};
  if (side_journal_) all.present = side_journal_->tree(files);
  return all;
}

bool Run::refresh() {
  return doing("read", label_, [&] {
    if (journal_ && file_.whole_file()->is_at(*path_) && journal_->still_stands(file_.grown())) return read_journal();
    if (!journal_ && stamp_ == stamp_of(*path_) && side_stamp_ == stamp_if_there(version3::journal_path(*path_)))
      return false;
    *this = Run(disk_file(*path_, import_, label_), import_);
    return true;
  });
}

void Run::warn_of_problem() const {
  if (problem_) import_.warn(fmt::format("{}: {}", label_, *problem_));
}

void Run::require_whole() const {
  if (problem_) fail(Errc::damaged, "{}; datafs::repair_file writes what can be read to a new file", *problem_);
}

bool is_aside_name(const fs::path& path) {
  const std::string extension = path.extension();
  return extension.starts_with(aside_extension) && is_zip_name(path.stem().string());
}

bool is_run_file(const fs::path& path) try {
  if (is_zip_name(path.string())) return true;
  std::error_code ignored;
  if (find_format(path.string()) != nullptr || !fs::is_regular_file(path, ignored)) return false;
  const Bytes start = disk_file(path, Import({.map = false}))->head(local_signature.size());
  return start.view() == local_signature || start.view() == "PK\5\6";  // the latter has no members
} catch (const Error&) {
  return false;
}

bool closed_run_lists(const fs::path& path, const std::string& node) try {
  if (has_side_file(path)) return false;
  const Reader file = Reader::at(path).with_end_read(last_bytes);
  const RunEnd end = RunEnd::of(file);
  if (end.snapshot_size || !end.is_whole) return false;
  bool is_listed = false;
  read_entries(file, [&](const ZipEntry& entry) {
    if (!entry.name.starts_with(node) || entry.name_is_encoded) return;
    const std::string_view rest = entry.name.substr(node.size());
    is_listed = is_listed || rest == npy_suffix || (rest.starts_with('/') && rest.substr(1) == sidecar_name);
  });
  return is_listed;
} catch (const Error&) {
  return false;  // opening it says what is wrong
}

Outcome stored_outcome(const fs::path& path) {
  const Import import({.map = false});
  if (has_side_file(path)) return Run(disk_file(path, import), import).outcome();
  const RunEnd end = RunEnd::of(Reader::at(path));
  if (!end.is_whole && !end.snapshot_size) open_zip(disk_file(path, import), import);  // which says what is wrong
  return end.outcome;
}

Time last_flush_of(const fs::path& path) {
  const Time modified =
      std::max(std::get<Time>(stamp_of(path)), std::get<Time>(stamp_if_there(version3::journal_path(path))));
  try {
    return time_of_last_flush(Reader::at(path)).value_or(modified);
  } catch (const Error&) {
    return modified;
  }
}

std::optional<std::string> noted_steps(const fs::path& path) try {
  const std::optional<std::string> steps = has_side_file(path) ? std::nullopt : noted_steps(Reader::at(path));
  return steps && printable(*steps) == *steps ? steps : std::nullopt;
} catch (const Error&) {
  return std::nullopt;  // opening it says what is wrong
}

bool is_unfinished(const fs::path& path) {
  const Import import({.map = false});
  if (has_side_file(path)) return Run(disk_file(path, import), import).has_journal();
  return RunEnd::of(Reader::at(path)).snapshot_size.has_value();
}

void write_closed_run(Replacement& file, Instants<Pinned> instants, const Outcome& outcome, bool compress) {
  RunComment comment{.outcome = outcome, .steps = steps_to_note(instants.present)};
  write_zip(snapshot_of(std::move(instants)), compress, file.sink());
  comment.position = file.sink().position;
  append_comment(file.sink(), comment.text());
}

void publish_run(Replacement& file) {
  file.publish();
  if (has_side_file(file.target())) disk().remove(version3::journal_path(file.target()));
}

}  // namespace datafs::detail
