#include "datafs/io/journal/run_writer.hpp"

#include "datafs/io/journal/checkpoint.hpp"
#include "datafs/io/journal/job.hpp"
#include "datafs/io/zip/ending.hpp"
#include "datafs/store/detail/replica.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs::detail {
namespace {

void for_each_value(const Pinned& dir, const Path& path, const std::function<void(const Pinned&, const Path&)>& use) {
  for (const Pinned& child : dir.children) {
    if (child.is_directory()) for_each_value(child, path / child.name, use);
    if (!child.is_directory()) use(child, path);
  }
}

}  // namespace

RunWriter::RunWriter(Fd file, Run& run, ZipListing listing)
    : reader_(run.file()),
      label_(run.label()),
      history_(run.history()),
      journal_(std::move(file), run.progress(), std::move(listing)) {}

// The snapshot's own comment says that a journal follows, should the file be cut there.
RunWriter RunWriter::create(Replacement& file, Instants<Pinned> instants, bool compress, bool is_listed) {
  const Pinned now = instants.present;
  write_zip(snapshot_of(std::move(instants)), compress, file.sink());
  append_comment(file.sink(), RunComment{{RunState::dead}, 0}.text());
  file.sink().flush();
  const Reader written(SharedFile::of(duplicate(file.sink().file())));
  Run run = Run::of_snapshot(written, file.target().string());
  RunWriter writer(duplicate(file.sink().file()), run, is_listed ? read_listing(written) : ZipListing());
  writer.mark({RunState::dead});
  writer.note_steps();
  writer.track(now);
  return writer;
}

std::shared_ptr<const PieceFiles> RunWriter::piece_files(Mapping mapping) const {
  const Reader file = reader_.grown();
  return std::make_shared<const PieceFiles>(file, file, mapping, label_);
}

void RunWriter::append(const Flush& flush) {
  journal_.append(flush);
  history_.apply(Bytes::borrow(flush.record.data(), flush.record.size()), Time::clock::now());
  history_.prune();
  note_steps();
}

void RunWriter::note_steps() try {
  if (const auto steps = steps_to_note(history_.present(), piece_files())) journal_.note_steps(*steps);
} catch (const std::exception&) {
  return;  // the flush is on disk all the same
}

void RunWriter::return_to(const SavedTree& instant, std::uint64_t checkpoint) {
  Flush flush = journal_.next_flush();
  flush.record = History::return_to(instant, checkpoint);
  append(flush);
}

std::vector<Tracker::Update> RunWriter::record(const Instant& now, std::uint64_t checkpoint) {
  Flush flush = journal_.next_flush();
  Tracker::Found found = tracker_->find_changes(now, history_, piece_files(), flush);
  if (checkpoint != 0 || !found.changes.empty() || (history_.instants().last_whole && !found.lags)) {
    std::exchange(found.changes, {}).add_entry_to(flush.record, {.checkpoint = checkpoint, .lags = found.lags});
    append(flush);
  }
  tracker_->accept(found);
  return std::move(found.updates);
}

bool RunWriter::is_at_last_checkpoint() const try {
  const auto& [present, checkpoints, last_whole] = history_.instants();
  return !checkpoints.empty() && present.equals(checkpoints.back().tree, piece_files());
} catch (const Error& error) {
  if (error.code() != Errc::damaged) throw;
  return false;
}

// A job that has gone back to a checkpoint often takes that one again, and must still end with the same bytes.
void RunWriter::make_checkpoint() {
  if (is_at_last_checkpoint()) return;
  Flush flush = journal_.next_flush();
  ChangeEncoder().add_entry_to(flush.record, {last_checkpoint() + 1});
  append(flush);
}

std::uint64_t RunWriter::last_checkpoint() const {
  const auto& checkpoints = history_.instants().checkpoints;
  return checkpoints.empty() ? 0 : checkpoints.back().number;
}

Meta RunWriter::last_checkpoint_meta() const {
  const auto& checkpoints = history_.instants().checkpoints;
  return checkpoints.empty() || !checkpoints.back().tree.node(0).meta ? Meta() : *checkpoints.back().tree.node(0).meta;
}

bool RunWriter::would_record(const Instant& now) {
  Flush unused = journal_.next_flush();
  return !tracker_->find_changes(now, history_, piece_files(), unused).changes.empty();
}

// So restating adds at most a sixteenth to the journal.
void RunWriter::shorten() {
  constexpr std::uint64_t least_size = 256 << 10, times_its_size = 16;
  if (journal_.header().since_restart < std::max(least_size, times_its_size * history_.restated_size())) return;
  Flush flush = journal_.next_flush();
  flush.record = history_.restated();
  flush.is_restated = true;
  append(flush);
}

void RunWriter::fill_withheld(Pinned& dir, const std::shared_ptr<const PieceFiles>& files) const {
  for (Pinned& child : dir.children) {
    if (child.is_directory()) fill_withheld(child, files);
    const Tracker::Known* known = child.source ? tracker_->find(child.id) : nullptr;
    const bool is_on_device = dynamic_cast<const Replica*>(child.source.get()) != nullptr;
    if (known == nullptr || !(is_withheld(child) || (is_on_device && !tracker_->has_new_rows(child)))) continue;
    child.source = history_.present().any_source(known->number, files);
    child.rewritten = known->rewritten;
  }
  std::erase_if(dir.children, is_withheld);
}

Instants<Pinned> RunWriter::instants_with(Instant now) const {
  const std::shared_ptr<const PieceFiles> files = piece_files();
  fill_withheld(now.tree, files);
  Instants<Pinned> all{std::move(now.tree)};
  const auto& [present, checkpoints, last_whole] = history_.instants();
  for (const auto& [number, tree] : checkpoints) all.checkpoints.push_back({number, tree.pinned(files, true)});
  if (last_whole && (now.lags || now.withheld != 0)) all.last_whole = last_whole->pinned(files, true);
  return all;
}

RunWriter::ValuesById RunWriter::rows_out_of_memory(const Pinned& now) const {
  const std::shared_ptr<const PieceFiles> files = piece_files();
  ValuesById values;
  for_each_value(now, {}, [&](const Pinned& value, const Path& dir) {
    if (value.source || !tracker_->placed().contains(value.id)) return;
    const Builder body(value.array);
    if (Backing::of(body.part(elements_part)).empty() && Backing::of(body.part(text_part)).empty()) return;
    const std::string path = '/' + (dir / value.name).string();
    if (auto saved = history_.present().source(tracker_->find(value.id)->number, files, 0, path))
      values[value.id] = std::move(saved);
  });
  return values;
}

std::uint64_t RunWriter::bytes_in_use() const {
  return journal_.header().snapshot_size + history_.present().sizes().in_journal;
}

std::uint64_t RunWriter::bytes_unused() const {
  const std::uint64_t written = journal_.header().written;
  return written - std::min(written, history_.present().sizes().in_journal);
}

}  // namespace datafs::detail
