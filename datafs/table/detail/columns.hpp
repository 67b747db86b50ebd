// Making columns, and putting them end to end.
#pragma once

#include "datafs/table/elements.hpp"
#include "datafs/table/table.hpp"

namespace datafs::detail {

/// Throws for a plain file, whose bytes must never pass for numbers.
void refuse_plain_file(const Pinned& node);
/// Throws for a shape such as (0, 10^9), which costs nothing to store and much to show.
void check_not_hollow(const Pinned& value);
/// The values that `table` makes columns of, each named as its column.
std::vector<Pinned> column_values(Pinned node, const Filter& keep);
bool is_all_missing(const Array& array);
/// A scalar as so many rows.
Array repeated(const Array& scalar, std::size_t rows);
/// The table with only the rows that it shows, so that it holds on to no others.
Table copy_of_rows(const Table& table);

/// The type and the cell of `concatenate` of so many parts, as an outline without rows. It holds one part at a time.
Outline common_outline(std::size_t count, const std::function<Array(std::size_t)>& part);
/// The rows of all the arrays, in a type that holds them all exactly: text, if no number does.
Array concatenate(const std::vector<Array>& parts);
/// One of those arrays in the type and cell shape of the whole. Nothing if it does not fit exactly.
std::optional<Array> part_as(const Array& part, DType dtype, const Shape& cell);
/// `name`, with underscores before it until no table has a column of that name.
std::string unused_name(std::string name, std::span<const Table> tables);
/// `stack`, with each table's rows marked by its row of `labels`, if there are any, in a first column named `key`.
Table stack_under(const std::vector<Table>& tables, const Array& labels, const std::string& key,
                  const std::vector<std::string>& float_keys = {});
/// Says why the rows of two columns with this metadata cannot be taken together, if they cannot: units that `in_unit`
/// does not convert, or histograms with different bins. Columns that pass must still go through `in_unit`.
std::optional<std::string> why_incomparable(const Meta& a, const Meta& b);
/// A column of a table as a value of its own, in the table's order.
Pinned value_of_column(const Table& table, std::size_t column);
/// Gives the float32 parts of a key the type of its float64 ones, so that 0.1 is 0.1 in both.
void unify_float_keys(std::vector<Array>& parts);
/// `stack`, with `unify_float_keys` for these columns.
Table stack_keyed(const std::vector<Table>& tables, const std::vector<std::string>& keys, const Array& labels = {});

/// For each row of `left`, the row of `right` that has equal keys, or `Array::no_row`.
std::vector<std::size_t> matching_rows(const Table& left, const Table& right, const std::vector<std::string>& on);
/// `join`, given those rows.
Table join_rows(const Table& left, const Table& right, const std::vector<std::string>& on,
                std::vector<std::size_t> rows);
/// Throws if there are none.
std::vector<std::string> common_columns(const Table& left, const Table& right);
/// `merge`, with each tree's rows marked by its row of `labels`, in a column named `key`.
Pinned merge_under(std::vector<Pinned> trees, const Array& labels, const std::string& key);

}  // namespace datafs::detail
