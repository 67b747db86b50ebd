#include "datafs/query/detail/restarts.hpp"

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
  Moves(const Table& whole, const Names& index, const Names& series) {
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

  std::size_t rises = 0, stays = 0, falls = 0;
};

// Goes through the rows of each series, and keeps a stack of those that stand.
class RestartFinder {
 public:
  RestartFinder(const Table& table, const Names& index, const Names& series, const Moves& moves,
                std::span<const std::size_t> known)
      : table_(table), index_(index), steps_(table, index), moves_(moves), known_(known) {
    for (std::size_t c = 0; c < table.columns(); ++c) {
      const std::string& name = table.source(c).name;
      if (table.is_constant(c) || is_among(index, name) || is_among(series, name)) continue;
      others_.emplace_back(name, table.column(c));
    }
    const GroupedRows order = rows_by_group(table, series);
    for (const RowRange range : order.ranges) {
      standing_.clear();
      for (std::size_t i = range.begin; i < range.end; ++i) take(order.row_at(i));
    }
    std::ranges::sort(abandoned);
  }

  std::vector<std::size_t> abandoned;
  std::string first;

 private:
  void take(std::size_t row) {
    if (!steps_.is_whole(row)) return;
    const bool begins_part = std::ranges::binary_search(known_, row);
    if (!standing_.empty() && (begins_part || std::is_lt(steps_.compare(row, standing_.back())))) {
      if (begins_part || is_restart(row)) {
        abandon_from(row);
      } else {
        standing_.clear();
      }
    } else if (moves_.stays_seldom()) {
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
    if (!repeats_a_step && table_.rows() < plainly_a_series) return false;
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

  // Some loggers write the values of one step on several rows. So a row is replaced only by one that has all its columns.
  void abandon_twin_of(std::size_t row) {
    for (auto twin = standing_.end(); twin != standing_.begin() && std::is_eq(steps_.compare(twin[-1], row));) {
      const std::size_t earlier = *--twin;
      const auto has_both = [&](const auto& other) {
        return !other.second.is_missing(earlier) && !other.second.is_missing(row);
      };
      const auto is_repeated = [&](const auto& other) { return other.second.is_missing(earlier) || has_both(other); };
      const auto shared = std::ranges::find_if(others_, has_both);
      if (shared == others_.end() || !std::ranges::all_of(others_, is_repeated) || are_of_two_kinds(earlier, row)) continue;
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
        const bool is_label = (column.dtype() == DType::string || column.dtype() == DType::boolean) && column.cell().empty();
        if (is_label && 2 * find_groups({&column, 1}, column.rows()).first_rows.size() <= column.rows())
          labels_->push_back(column);
      }
    }
    return std::ranges::any_of(*labels_, [&](const Array& label) { return label.item(earlier) != label.item(row); });
  }

  std::string place_of(std::size_t row) const {
    return fmt::format("{} in row {} below the names", keys_text(table_, index_, row), row + 1);
  }

  const Table& table_;
  const Names& index_;
  Steps steps_;
  const Moves& moves_;
  std::span<const std::size_t> known_;
  std::vector<std::pair<std::string, Array>> others_;
  std::optional<std::vector<Array>> labels_;
  std::vector<std::size_t> standing_;
};

}  // namespace

Restarts::Restarts(const Table& table, const Names& index, const Names& series, std::span<const std::size_t> known) {
  if (index.empty() || table.rows() < 2) return;
  const Moves moves(table, index, series);
  if (!moves.falls_seldom() && !moves.stays_seldom() && known.empty()) return;
  RestartFinder found(table, index, series, moves, known);
  abandoned_ = std::move(found.abandoned);
  first_ = std::move(found.first);
}

void Restarts::refuse() const {
  if (empty()) return;
  fail(std::errc::invalid_argument,
       "{}, so {} of its rows would count beside later ones of their steps; if the run was restarted there, say Query::restarts "
       "later; if all the rows count, Query::restarts keep; and if they are of several runs, name what tells those apart "
       "with Query::runs",
       first_, abandoned_.size());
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

// A clock says nothing that the counters do not, and may be how long each row took.
Names undeclared_index(const Schema& schema) {
  Names counters, clocks;
  for (const std::string& name : schema.index) {
    const Field& field = *schema.find(name);
    if (field.origin == Origin::declaration) return {};
    if (field.role != Role::index || !is_real(field.type) || !field.cell.empty()) continue;
    (field.origin == Origin::option || is_counter_name(name) ? counters : clocks).push_back(name);
  }
  return counters.empty() ? clocks : counters;
}

}  // namespace datafs::detail
