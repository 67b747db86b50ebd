// `LogState`: taking rows back.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/base/text.hpp"
#include "datafs/log/detail/state.hpp"

namespace datafs::detail {
namespace {

using Step = std::span<const std::int64_t>;

// The counters of one level's rows. A step that is given to it may leave out the lower ones.
class CounterRows {
 public:
  explicit CounterRows(const LogLevel& level) {
    for (const LogColumn* counter : level.counters) counters_.emplace_back(counter->handle.read());
    rows_ = std::ranges::min(counters_, {}, &Array::rows).rows();
  }

  std::size_t rows() const { return rows_; }

  std::strong_ordering compare(std::size_t row, Step step) const {
    for (std::size_t k = 0; k < step.size(); ++k) {
      if (counters_[k][row] != step[k]) return counters_[k][row] <=> step[k];
    }
    return std::strong_ordering::equal;
  }

  std::optional<std::size_t> last_at(Step step) const {
    for (std::size_t row = rows_; row-- > 0;) {
      if (std::is_eq(compare(row, step))) return row;
    }
    return std::nullopt;
  }

  // How many rows there were at `step`, if a row has its counters or leads to them. `set_counter` may have left the
  // rows in any order.
  std::optional<std::size_t> rows_at(Step step) const {
    if (const std::optional<std::size_t> row = last_at(step)) return row;
    if (step.back() == std::numeric_limits<std::int64_t>::min()) return std::nullopt;
    std::vector<std::int64_t> before(step.begin(), step.end());
    --before.back();
    const std::optional<std::size_t> row = last_at(before);
    return row ? std::optional(*row + 1) : std::nullopt;
  }

  std::size_t rows_below(Step step) const {
    std::size_t rows = rows_;
    while (rows > 0 && std::is_gteq(compare(rows - 1, step))) --rows;
    return rows;
  }

  // Where the rows of `parent` begin, of the first `kept`. Those from `open_now` on belong together.
  std::size_t first_of(Step parent, std::size_t kept, std::size_t open_now) const {
    const auto is_of_parent = [&](std::size_t row) { return std::is_eq(compare(row, parent)); };
    std::size_t first = open_now < kept && is_of_parent(open_now) && is_of_parent(kept - 1) ? open_now : kept;
    while (first > 0 && is_of_parent(first - 1)) --first;
    return first;
  }

 private:
  std::vector<View<std::int64_t>> counters_;
  std::size_t rows_ = 0;
};

// How many rows the first of `levels` had at `step`, which ends with its counter. Nothing if it was never there.
std::optional<std::size_t> rows_kept(std::span<const CounterRows> levels, Step step, Step now) {
  const CounterRows& level = levels.front();
  if (std::ranges::equal(step, now)) return level.rows();
  if (const std::optional<std::size_t> rows = level.rows_at(step)) return rows;
  const bool is_start = step.back() == 0 && std::ranges::lexicographical_compare(step, now);
  const auto has_rows_there = [&](const CounterRows& below) { return below.last_at(step).has_value(); };
  if (is_start || std::ranges::any_of(levels.subspan(1), has_rows_there)) return level.rows_below(step);
  return std::nullopt;
}

}  // namespace

void LogState::rewind(const std::vector<std::int64_t>& step) {
  follow_edits();
  const std::vector<std::int64_t> now = this->step();
  std::vector<CounterRows> counters(levels.begin(), levels.end());
  std::vector<std::size_t> kept;
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < levels.size(); ++i) {
    const Step parent = Step(step).first(i);
    if (levels[i].keep_open_only && step[i] != 0 && !std::ranges::equal(parent, Step(now).first(i))) {
      fail(std::errc::result_out_of_range, "the rows of '{}' at that step were dropped when their {} ended",
           levels[i].name, levels[i - 1].name);
    }
    const auto rows = rows_kept(std::span(counters).subspan(i), Step(step).first(i + 1), Step(now).first(i + 1));
    if (!rows && step > now)
      fail(std::errc::result_out_of_range, "it has only come to step ({})", fmt::join(now, ", "));
    if (!rows) fail(std::errc::result_out_of_range, "it has never been at step ({})", fmt::join(step, ", "));
    kept.push_back(*rows);
    open.push_back(counters[i].first_of(parent, *rows, levels[i].first_open));
  }
  counters.clear();  // or the next row would have to copy the columns that these pin
  transact(*Access::tree(dir), [&](Transaction& txn) {
    for (const LogLevel& level : levels) level.check(txn);
    replace_meta(meta_with(open));
    store_open_rows({});
    for (std::size_t i = 0; i < levels.size(); ++i) levels[i].truncate(kept[i]);
  });
  set_step(step);
  begun_.reset();
  for (std::size_t i = 0; i < levels.size(); ++i) levels[i].first_open = open[i];
  parameters_->rewind(position());
  for (const auto& stat : stats) {
    stat->pending.times_taken = stat->pending.times_set.load();
    std::ranges::fill(stat->counts, 0);
    stat->lacks_counts = !stat->edges.empty() && has_open_rows_below(stat->level);
  }
}

}  // namespace datafs::detail
