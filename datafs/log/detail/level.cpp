#include "datafs/log/detail/level.hpp"

#include <algorithm>
#include <bit>

namespace datafs::detail {

using Staged = LogColumn::Staged;

LogColumn& LogLevel::column(const Transaction& txn, ValueNode& value) {
  if (const auto known = column_of_.find(&value); known != column_of_.end()) return *known->second;
  LogColumn& added = storage_.emplace_back(txn.handle(value));
  columns_.push_back(&added);
  values_.push_back(&value);
  column_of_.emplace(&value, &added);
  return added;
}

void LogLevel::bind(LogColumn& column, Pending& pending) {
  if (column.holds_doubles()) {
    bound_doubles_.push_back({column.slot, &pending});
  } else {
    other_bound_.push_back(&column);
  }
  column.pending = &pending;
}

void LogLevel::replace(LogColumn& column, Handle value) {
  ValueNode* const before = &column.handle.node();
  column_of_.erase(before);
  column_of_.emplace(&value.node(), &column);
  *std::ranges::find(values_, before) = &value.node();
  sorted_values_ = 0;
  std::erase_if(bound_doubles_, [&](const BoundDouble& bound) { return bound.slot == column.slot; });
  std::erase(other_bound_, &column);
  Pending* const pending = column.pending;
  column = LogColumn(std::move(value));
  if (pending != nullptr) bind(column, *pending);
}

std::span<ValueNode* const> LogLevel::values() {
  if (sorted_values_ != values_.size()) {
    const auto added = values_.begin() + static_cast<std::ptrdiff_t>(sorted_values_);
    std::ranges::sort(added, values_.end());
    std::ranges::inplace_merge(values_, added);
    sorted_values_ = values_.size();
  }
  return values_;
}

void LogLevel::align() {
  unstage();
  commit(0);
}

void LogLevel::pad(ValueNode& value) const {
  const std::size_t length = rows();
  const std::lock_guard lock(value.body.lock);
  if (value.body.rows() >= length) return;
  value.body.append_missing(length - value.body.rows());
  value.appended();
}

bool LogLevel::is_shorter_than(ValueNode& value) const {
  const std::size_t length = rows();
  const std::lock_guard lock(value.body.lock);
  return length < value.body.rows();
}

bool LogLevel::try_put_row() noexcept {
  const std::size_t row = next_row();
  if (!std::ranges::all_of(columns_, [&](const LogColumn* column) { return column->can_put(row); })) return false;
  for (LogColumn* column : columns_) column->put(row);
  return true;
}

bool LogLevel::try_commit(const BiasedSection& section) noexcept {
  return std::ranges::all_of(values_, [&](const ValueNode* value) { return section.holds(value->body.lock); }) &&
         try_put_row();
}

bool LogLevel::try_commit_pending(const BiasedSection& section) noexcept {
  const bool are_all_bound = counters.size() + bound_doubles_.size() + other_bound_.size() == columns_.size();
  if (!are_all_bound || !section.holds(counters.front()->slot->lock)) return false;
  const std::size_t row = next_row();
  const auto takes_word = [section = &section, size = row * sizeof(double)](const auto* of) {
    return section->holds(of->slot->lock) && of->slot->byte_size() == size && of->slot->has_room();
  };
  for (const LogColumn* counter : counters) {
    if (!takes_word(counter)) return false;
  }
  for (const BoundDouble& bound : bound_doubles_) {
    if (!takes_word(&bound)) return false;
  }
  for (LogColumn* column : other_bound_) {
    const bool is_in_reach = section.holds(column->slot->lock) && !(column->pending->row && column->pending->is_set());
    if (is_in_reach) column->stage(*column->pending);
    if (is_in_reach && column->can_put(row)) continue;
    unstage();
    return false;
  }

  for (const LogColumn* counter : counters) {
    counter->slot->fetch_ahead();
    counter->slot->put(counter->bits);
  }
  for (const auto [slot, pending] : bound_doubles_) {
    constexpr auto missing = std::bit_cast<std::uint64_t>(std::numeric_limits<double>::quiet_NaN());
    std::uint64_t times = 0;
    const std::uint64_t bits = pending->latest(times);
    const bool is_set = times != pending->times_taken.load(std::memory_order_relaxed);
    pending->times_taken.store(times, std::memory_order_relaxed);
    slot->fetch_ahead();
    slot->put(is_set ? bits : missing);
  }
  for (LogColumn* column : other_bound_) {
    column->put(row);
    column->pending->times_taken.store(column->pending->times_staged, std::memory_order_relaxed);
  }
  return true;
}

void LogLevel::append_staged(std::size_t rows) {
  if (rows == 1 && try_put_row()) return;
  std::size_t length = 0;
  for (LogColumn* column : columns_) {
    if (column->slot->cell() != column->cell) {
      fail(Errc::wrong_shape, "a column was given rows of shape {} in place of {}", to_string(column->slot->cell()),
           to_string(column->cell));
    }
    length = std::max(length, column->slot->rows());
    column->stage_as_rows();
  }
  const auto each_column = [&](auto step) {
    for (LogColumn* column : columns_) {
      const bool staged = column->staged != Staged::nothing;
      (column->slot->*step)(length - column->slot->rows() + (staged ? 0 : rows), staged ? &column->rows : nullptr);
    }
  };
  each_column(&Builder::prepare);
  each_column(&Builder::finish);
  for (ValueNode* value : values_) value->appended();
  unstage();
}

bool LogLevel::try_commit() {
  const ValueLocks locks(values());
  if (try_put_row()) {
    for (LogColumn* column : columns_) column->slot->lock.favour_caller();
    return true;
  }
  if (!std::ranges::all_of(values_, &ValueNode::is_ready)) return false;
  append_staged(1);
  return true;
}

void LogLevel::check(Transaction& txn) const {
  for (ValueNode* value : values_) {
    if (value->is_ready()) continue;
    if (value->removed) fail(Errc::removed, "its column '{}' has been removed", value->name);
    txn.ready(*value);
  }
}

bool LogLevel::try_commit_by_bias() noexcept {
  const std::uint16_t owner = counters.front()->slot->lock.owner();
  return BiasedSection::is_caller(owner) && try_commit(BiasedSection(owner));
}

void LogLevel::commit(std::size_t rows) {
  if (rows == 1 && try_commit_by_bias()) return;
  const ValueLocks locks(values());
  append_staged(rows);
  if (rows != 1) return;
  for (LogColumn* column : columns_) column->slot->lock.favour_caller();
}

void LogLevel::truncate(std::size_t rows) {
  const ValueLocks locks(values());
  for (ValueNode* value : values()) value->truncate(rows);
}

void LogLevel::unstage() {
  for (LogColumn* column : columns_) column->unstage();
}

}  // namespace datafs::detail
