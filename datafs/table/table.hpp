#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "datafs/model/schema.hpp"
#include "datafs/store/dir.hpp"

namespace datafs {

/// What becomes of columns that are shorter than the longest. Scalars always repeat.
enum class ShortColumns {
  pad,     ///< Missing from their end on.
  repeat,  ///< Over again from their first row.
  cut,     ///< The table ends with the shortest.
};

struct TableOptions {
  ShortColumns short_columns = ShortColumns::pad;
  /// Drops nodes besides those whose metadata says `hidden`.
  Filter keep;
  /// If not empty, only these columns, in this order; see `Table::select`. The others are not even opened.
  std::vector<std::string> columns;
};

/// A column to sort by: `"sse"`, or `{"sse", true}` for descending.
struct SortKey {
  SortKey(std::string column, bool descending = false) : column(std::move(column)), descending(descending) {}
  SortKey(const char* column, bool descending = false) : column(column), descending(descending) {}
  std::string column;
  bool descending;
};

/// Named, pinned columns and a row order. It never changes: each operation gives a new table that shares elements.
class Table {
 public:
  Table() = default;
  /// From arrays, with names that differ.
  explicit Table(const Row& columns, ShortColumns short_columns = ShortColumns::pad);
  /// From pinned values, each named as its column.
  static Table of_values(std::vector<Pinned> values, ShortColumns short_columns = ShortColumns::pad);

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_.size(); }
  std::vector<std::string> names() const;
  bool contains(std::string_view name) const;
  /// Throws `std::errc::no_such_file_or_directory`, listing the columns, if there is no such column.
  std::size_t position(std::string_view name) const;
  /// The value behind a column, named as the column: its own rows, metadata, id and generation.
  const Pinned& source(std::size_t column) const { return at(column).value; }

  /// The role of each column.
  Schema schema(const RoleOptions& options = {}) const;
  /// `rows()` rows in the table's order. Copies only if it must pad, repeat or reorder.
  Array column(std::size_t column) const;
  Array column(std::string_view name) const { return column(position(name)); }
  /// The same, converted as by `Array::astype`.
  template <Element T>
  View<T> column(std::string_view name) const {
    return detail::doing("read the column", name, [&] { return View<T>(column(name).astype(dtype_of<T>)); });
  }
  /// As `column`, but neither padded nor repeated unless rows were picked: what statistics should see.
  Array observations(std::size_t column) const;
  /// Whether rows have been picked, so that `observations` is `column`.
  bool is_picked(std::size_t column) const;
  /// What the column is read from, if the table shows all of that as it is. Else null.
  std::shared_ptr<const Source> whole_source(std::size_t column) const;
  /// Whether the column is one scalar, which every row repeats.
  bool is_constant(std::size_t column) const;

  /// The named columns in that order. A name may also be a directory of columns (`sse` for `sse/mean`…) or a glob.
  [[nodiscard]] Table select(const std::vector<std::string>& names) const;
  /// Without that column, if it has it.
  [[nodiscard]] Table without(std::string_view name) const;
  /// With a column added or replaced: a scalar, or `rows()` rows in the table's order.
  [[nodiscard]] Table with_column(std::string name, Array values) const;
  /// Stable. Missing goes last either way.
  [[nodiscard]] Table sort(const std::vector<SortKey>& keys) const;
  /// The rows for which `keep(row)` holds.
  [[nodiscard]] Table filter(const std::function<bool(std::size_t)>& keep) const;
  /// The given rows; `Array::no_row` gives a missing one.
  [[nodiscard]] Table take(std::vector<std::size_t> rows) const;
  /// Rows `begin` up to `end`, as far as there are any.
  [[nodiscard]] Table slice(std::size_t begin, std::size_t end) const;
  /// With every column read from its source, for work that visits them repeatedly.
  [[nodiscard]] Table loaded() const;
  /// The same but for long columns that can be read in part, for work that takes `slice(…).loaded()` in turn.
  [[nodiscard]] Table loaded_for_slices() const;

  /// A directory that `table` turns back into this table, for `Dir::put`.
  Pinned to_directory() const;

 private:
  using Index = std::shared_ptr<const std::vector<std::size_t>>;
  struct Column {
    Pinned value;
    Index index;            // absent until rows are picked
    std::size_t first = 0;  // rows sliced off the front of the index or the value
    bool sliced = false;
  };

  struct Positions;

  const Column& at(std::size_t column) const;
  void load(Column& column) const;
  std::optional<std::size_t> find(std::string_view name) const;
  /// Throws if two columns have one name.
  void index_names();

  std::vector<Column> columns_;
  std::shared_ptr<const Positions> positions_;  // of the first columns; those that `with_column` adds are searched
  std::size_t rows_ = 0;
  bool repeat_ = false;
  bool has_blank_rows_ = false;  // from `take` of `Array::no_row`
};

/// The values below a directory at one instant, in insertion order, named by relative path. Plain files are left out.
Table table(const Dir& dir, const TableOptions& options = {});
/// The same of a pinned directory. A pinned value gives one column.
Table table(Pinned node, const TableOptions& options = {});

/// The rows of all the tables in turn, matched by column name. A column that a table lacks is missing there, and
/// types are widened as needed. With `sources`, one for each table, a first column `source` says whose each row is.
Table stack(const std::vector<Table>& tables, const std::vector<std::string>& sources = {});

}  // namespace datafs
