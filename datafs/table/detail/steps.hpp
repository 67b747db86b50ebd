// The rows that the parts of a run have at one step. A column in which they agree at every step is global, and its
// statistics count each step once.
//
// Beside each column of such a table goes a mark: a column that numbers the steps, and whose name says whether that
// column is global. So filters, slices and stacks keep what was found of all the rows.
#pragma once

#include "datafs/stats/reducer.hpp"
#include "datafs/table/detail/parts.hpp"

namespace datafs::detail {

std::string step_mark(const std::string& column, bool is_global);
bool is_step_mark(std::string_view name);
bool has_step_marks(const Table& table);

/// The steps of some values. Where groups are given, one for each row, each group has steps of its own.
struct Steps {
  using GroupOfRow = std::span<const std::uint32_t>;

  /// For each row. One that has none is a step by itself.
  Array numbers;
  bool are_of_global = false;

  /// For each row, the first of its step that has a value. A row without a value has `Array::no_row`.
  std::vector<std::size_t> first_rows(const Array& values, GroupOfRow groups = {}) const;
  /// With gaps in all the other rows.
  Array once(const Array& values, GroupOfRow groups = {}) const;
  bool agree(const Array& values, GroupOfRow groups = {}) const;
  bool agree_at(const Array& values, std::size_t row) const;

  struct Ends {
    /// For each group, a row of its first or last step that has a value, and whether another row there differs.
    std::vector<std::size_t> rows;
    std::vector<bool> differ;
  };
  Ends ends(const Array& values, bool are_last, GroupOfRow groups = {}, std::size_t group_count = 1) const;
};

/// Of what is made of `columns`, if they have marks. `find` gives a column, if there is one of that name.
std::optional<Steps> steps_of(const Names& columns,
                              const std::function<std::optional<Array>(const std::string&)>& find);
std::optional<Array> find_column(const Table& table, const std::string& name);
std::optional<Steps> steps_of(const Table& table, const Names& columns);

/// Whether it takes all the rows even of a global column, as `sum` does, since the parts' shares may be equal.
bool takes_every_row(const Reducer& reducer);
/// Whether it is `first` or `last`.
bool takes_an_end(const Reducer& reducer);
[[noreturn]] void refuse_value_of_one_part(std::string_view reducer, std::string_view column);
/// Throws if `mean_lastN` would take the rows of some parts for those of the last steps.
void check_last_rows(const Reducer& reducer, const Steps& steps, const Array& values, Steps::GroupOfRow groups,
                     std::string_view column);

/// Of about so many rows, and of whole steps. If the rows of a step lie apart, there is only one.
std::vector<RowRange> batches_of_steps(const Array& numbers, std::size_t rows_in_batch);

/// The steps of all the rows of a table.
class StepSurvey {
 public:
  /// The surveys of different paths share no number.
  StepSurvey(const Table& table, const RunKeys& keys, std::size_t path = 0);

  std::size_t steps() const { return steps_; }
  /// Whether any step has several rows.
  bool has_repeats() const { return steps_ < numbers_.rows(); }
  bool is_global(const std::string& column) const;
  Pinned mark(const std::string& column, bool is_global) const;
  /// As one row. Nothing if the parts differ at the last step that has a value.
  std::optional<Array> last_value(const std::string& column) const;
  /// A row for each step, which is missing if the step has no value.
  Array reduced(const std::string& column, const Reducer& reducer) const;

 private:
  /// Calls `use` for each batch until it says to stop, and says whether it got to the end.
  bool each_batch(const std::string& column, const std::function<bool(const Array&, const Steps&)>& use,
                  bool backward = false) const;

  Table table_;
  Array numbers_;
  std::size_t steps_ = 0;
  std::vector<RowRange> batches_;
};

/// With the marks of `columns`. Rows that the parts weigh differently are not global.
Table with_step_marks(const Table& table, const RunKeys& keys, const Names& columns, const std::string& weight);
/// Without marks. Those of `columns` that are global have a value only once for each step and group of `keys`.
Table with_steps_counted_once(const Table& table, const Names& columns, const Names& keys);

}  // namespace datafs::detail
