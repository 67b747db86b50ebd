// `LogState`: giving stats their values for the open row.
#include "datafs/log/detail/state.hpp"

namespace datafs::detail {

Array LogStat::row_of(const Array& value) const { return Builder(column->rows_of(value, Rows::one)).pin(); }

void LogStat::take_type_of_column() {
  pending.form = column->form;
  pending.dtype = column->dtype;
  pending.row_size = column->row_size;
}

LogStat& LogState::stat_of(const StatValue& value) const {
  if (value.stat_->log_.get() != this) fail(std::errc::invalid_argument, "a stat belongs to another log, or to none");
  return *stats[value.stat_->index_];
}

void LogState::set_bits(LogStat& stat, std::uint64_t bits) {
  if (!stat.pending.was_last_set_by_this_thread() && stat.pending.take_over()) warn_of_collision(stat);
  stat.pending.put(bits);
}

void LogState::set_bytes(LogStat& stat, std::string_view bytes) {
  Pending& pending = stat.pending;
  if (pending.buffer.size() < bytes.size()) pending.buffer.resize(bytes.size());
  pending.row.reset();
  if (pending.take_over()) warn_of_collision(stat);
  pending.put(bytes);
}

bool LogState::try_set_bytes(Pending& pending, std::string_view bytes) noexcept {
  const std::uint16_t owner = mutex.owner();
  if (!BiasedSection::is_caller(owner) || !pending.was_last_set_by_this_thread()) return false;
  const BiasedSection section(owner);
  if (!section.holds(mutex) || pending.row || bytes.size() > pending.buffer.size()) return false;
  pending.put(bytes);
  pending.mark_failures_in_buffer();
  return true;
}

void LogState::set(LogStat& stat, const Array& row) {
  // A larger row is not worth a second copy.
  constexpr std::size_t most_copied = 4096;
  Pending& pending = stat.pending;
  if (pending.form == RowForm::text && !row.has_missing_rows()) {
    set_bytes(stat, row.text(0));
  } else if (pending.form == RowForm::cell && !row.has_missing_rows() && pending.row_size <= most_copied) {
    set_bytes(stat, row.bytes().view());
  } else if (!pending.is_plain()) {
    if (pending.take_over()) warn_of_collision(stat);
    pending.row = row;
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
    if (const Array* array = value.array())
      rows.push_back(doing("set the stat", stat.name, [&] { return stat.row_of(*array); }));
  }
  auto row = rows.begin();
  for (const StatValue& value : values) {
    if (value.array() != nullptr) {
      set(stat_of(value), *row++);
    } else if (const std::string* bytes = value.bytes()) {
      set_bytes(stat_of(value), *bytes);
    } else {
      set_bits(stat_of(value), value.bits_);
    }
  }
}

}  // namespace datafs::detail
