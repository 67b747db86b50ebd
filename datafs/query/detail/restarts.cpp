// Within a run and a group, a step is repeated if the index goes back into its own range, or if a row has the step and
// all the columns of one before it. These tables are no restarts:
// - The index falls in a quarter of the rows or more, as in a table that is sorted by something else.
// - It goes back to its start, and a column that was constant changes there, as a temperature would.
// - A column changes where the index falls and not as it rises, as the name of a model does. But a restart may have
//   changed it if a new value begins within the steps before it and gets further, or is a learning rate.
// - The index never falls, and is a clock with ties, or a third of the rows or more share a step with the row before.
// - A label with few values, such as `train` and `test`, tells the two rows of a step apart.
#include "datafs/query/detail/restarts.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/model/detail/roles.hpp"
#include "datafs/table/detail/batches.hpp"
#include "datafs/table/detail/key_index.hpp"
#include "datafs/table/detail/keys.hpp"

namespace datafs::detail {
namespace {

class Steps {
 public:
  Steps(const Table& table, const Names& index) {
    for (const std::string& name : index) counters_.push_back(table.column<double>(name));
  }
  /// Unordered if either lacks a counter that would decide.
  std::partial_ordering compare(std::size_t row, std::size_t other_row) const {
    for (const View<double>& counter : counters_) {
      if (const auto order = counter[row] <=> counter[other_row]; std::is_neq(order)) return order;
    }
    return std::partial_ordering::equivalent;
  }
  bool is_whole(std::size_t row) const { return std::is_eq(compare(row, row)); }

 private:
  std::vector<View<double>> counters_;
};

// How each row's index compares with that of the row before it in its series.
struct Moves {
  Moves(const Table& whole, const StepIndex& steps, const Names& series) : may_tie(steps.may_tie) {
    const Names& index = steps.names;
    const Table table = whole.select(union_of(index, series)).loaded_for_slices();
    KeyIndex numbers;
    std::vector<double> latest;
    for (std::size_t first = 0; first < table.rows(); first += batch_rows) {
      const Table batch = table.slice(first, first + batch_rows);
      const std::vector<std::uint32_t> of_row = numbers.groups_of(key_columns(batch, series), batch.rows());
      latest.resize(numbers.size() * index.size(), -HUGE_VAL);
      std::vector<View<double>> counters;
      for (const std::string& name : index) counters.push_back(batch.column<double>(name));
      for (std::size_t row = 0; row < batch.rows(); ++row) add(counters, row, &latest[of_row[row] * index.size()]);
    }
  }

  void add(std::span<const View<double>> counters, std::size_t row, double* latest) {
    auto order = std::partial_ordering::equivalent;
    for (const View<double>& counter : counters) {
      if (std::is_eq(order)) order = counter[row] <=> *latest;
      if (!is_nan(counter[row])) *latest = counter[row];
      ++latest;
    }
    rises += std::is_gt(order) ? 1 : 0;
    stays += std::is_eq(order) ? 1 : 0;
    falls += std::is_lt(order) ? 1 : 0;
  }

  // Otherwise the column is no index, or the rows are in another order.
  bool falls_seldom() const { return falls != 0 && 3 * falls < rises; }
  // Otherwise a step has several rows by design, as one for each particle.
  bool stays_seldom() const { return stays != 0 && 2 * stays < rises; }
  bool ties_are_repeats() const { return stays_seldom() && (falls_seldom() || (falls == 0 && !may_tie)); }

  bool may_tie;
  std::size_t rises = 0, stays = 0, falls = 0;
};

// A table's rows that have a step, series by series, and its other columns.
struct SteppedRows {
  SteppedRows(const Table& table, const Names& index, const Names& keys, std::span<const std::size_t> starts)
      : steps(table, index), part_starts(starts) {
    for (std::size_t c = 0; c < table.columns(); ++c) {
      const std::string& name = table.source(c).name;
      if (table.is_constant(c) || is_among(index, name) || is_among(keys, name)) continue;
      others.emplace_back(name, table.column(c));
    }
    const GroupedRows order = rows_by_group(table, keys);
    for (const RowRange range : order.ranges) {
      std::vector<std::size_t>& rows = series.emplace_back();
      for (std::size_t i = range.begin; i < range.end; ++i) {
        if (steps.is_whole(order.row_at(i))) rows.push_back(order.row_at(i));
      }
    }
  }

  bool are_of_one_part(std::size_t row, std::size_t other_row) const {
    return std::ranges::upper_bound(part_starts, row) == std::ranges::upper_bound(part_starts, other_row);
  }

  Steps steps;
  std::span<const std::size_t> part_starts;
  std::vector<std::pair<std::string, Array>> others;
  std::vector<std::vector<std::size_t>> series;
};

// Finds the columns that change where the index falls, and not as it rises, as the name of a model does.
class BlockLabels {
 public:
  explicit BlockLabels(const SteppedRows& rows) : rows_(rows) {
    for (const std::vector<std::size_t>& series : rows.series) find_falls(series);
    for (const auto& [name, column] : rows.others) {
      if (column.cell().empty() && changes_with_falls(column))
        (is_sure(name, column) ? sure : doubtful).push_back(name);
    }
  }

  /// The doubtful ones may as well be settings that a restart has changed.
  Names sure, doubtful;

 private:
  // The first and the last row of a stretch in which the index does not fall.
  struct Block {
    std::size_t first, last;
  };
  struct Fall {
    Block before, after;
  };

  void find_falls(const std::vector<std::size_t>& series) {
    std::vector<Block> blocks;
    for (const std::size_t row : series) {
      if (blocks.empty() || std::is_lt(rows_.steps.compare(row, blocks.back().last))) blocks.push_back({row, row});
      blocks.back().last = row;
    }
    for (std::size_t i = 1; i < blocks.size(); ++i) {
      if (rows_.are_of_one_part(blocks[i - 1].last, blocks[i].first)) falls_.push_back({blocks[i - 1], blocks[i]});
    }
  }

  static bool changes_at(const Array& column, const Fall& fall) {
    return column.item(fall.before.last) != column.item(fall.after.first);
  }

  // A number that also changes as the index rises is a schedule or a result. A series may begin there all the same.
  bool changes_with_falls(const Array& column) const {
    const auto at_falls = std::ranges::count_if(falls_, [&](const Fall& fall) { return changes_at(column, fall); });
    if (at_falls == 0) return false;
    std::ptrdiff_t allowed = column.dtype() == DType::string ? at_falls : 0;
    for (const std::vector<std::size_t>& series : rows_.series) {
      for (std::size_t i = 1; i < series.size(); ++i) {
        const std::size_t before = series[i - 1], row = series[i];
        const bool rises = std::is_gt(rows_.steps.compare(row, before)) && rows_.are_of_one_part(before, row);
        if (rises && column.item(before) != column.item(row) && allowed-- == 0) return false;
      }
    }
    return true;
  }

  // A restart goes back into the run, and then gets further than it had. No new value may come in that way.
  bool is_sure(const std::string& name, const Array& column) const {
    const Groups values = find_groups({&column, 1}, column.rows());
    const std::vector<std::uint32_t> value_of = values.all();
    return std::ranges::none_of(falls_, [&](const Fall& fall) {
      const bool is_new = values.first_rows[value_of[fall.after.first]] == fall.after.first;
      const bool is_within = std::is_gt(rows_.steps.compare(fall.after.first, fall.before.first));
      const bool gets_further = std::is_gt(rows_.steps.compare(fall.after.last, fall.before.last));
      return is_new && is_within && (gets_further || suggests_a_learning_rate(name));
    });
  }

  const SteppedRows& rows_;
  std::vector<Fall> falls_;
};

// Goes through the rows of each series, and keeps a stack of those that stand.
class RestartFinder {
 public:
  RestartFinder(const Table& table, const StepIndex& index, const SteppedRows& rows, const Moves& moves)
      : table_(table), index_(index), rows_(rows), steps_(rows.steps), moves_(moves), others_(rows.others) {
    for (const std::vector<std::size_t>& series : rows.series) {
      standing_.clear();
      for (const std::size_t row : series) take(row);
    }
    std::ranges::sort(abandoned);
  }

  std::vector<std::size_t> abandoned;
  std::string first;

 private:
  void take(std::size_t row) {
    const bool begins_part = !standing_.empty() && !rows_.are_of_one_part(standing_.back(), row);
    if (begins_part || (!standing_.empty() && std::is_lt(steps_.compare(row, standing_.back())))) {
      if (begins_part || is_restart(row)) {
        abandon_from(row);
      } else {
        standing_.clear();
      }
    } else if (moves_.ties_are_repeats()) {
      abandon_twin_of(row);
    }
    standing_.push_back(row);
  }

  bool is_restart(std::size_t row) const {
    constexpr std::size_t plainly_a_series = 20;
    if (!moves_.falls_seldom()) return false;
    const auto is_earlier = [&](std::size_t other) { return std::is_lt(steps_.compare(other, row)); };
    const auto from = std::ranges::partition_point(standing_, is_earlier);
    const bool repeats_a_step = std::is_eq(steps_.compare(*from, row));
    if (!repeats_a_step && (index_.is_guess || table_.rows() < plainly_a_series)) return false;
    return from != standing_.begin() || !begins_another_series(row);
  }

  // Whether some column that has been the same so far, such as a temperature, changes just here.
  bool begins_another_series(std::size_t row) const {
    return std::ranges::any_of(others_, [&](const auto& other) {
      const Array& column = other.second;
      if (!column.cell().empty() || column.is_missing(row)) return false;
      const Item before = column.item(standing_.front());
      return column.item(row) != before &&
             std::ranges::all_of(standing_, [&](std::size_t earlier) { return column.item(earlier) == before; });
    });
  }

  void abandon_from(std::size_t row) {
    for (; !standing_.empty() && std::is_gteq(steps_.compare(standing_.back(), row)); standing_.pop_back())
      abandoned.push_back(standing_.back());
    if (first.empty()) first = fmt::format("the index goes back to {}", place_of(row));
  }

  // Some loggers write the values of one step on several rows. So a row is replaced only by one that has all its
  // columns.
  void abandon_twin_of(std::size_t row) {
    for (auto twin = standing_.end(); twin != standing_.begin() && std::is_eq(steps_.compare(twin[-1], row));) {
      const std::size_t earlier = *--twin;
      const auto has_both = [&](const auto& other) {
        return !other.second.is_missing(earlier) && !other.second.is_missing(row);
      };
      const auto is_repeated = [&](const auto& other) { return other.second.is_missing(earlier) || has_both(other); };
      const auto shared = std::ranges::find_if(others_, has_both);
      if (shared == others_.end() || !std::ranges::all_of(others_, is_repeated) || are_of_two_kinds(earlier, row))
        continue;
      if (first.empty()) first = fmt::format("'{}' has a second value at {}", shared->first, place_of(row));
      abandoned.push_back(earlier);
      twin = standing_.erase(twin);
    }
  }

  // Whether a label with few values tells them apart, such as "train" and "test".
  bool are_of_two_kinds(std::size_t earlier, std::size_t row) {
    if (!labels_) {
      labels_.emplace();
      for (const auto& [name, column] : others_) {
        const bool is_label =
            (column.dtype() == DType::string || column.dtype() == DType::boolean) && column.cell().empty();
        if (is_label && 2 * find_groups({&column, 1}, column.rows()).first_rows.size() <= column.rows())
          labels_->push_back(column);
      }
    }
    return std::ranges::any_of(*labels_, [&](const Array& label) { return label.item(earlier) != label.item(row); });
  }

  std::string place_of(std::size_t row) const {
    return fmt::format("{} in row {} below the names", keys_text(table_, index_.names, row), row + 1);
  }

  const Table& table_;
  const StepIndex& index_;
  const SteppedRows& rows_;
  const Steps& steps_;
  const Moves& moves_;
  const std::vector<std::pair<std::string, Array>>& others_;
  std::optional<std::vector<Array>> labels_;
  std::vector<std::size_t> standing_;
};

bool is_plain_number(const Field& field) { return is_real(field.type) && field.cell.empty(); }

bool is_numbered(const Table& table, const std::string& name) {
  return is_numbered_by_reader(table.source(table.position(name)));
}

// Numbers that a reader gives to frames say nothing of steps.
bool declares_its_steps(const Table& table, const Schema& schema) {
  return std::ranges::any_of(schema.index, [&](const std::string& name) {
    return schema.find(name)->origin == Origin::declaration && !is_numbered(table, name);
  });
}

Names measures_that(bool (*suits)(std::string_view), const Schema& schema) {
  Names names;
  for (const Field& field : schema.fields) {
    if (field.role == Role::measure && is_plain_number(field) && suits(field.name)) names.push_back(field.name);
  }
  return names;
}

}  // namespace

Restarts::Restarts(const Table& table, const StepIndex& index, Names series, std::span<const std::size_t> part_starts)
    : index_(index) {
  if (index.names.empty() || table.rows() < 2) return;
  std::erase_if(series, [&](const std::string& name) { return is_among(index.names, name); });
  Moves moves(table, index, series);
  if (!moves.falls_seldom() && !moves.ties_are_repeats() && part_starts.empty()) return;
  SteppedRows rows(table, index.names, series, part_starts);
  const BlockLabels labels(rows);
  may_be_runs_ = labels.doubtful;
  if (const Names all = union_of(series, labels.sure); all != series) {
    moves = Moves(table, index, all);
    rows = SteppedRows(table, index.names, all, part_starts);
  }
  RestartFinder found(table, index, rows, moves);
  abandoned_ = std::move(found.abandoned);
  first_ = std::move(found.first);
}

void Restarts::refuse(const std::string& prefix) const {
  if (empty()) return;
  const std::string between = ',' + prefix;
  const std::string index = fmt::format("Query::index '{}{}' ", prefix, fmt::join(index_.names, between));
  fail(std::errc::invalid_argument,
       "{}, so {} of its rows would count beside later ones of their steps; if the run was restarted there, say {}"
       "Query::restarts later; if all the rows count, Query::restarts keep; and if they are of several runs, {}",
       first_, abandoned_.size(), index_.is_guess || !prefix.empty() ? index : "",
       may_be_runs_.empty() ? "name what tells those apart with Query::runs"
                            : fmt::format("Query::runs {}", fmt::join(may_be_runs_, ",")));
}

Array Restarts::later_rows(const Array& column) const {
  Builder kept(column.dtype(), column.cell());
  std::size_t begin = 0;
  for (const std::size_t row : abandoned_) {
    if (row != begin) kept.append(column.slice(begin, row));
    begin = row + 1;
  }
  kept.append(column.slice(begin, column.rows()));
  return kept.pin();
}

bool may_be_steps(const std::string& name) {
  return conventional_role(name) == Role::index || suggests_a_counter(name) || suggests_a_clock(name);
}

// A clock says nothing that the counters do not, and may be how long each row took.
StepIndex undeclared_index(const Table& table, const Schema& schema) {
  if (declares_its_steps(table, schema)) return {};
  Names counters, clocks;
  for (const std::string& name : schema.index) {
    const Field& field = *schema.find(name);
    const bool is_named = field.origin == Origin::option;
    if (field.role != Role::index || !is_plain_number(field) || (!is_named && is_numbered(table, name))) continue;
    (is_named || is_counter_name(name) ? counters : clocks).push_back(name);
  }
  if (counters.empty() && clocks.empty()) {  // the numbers of frames have kept these from their role
    counters = measures_that(is_counter_name, schema);
    std::ranges::stable_sort(counters, {}, depth_of_index);
    clocks = measures_that([](std::string_view name) { return conventional_role(name) == Role::index; }, schema);
  }
  return {counters.empty() ? clocks : counters, counters.empty()};
}

std::vector<StepIndex> guessed_indexes(const Table& table, const Schema& schema) {
  const StepIndex known = undeclared_index(table, schema);
  if (declares_its_steps(table, schema) || (!known.names.empty() && !known.may_tie)) return {};
  const Names counters = measures_that(suggests_a_counter, schema);
  std::vector<StepIndex> guesses;
  for (const std::string& name :
       counters.empty() && known.names.empty() ? measures_that(suggests_a_clock, schema) : counters)
    guesses.push_back({.names = {name}, .may_tie = counters.size() != 1, .is_guess = true});
  return guesses;
}

}  // namespace datafs::detail
