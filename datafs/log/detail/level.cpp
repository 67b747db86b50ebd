#include "datafs/log/detail/level.hpp"

#include <algorithm>
#include <bit>

namespace datafs::detail {

using Staged = LogColumn::Staged;

namespace {

[[gnu::always_inline]] inline void put_bits(const LogColumn& column, std::uint64_t bits) {
  const auto put = [&]<class T>(T number) {
    std::memcpy(&number, &bits, sizeof number);
    column.slot->put(number);
  };
  column.slot->fetch_ahead();
  if (column.plain_size == 8) [[likely]] {
    return put(std::uint64_t{});
  }
  if (column.plain_size == 4) return put(std::uint32_t{});
  if (column.plain_size == 2) return put(std::uint16_t{});
  put(std::uint8_t{});
}

bool takes_plain_row(const LogColumn& column, std::size_t rows) {
  return column.slot->has_room() && column.plain_size != 0 && column.slot->byte_size() == rows * column.plain_size;
}

}  // namespace

void LogColumn::stage(const Item& item) {
  const auto* real = std::get_if<double>(&item);
  const auto* integer = std::get_if<std::int64_t>(&item);
  if (real != nullptr && dtype == DType::float64) return stage(std::bit_cast<std::uint64_t>(*real));
  if (integer != nullptr && dtype == DType::int64) return stage(static_cast<std::uint64_t>(*integer));
  Builder row(dtype);
  row.push_item(item);
  stage(row.pin());
}

LogColumn& LogLevel::column(const Transaction& txn, ValueNode& value) {
  for (LogColumn* known : columns_) {
    if (known->slot == &value.body) return *known;
  }
  LogColumn& added = storage_.emplace_back();
  added.handle = txn.handle(value);
  added.slot = &value.body;
  {
    const std::lock_guard lock(value.body.lock);
    added.dtype = value.body.dtype();
    added.cell = value.body.cell();
  }
  if (added.cell.empty() && added.dtype < DType::complex128)
    added.plain_size = static_cast<std::uint8_t>(item_size(added.dtype));
  columns_.push_back(&added);
  values_.insert(std::ranges::upper_bound(values_, &value), &value);
  return added;
}

void LogLevel::align() {
  unstage();
  commit(0);
}

bool LogLevel::put_plain_row() noexcept {
  const std::size_t rows = counters.front()->slot->byte_size() / sizeof(std::int64_t);
  for (LogColumn* column : columns_) {
    if (!takes_plain_row(*column, rows)) return false;
    if (column->staged == Staged::bits) continue;
    if (column->staged == Staged::rows || !has_nan(column->dtype)) return false;
    fill_missing(column->dtype, reinterpret_cast<char*>(&column->bits), 1);
  }
  for (LogColumn* column : columns_) {
    put_bits(*column, column->bits);
    column->staged = Staged::nothing;
  }
  return true;
}

bool LogLevel::try_commit_pending(const BiasedSection& section) noexcept {
  if (!section.holds(counters.front()->slot->lock)) return false;
  const std::size_t rows = counters.front()->slot->byte_size() / sizeof(std::int64_t);
  const auto is_ready = [&](const LogColumn* column) {
    return section.holds(column->slot->lock) && takes_plain_row(*column, rows);
  };
  const auto stats = std::span(columns_).subspan(counters.size());
  if (!std::ranges::all_of(counters, is_ready)) return false;
  for (const LogColumn* column : stats) {
    const Pending* pending = column->pending;
    if (pending == nullptr || !is_ready(column)) return false;
    if (!has_nan(column->dtype) && !pending->is_set()) return false;
  }
  for (const LogColumn* column : counters) put_bits(*column, column->bits);
  for (LogColumn* column : stats) {
    Pending& pending = *column->pending;
    std::uint64_t times = 0;
    const std::uint64_t bits = pending.latest(times);
    if (times != pending.times_taken.load(std::memory_order_relaxed)) [[likely]] {
      pending.times_taken.store(times, std::memory_order_relaxed);
      put_bits(*column, bits);
    } else {
      fill_missing(column->dtype, reinterpret_cast<char*>(&column->bits), 1);
      put_bits(*column, column->bits);
    }
  }
  return true;
}

void LogLevel::append_staged(std::size_t rows) {
  if (rows == 1 && put_plain_row()) return;
  std::size_t length = 0;
  for (LogColumn* column : columns_) {
    if (column->slot->cell() != column->cell) {
      fail(Errc::wrong_shape, "a column was given rows of shape {} in place of {}", to_string(column->slot->cell()),
           to_string(column->cell));
    }
    length = std::max(length, column->slot->rows());
    if (column->staged == Staged::bits) {
      column->rows = Array::from_bytes(column->dtype, {}, Bytes::borrow(&column->bits, column->plain_size));
    }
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
  const ValueLocks locks(values_);
  if (put_plain_row()) {
    for (LogColumn* column : columns_) column->slot->lock.favour_caller();
    return true;
  }
  if (!std::ranges::all_of(values_, &ValueNode::is_ready)) return false;
  append_staged(1);
  return true;
}

void LogLevel::check(Transaction& txn) const {
  for (ValueNode* value : values_) {
    if (value->removed) fail(Errc::removed, "its column '{}' has been removed", value->name);
    txn.ready(*value);
  }
}

void LogLevel::commit(std::size_t rows) {
  const ValueLocks locks(values_);
  append_staged(rows);
}

void LogLevel::unstage() {
  for (LogColumn* column : columns_) {
    if (std::exchange(column->staged, Staged::nothing) == Staged::rows) column->rows = {};
  }
}

}  // namespace datafs::detail
