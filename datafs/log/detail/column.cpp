#include "datafs/log/detail/column.hpp"

#include <bit>

#include "datafs/store/detail/node.hpp"

namespace datafs::detail {
namespace {

RowForm form_of(DType dtype, const Shape& cell) {
  if (dtype == DType::string) return cell.empty() ? RowForm::text : RowForm::other;
  if (cell.empty()) return item_size(dtype) <= sizeof(std::uint64_t) ? RowForm::number : RowForm::other;
  return count_of(cell) != 0 ? RowForm::cell : RowForm::other;
}

}  // namespace

// The missing rows of integers become NaN only afterwards, and so stay gaps.
Array LogColumn::rows_of(const Array& given, Rows how) const {
  const Array shaped = as_rows(given, cell, how);
  return (has_nan(dtype) ? with_failures_marked(shaped) : shaped).astype(dtype);
}

LogColumn::LogColumn(Handle value) : slot(value.slot()), handle(std::move(value)) {
  const std::lock_guard lock(slot->lock);
  dtype = slot->dtype();
  cell = slot->cell();
  form = form_of(dtype, cell);
  row_size = count_of(cell) * item_size(dtype);
}

Bytes LogColumn::bytes_at_hand() const {
  const std::lock_guard lock(slot->lock);
  return handle.node().is_ready() ? slot->part(0) : Bytes();
}

void LogColumn::stage(const Item& item) {
  const auto* real = std::get_if<double>(&item);
  const auto* integer = std::get_if<std::int64_t>(&item);
  if (real != nullptr && dtype == DType::float64) return stage(std::bit_cast<std::uint64_t>(*real));
  if (integer != nullptr && dtype == DType::int64) return stage(static_cast<std::uint64_t>(*integer));
  Builder row(dtype);
  row.push_item(item);
  stage(row.pin());
}

void LogColumn::stage_as_rows() {
  if (staged != Staged::bits && staged != Staged::bytes) return;
  const Bytes given = Bytes::borrow(bytes.data(), bytes.size());
  if (form == RowForm::cell) {
    Shape shape = cell;
    shape.insert(shape.begin(), 1);
    stage(Array::from_bytes(dtype, shape, given));
  } else if (form == RowForm::text) {
    bits = bytes.size();
    stage(Array::from_bytes(dtype, {1}, Bytes::borrow(&bits, row_size), given));
  } else {
    stage(Array::from_bytes(dtype, {}, Bytes::borrow(&bits, row_size)));
  }
}

}  // namespace datafs::detail
