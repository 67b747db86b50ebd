// `LogState`: giving stats their values for the open row.
#include "datafs/log/detail/state.hpp"

namespace datafs::detail {

Array LogStat::row_of(const Array& value) const {
  return Builder(as_rows(value, column->cell, Rows::one).astype(column->dtype)).pin();
}

LogStat& LogState::stat_of(const StatValue& value) const {
  if (value.stat_->log_.get() != this) fail(std::errc::invalid_argument, "a stat belongs to another log, or to none");
  return *stats[value.stat_->index_];
}

void LogState::set_bits(LogStat& stat, std::uint64_t bits) {
  if (!stat.pending.was_last_set_by_this_thread() && stat.pending.take_over()) warn_of_collision(stat);
  stat.pending.put(bits);
}

void LogState::set(LogStat& stat, const Array& row) {
  Pending& pending = stat.pending;
  if (!pending.plain) {
    if (pending.take_over()) warn_of_collision(stat);
    stat.pending_row = row;
    ++pending.times_set;
  } else if (row.has_missing_rows()) {
    pending.times_taken = pending.times_set.load();
  } else {
    std::uint64_t bits = 0;
    std::memcpy(&bits, row.bytes().data(), row.bytes().size());
    set_bits(stat, bits);
  }
}

void LogState::set_all(std::size_t level, std::span<const StatValue> values) {
  std::vector<Array> rows;
  for (const StatValue& value : values) {
    const LogStat& stat = stat_of(value);
    if (stat.level != level)
      fail(Errc::wrong_shape, "'{}' is a stat of the level '{}'", stat.name, levels[stat.level].name);
    if (value.array_) rows.push_back(doing("set the stat", stat.name, [&] { return stat.row_of(*value.array_); }));
  }
  auto row = rows.begin();
  for (const StatValue& value : values) {
    if (value.array_) {
      set(stat_of(value), *row++);
    } else {
      set_bits(stat_of(value), value.bits_);
    }
  }
}

}  // namespace datafs::detail
