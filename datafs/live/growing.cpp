#include "datafs/live/growing.hpp"
#include "datafs/base/hash.hpp"
#include "datafs/io/text/write.hpp"
#include "datafs/stats/detail/parallel.hpp"

#include <algorithm>
#include <atomic>

namespace datafs::detail {
namespace {

constexpr std::size_t most_indexes = 1024;
constexpr std::size_t most_runs = 256;
constexpr std::size_t most_run_bytes = std::size_t{32} << 20;

// What a column's text depends on, apart from rows that are added.
struct ColumnKey {
  std::string name;
  std::uint64_t id;
  std::uint64_t rewritten;
  bool scalar;
  std::size_t rows;  // of its own, among those that the text has
  friend bool operator==(const ColumnKey&, const ColumnKey&) = default;
};

std::vector<ColumnKey> keys_of(const Table& table, std::size_t rows) {
  std::vector<ColumnKey> keys;
  for (std::size_t c = 0; c < table.columns(); ++c) {
    const Pinned& value = table.source(c);
    const Outline outline = value.outline();
    keys.push_back({value.name, value.id, value.rewritten, outline.shape.empty(), std::min(outline.rows(), rows)});
  }
  return keys;
}

using WrittenRuns = std::vector<std::pair<RowRange, std::shared_ptr<const std::string>>>;

// The first few runs of `rows`, written side by side. A program that is running keeps a core for itself.
WrittenRuns write_runs(const TextWriter& writer, RowRange rows, bool live) {
  constexpr std::size_t most_threads = 8, runs_for_each = 4;
  const std::size_t threads = std::clamp<std::size_t>(threads_to_use() - (live ? 1 : 0), 1, most_threads);
  const std::size_t length = writer.run_length();
  WrittenRuns runs;
  for (; rows.begin < rows.end && runs.size() < threads * runs_for_each; rows.begin = runs.back().first.end)
    runs.emplace_back(RowRange{rows.begin, std::min(rows.end, (rows.begin / length + 1) * length)}, nullptr);
  std::atomic<std::size_t> next = 0;
  parallel_for(std::min(threads, runs.size()), [&](std::size_t /*thread*/) {
    for (std::size_t i = next++; i < runs.size(); i = next++)
      runs[i].second = std::make_shared<const std::string>(writer.rows(runs[i].first.begin, runs[i].first.end));
  });
  return runs;
}

}  // namespace

bool last_row_is_incomplete(const Table& table) {
  return std::ranges::any_of(keys_of(table, table.rows()),
                             [&](const ColumnKey& key) { return !key.scalar && key.rows < table.rows(); });
}

struct TextCache::Index {
  std::uint64_t node_id = 0;
  TextStyle style = TextStyle::tsv;

  std::mutex mutex;
  std::uint64_t id = 0;
  std::vector<ColumnKey> columns;
  std::size_t rows = 0;
  std::vector<std::uint64_t> offsets;  // of each whole or begun run
  std::uint64_t size = 0;              // without the footer
};

class TextCache::Text final : public Content {
 public:
  Text(std::shared_ptr<TextCache> cache, TextWriter writer, const Index& index, bool live)
      : cache_(std::move(cache)),
        writer_(std::move(writer)),
        live_(live),
        id_(index.id),
        rows_(index.rows),
        offsets_(index.offsets),
        end_(index.size),
        header_(writer_.header()),
        footer_(writer_.footer()) {}

  std::uint64_t size() const override { return end_ + footer_.size(); }
  std::string_view piece(std::uint64_t offset, std::size_t most, std::string& scratch) const override {
    if (offset < header_.size()) return std::string_view(header_).substr(offset, most);
    if (offset >= end_) return std::string_view(footer_).substr(offset - end_, most);
    const auto run = static_cast<std::size_t>(std::ranges::upper_bound(offsets_, offset) - offsets_.begin()) - 1;
    auto text = cache_->find_run(id_, rows_of(run, run + 1));
    if (!text) text = write_from(run);
    return scratch.assign(*text, offset - offsets_[run], most);
  }

 private:
  RowRange rows_of(std::size_t first_run, std::size_t end_run) const {
    return {first_run * writer_.run_length(), std::min(rows_, end_run * writer_.run_length())};
  }

  // Writes that run and some that follow it.
  std::shared_ptr<const std::string> write_from(std::size_t run) const {
    const std::lock_guard lock(writing_);  // the kernel asks for neighbouring parts at once
    if (auto text = cache_->find_run(id_, rows_of(run, run + 1))) return text;
    const auto too_far = std::ranges::upper_bound(offsets_, offsets_[run] + most_run_bytes / 4);
    const auto end_run = std::max(run + 1, static_cast<std::size_t>(too_far - offsets_.begin()) - 1);
    const WrittenRuns runs = write_runs(writer_, rows_of(run, end_run), live_);
    give_up_first(runs.front().first.begin);
    for (const auto& [rows, text] : runs) cache_->keep_run({id_, rows, text});
    return runs.front().second;
  }

  // The runs before `row` make room first, or a long reading would push out those that it has yet to come to.
  void give_up_first(std::size_t row) const {
    const std::lock_guard lock(cache_->mutex_);
    std::stable_partition(cache_->runs_.begin(), cache_->runs_.end(),
                          [&](const Run& run) { return run.index_id != id_ || run.rows.end >= row; });
  }

  mutable std::mutex writing_;
  std::shared_ptr<TextCache> cache_;
  TextWriter writer_;
  bool live_;
  std::uint64_t id_;
  std::size_t rows_;
  std::vector<std::uint64_t> offsets_;
  std::uint64_t end_;
  std::string header_;
  std::string footer_;
};

void TextCache::render(const std::function<Pinned()>& pin, std::uint64_t node_id, TextStyle style, bool live,
                       Rendering& rendering) {
  const std::shared_ptr<Index> shared = index_for(node_id, style);
  Index& index = *shared;
  // Pinned under the lock, so that no thread brings a table older than the one that the index has seen.
  const std::lock_guard lock(index.mutex);
  const Table whole = table(pin());
  TextWriter writer(whole, {style});
  if (index.id == 0 || whole.rows() < index.rows || keys_of(whole, index.rows) != index.columns) {
    static std::atomic<std::uint64_t> next_id = 1;
    index.id = next_id++;
    index.rows = 0;
    index.offsets.clear();
    index.size = writer.header().size();
  }
  const bool quiet = std::chrono::system_clock::now() - rendering.modified >= std::chrono::seconds(1);
  const std::size_t rows = whole.rows() - (live && !quiet && last_row_is_incomplete(whole) ? 1 : 0);
  if (rows != whole.rows()) rendering.state = 0;
  while (index.rows < rows) {
    for (const auto& [added, text] : write_runs(writer, {index.rows, rows}, live)) {
      const bool begins_run = added.begin % writer.run_length() == 0;
      if (begins_run) index.offsets.push_back(index.size);
      index.size += text->size();
      index.rows = added.end;
      if (begins_run) keep_run({index.id, added, text});
    }
    if (index.rows < rows && is_reader_interrupted && is_reader_interrupted()) break;
  }
  index.columns = keys_of(whole, index.rows);
  if (index.rows < rows) fail(std::errc::interrupted, "its reader was interrupted");  // the next goes on from here

  for (ValueVersion& value : rendering.values) value.rows = std::min(value.rows, rows);
  rendering.version = mix(index.id, index.rows);
  rendering.growth_id = writer.footer().empty() ? index.id : 0;
  const ContentPtr text = std::make_shared<Text>(shared_from_this(), std::move(writer), index, live);
  rendering.size = text->size();
  rendering.open = [text] { return text; };
}

std::shared_ptr<TextCache::Index> TextCache::index_for(std::uint64_t node_id, TextStyle style) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(
      indexes_, [&](const auto& index) { return index->node_id == node_id && index->style == style; });
  if (found != indexes_.end()) {
    indexes_.splice(indexes_.begin(), indexes_, found);
  } else {
    indexes_.push_front(std::make_shared<Index>());
    indexes_.front()->node_id = node_id;
    indexes_.front()->style = style;
    if (indexes_.size() > most_indexes) indexes_.pop_back();
  }
  return indexes_.front();
}

std::shared_ptr<const std::string> TextCache::find_run(std::uint64_t index_id, RowRange rows) {
  const std::lock_guard lock(mutex_);
  const auto found =
      std::ranges::find_if(runs_, [&](const Run& run) { return run.index_id == index_id && run.rows == rows; });
  if (found == runs_.end()) return nullptr;
  runs_.splice(runs_.begin(), runs_, found);
  return found->text;
}

void TextCache::keep_run(Run run) {
  const std::lock_guard lock(mutex_);
  run_bytes_ += run.text->capacity();
  runs_.push_front(std::move(run));
  while (runs_.size() > 1 && (runs_.size() > most_runs || run_bytes_ > most_run_bytes)) {
    run_bytes_ -= runs_.back().text->capacity();
    runs_.pop_back();
  }
}

}  // namespace datafs::detail
