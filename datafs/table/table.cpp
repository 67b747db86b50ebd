#include "datafs/table/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <tsl/robin_map.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "datafs/base/text.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/select.hpp"
#include "datafs/table/detail/sorting.hpp"

namespace datafs {

using detail::fail;

struct Table::Positions {
  std::vector<std::string> names;
  tsl::robin_map<std::string_view, std::size_t> of_name;
};

void Table::index_names() {
  auto positions = std::make_shared<Positions>();
  positions->names = names();
  positions->of_name.reserve(columns_.size());
  for (const std::string& name : positions->names) {
    if (!positions->of_name.try_emplace(name, positions->of_name.size()).second)
      throw Error(Errc::bad_name, "add the column", name, "the table has one of that name");
  }
  positions_ = std::move(positions);
}

std::optional<std::size_t> Table::find(std::string_view name) const {
  if (!positions_) return std::nullopt;
  if (const auto found = positions_->of_name.find(name); found != positions_->of_name.end()) return found->second;
  for (std::size_t i = positions_->names.size(); i < columns_.size(); ++i) {
    if (columns_[i].value.name == name) return i;
  }
  return std::nullopt;
}

Table::Table(const Row& columns, ShortColumns short_columns) {
  std::vector<Pinned> values;
  for (const auto& [name, array] : columns) values.push_back(Pinned::value(name.string(), array));
  *this = of_values(std::move(values), short_columns);
}

Table Table::of_values(std::vector<Pinned> values, ShortColumns short_columns) {
  Table table;
  table.repeat_ = short_columns == ShortColumns::repeat;
  std::optional<std::size_t> rows;
  table.columns_.reserve(values.size());
  for (Pinned& value : values) {
    if (const Outline outline = value.outline(); !outline.shape.empty()) {
      const std::size_t so_far = rows.value_or(outline.rows());
      rows = short_columns == ShortColumns::cut ? std::min(so_far, outline.rows()) : std::max(so_far, outline.rows());
    }
    table.columns_.push_back({.value = std::move(value), .sliced = short_columns != ShortColumns::pad});
  }
  table.index_names();
  table.rows_ = rows.value_or(values.empty() ? 0 : 1);
  return table;
}

std::vector<std::string> Table::names() const {
  std::vector<std::string> names;
  names.reserve(columns_.size());
  for (const Column& column : columns_) names.push_back(column.value.name);
  return names;
}

Schema Table::schema(const RoleOptions& options) const {
  std::vector<Pinned> values;
  values.reserve(columns_.size());
  for (const Column& column : columns_) values.push_back(column.value);
  return schema_of(values, options);
}

bool Table::contains(std::string_view name) const { return find(name).has_value(); }

std::size_t Table::position(std::string_view name) const {
  if (const std::optional<std::size_t> found = find(name)) return *found;
  detail::fail_no_column(name, names());
}

const Table::Column& Table::at(std::size_t column) const {
  if (column < columns_.size()) return columns_[column];
  throw Error(make_error_code(std::errc::result_out_of_range), "read the column", std::to_string(column),
              fmt::format("the table has {} columns", columns_.size()));
}

Array Table::column(std::size_t column) const {
  const Column& it = at(column);
  if (is_constant(column)) return detail::repeated(it.value.elements(), rows_);
  if (!it.index && !repeat_) {
    const bool reads_part = it.value.source && it.sliced;
    const std::size_t end = std::min(it.first + rows_, it.value.outline().rows()), begin = std::min(it.first, end);
    const Array own =
        reads_part ? it.value.source->rows(begin, end).as_given(false) : it.value.elements().slice(begin, end);
    if (own.rows() == rows_) return own;
    detail::Builder padded(own);
    padded.append_missing(rows_ - padded.rows());
    return padded.pin();
  }
  if (it.index && !repeat_ && it.value.source && !has_blank_rows_ && rows_ != 0) {
    std::vector<std::size_t> rows(it.index->data() + it.first, it.index->data() + it.first + rows_);
    const auto [low, high] = std::ranges::minmax(rows);
    const std::size_t end = std::min(high + 1, it.value.outline().rows()), begin = std::min(low, end);
    for (std::size_t& row : rows) row -= begin;
    return it.value.source->rows(begin, end).take(rows);
  }
  const Array values = it.value.elements();
  const bool repeats = (values.is_scalar() || repeat_) && values.rows() != 0;
  if (it.index && !repeats) return values.take(std::span(*it.index).subspan(it.first, rows_));
  std::vector<std::size_t> rows(rows_);
  for (std::size_t i = 0; i < rows_; ++i) {
    const std::size_t row = it.index ? (*it.index)[it.first + i] : it.first + i;
    rows[i] = repeats && row != Array::no_row ? row % values.rows() : row;
  }
  return values.take(rows);
}

Array Table::observations(std::size_t column) const {
  return is_picked(column) ? this->column(column) : at(column).value.elements();
}

bool Table::is_picked(std::size_t column) const { return at(column).index || at(column).sliced; }

std::shared_ptr<const Source> Table::whole_source(std::size_t column) const {
  const Column& it = at(column);
  const bool is_whole =
      it.value.source && !it.index && it.first == 0 && !is_constant(column) && it.value.outline().rows() == rows_;
  return is_whole ? it.value.source : nullptr;
}

bool Table::is_constant(std::size_t column) const {
  const Column& it = at(column);
  const bool is_scalar = it.value.source ? it.value.outline().shape.empty() : it.value.array.is_scalar();
  return is_scalar && !(it.index && has_blank_rows_);
}

Table Table::select(const std::vector<std::string>& names) const {
  Table table = *this;
  table.columns_.clear();
  for (const std::size_t i : detail::select_columns(this->names(), names)) table.columns_.push_back(columns_[i]);
  table.index_names();
  return table;
}

Table Table::without(std::string_view name) const {
  Table table = *this;
  if (std::erase_if(table.columns_, [&](const Column& column) { return column.value.name == name; }) != 0)
    table.index_names();
  return table;
}

Table Table::with_column(std::string name, Array values) const {
  if (columns_.empty()) return Table({{name, values}});
  if (!values.is_scalar() && values.rows() != rows_) {
    throw Error(Errc::wrong_shape, "add the column", name,
                fmt::format("it has {} rows, and the table {}", values.rows(), rows_));
  }
  Table table = *this;
  Column& slot = contains(name) ? table.columns_[position(name)] : table.columns_.emplace_back();
  slot = {Pinned::value(std::move(name), std::move(values))};
  return table;
}

Table Table::sort(const std::vector<SortKey>& keys) const { return take(detail::sort_order(*this, keys)); }

Table Table::filter(const std::function<bool(std::size_t)>& keep) const {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < rows_; ++row) {
    if (keep(row)) rows.push_back(row);
  }
  return take(std::move(rows));
}

Table Table::take(std::vector<std::size_t> rows) const {
  for (const std::size_t row : rows) {
    if (row >= rows_ && row != Array::no_row)
      fail(std::errc::result_out_of_range, "a table of {} rows has no row {}", rows_, row);
  }
  Table table = *this;
  table.rows_ = rows.size();
  table.has_blank_rows_ = has_blank_rows_ || std::ranges::count(rows, Array::no_row) != 0;
  const Index picked = std::make_shared<const std::vector<std::size_t>>(std::move(rows));
  std::map<std::pair<Index, std::size_t>, Index> composed = {{{nullptr, 0}, picked}};
  for (Column& column : table.columns_) {
    Index& index = composed[{column.index, column.first}];
    if (!index) {
      auto through = std::make_shared<std::vector<std::size_t>>(*picked);
      for (std::size_t& row : *through) {
        if (row != Array::no_row) row = column.index ? (*column.index)[column.first + row] : column.first + row;
      }
      index = std::move(through);
    }
    column.index = index;
    column.first = 0;
  }
  return table;
}

Table Table::slice(std::size_t begin, std::size_t end) const {
  end = std::min(end, rows_);
  begin = std::min(begin, end);
  Table table = *this;
  table.rows_ = end - begin;
  for (Column& column : table.columns_) {
    column.first += begin;
    column.sliced = true;
  }
  return table;
}

void Table::load(Column& column) const {
  const bool is_part =
      column.value.source && column.sliced && !column.index && !repeat_ && !column.value.outline().shape.empty();
  column.value.array =
      is_part ? column.value.source->rows(column.first, column.first + rows_) : column.value.elements();
  if (is_part) column.first = 0;
  column.value.source = nullptr;
}

Table Table::loaded() const {
  Table table = *this;
  for (Column& column : table.columns_) load(column);
  return table;
}

Table Table::loaded_for_slices() const {
  constexpr std::size_t least_elements = 1 << 13;
  Table table = *this;
  for (Column& column : table.columns_) {
    const Pinned& value = column.value;
    const bool is_in_order = value.source && !column.index && !repeat_;
    if (!is_in_order || detail::count_of(value.outline().shape) < least_elements || !value.source->reads_in_part())
      load(column);
  }
  return table;
}

std::string element_name(std::string_view name, const Shape& cell, std::size_t element) {
  if (cell.empty()) return std::string(name);
  Shape index(cell.size());
  for (std::size_t d = cell.size(); d-- > 0; element /= cell[d]) index[d] = element % cell[d];
  return fmt::format("{}[{}]", name, fmt::join(index, ","));
}

}  // namespace datafs
