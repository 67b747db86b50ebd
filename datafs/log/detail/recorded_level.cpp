#include "datafs/log/detail/recorded_level.hpp"

#include <algorithm>

#include "datafs/log/detail/parameter_record.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/table/detail/columns.hpp"

namespace datafs::detail {
namespace {

// A column that has few stretches of equal rows.
class Stretches : public Source {
 public:
  Stretches(Array values, std::size_t rows) : values_(std::move(values)), rows_(rows) {}

  /// The rows from `first` on get that row of the values, or `Array::no_row`. It replaces those that begin no earlier.
  void add(std::size_t first, std::size_t value) {
    while (!firsts_.empty() && firsts_.back() >= first) {
      firsts_.pop_back();
      picks_.pop_back();
    }
    if (first >= rows_) return;
    firsts_.push_back(first);
    picks_.push_back(value);
  }
  std::optional<Array> only_value() const {
    if (picks_.size() != 1 || picks_.front() == Array::no_row) return std::nullopt;
    return values_.take(picks_).reshaped({});
  }

  Outline outline() const override { return {values_.dtype(), {rows_}}; }
  std::vector<RowRange> missing_rows() const override {
    std::vector<RowRange> missing;
    for (const RowRange gap : values_.take(picks_).missing_rows())
      missing.push_back({firsts_[gap.begin], gap.end < firsts_.size() ? firsts_[gap.end] : rows_});
    return missing;
  }
  Array elements() const override { return rows(0, rows_); }
  Array rows(std::size_t begin, std::size_t end) const override {
    std::vector<std::size_t> picks;
    auto next = static_cast<std::size_t>(std::ranges::upper_bound(firsts_, begin) - firsts_.begin());
    for (std::size_t row = begin; row < std::min(end, rows_); ++row) {
      if (next < firsts_.size() && firsts_[next] == row) ++next;
      picks.push_back(picks_[next - 1]);
    }
    return values_.take(picks);
  }
  bool reads_in_part() const override { return true; }

 private:
  Array values_;
  std::size_t rows_;
  std::vector<std::size_t> firsts_, picks_;
};

// The counters of a level's rows, outermost first.
class StepsOfRows {
 public:
  explicit StepsOfRows(std::vector<View<std::int64_t>> counters)
      : counters_(std::move(counters)), rows_(std::ranges::min(counters_, {}, &Array::rows).rows()) {}

  /// The row that has this step. That was `then`, unless rows have been taken out or put in since.
  std::size_t find(std::span<const std::int64_t> step, std::size_t then) {
    const auto at_step = [&](std::size_t k) { return step[k]; };
    if ((then < rows_ && std::is_eq(compare(then, at_step))) || !rise()) return then;
    std::size_t low = 0;
    for (std::size_t high = rows_; low < high;) {
      const std::size_t middle = low + (high - low) / 2;
      if (std::is_lt(compare(middle, at_step))) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

 private:
  template <class Other>
  std::strong_ordering compare(std::size_t row, Other other) const {
    for (std::size_t k = 0; k < counters_.size(); ++k) {
      if (counters_[k][row] != other(k)) return counters_[k][row] <=> other(k);
    }
    return std::strong_ordering::equal;
  }

  bool rise() {
    if (rise_) return *rise_;
    std::size_t row = 1;
    while (row < rows_ && std::is_gt(compare(row, [&](std::size_t k) { return counters_[k][row - 1]; }))) ++row;
    return rise_.emplace(row >= rows_);
  }

  std::vector<View<std::int64_t>> counters_;
  std::size_t rows_;
  std::optional<bool> rise_;
};

// Metadata has only the widest types, and 0.1 in a float32 should stay 0.1.
Array in_type_if_exact(const Array& scalar, DType dtype) try {
  const Array converted = scalar.astype(dtype);
  return are_same_setting(converted, scalar) ? converted : scalar;
} catch (const Error&) {
  return scalar;
}

}  // namespace

RecordedLevel::RecordedLevel(Pinned log, const std::string& level) : log_(std::move(log)) {
  const Meta::List& levels = log_.meta()["log"]["levels"].list();
  for (const Meta& name : levels) {
    if (names_.empty() || names_.back() != level) names_.push_back(name.as<std::string>());
  }
  const bool has_changes = log_.find(parameter_changes_name) != nullptr;
  for (Pinned& child : log_.children) {
    const bool is_lowest = Meta(child.name) == levels.back();
    if (child.is_directory() && (is_lowest || has_changes)) child.expand(child.name == parameter_changes_name ? 2 : 1);
    if (is_lowest)
      first_values_.insert(child.meta()[first_parameters_key].items().begin(),
                           child.meta()[first_parameters_key].items().end());
  }
  if (!has_changes) return;
  for (const Pinned& table : log_.find(parameter_changes_name)->children)
    changes_.emplace(parameter_of_changes(table.meta()), table);
}

const Pinned* RecordedLevel::counter(std::size_t level, std::size_t of) const {
  const Pinned* dir = log_.find(names_[level]);
  return dir != nullptr ? dir->find(names_[of]) : nullptr;
}

std::size_t RecordedLevel::rows_of(std::size_t level) const {
  return counter(level, level) != nullptr ? counter(level, level)->outline().rows() : 0;
}

std::vector<std::pair<std::size_t, bool>> RecordedLevel::locate(const ParameterChanges& changes) const {
  const std::size_t level = names_.size() - 1;
  if (changes.steps.cell_size() <= level) fail(Errc::damaged, "the record of a parameter's changes lacks a level");
  std::vector<View<std::int64_t>> counters;
  std::vector<std::int64_t> rows_above;
  for (std::size_t k = 0; k <= level; ++k) {
    if (counter(level, k) == nullptr) fail(Errc::damaged, "the level '{}' lacks a counter", names_.back());
    counters.emplace_back(counter(level, k)->elements());
    if (k < level) rows_above.push_back(static_cast<std::int64_t>(rows_of(k)));
  }
  StepsOfRows steps(std::move(counters));
  const Meta::List& open = log_.meta()["log"]["open"].list();
  const bool are_all_open = level != 0 && level < open.size() && open[level] == Meta(0);
  std::vector<std::pair<std::size_t, bool>> places;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    // As with `keep_open_only`, whose rows of that time are gone.
    if (are_all_open && std::ranges::lexicographical_compare(changes.rows(i).first(level), rows_above)) {
      places.emplace_back(0, false);
    } else {
      places.emplace_back(steps.find(changes.step(i), static_cast<std::size_t>(changes.rows(i)[level])),
                          std::cmp_less(level, changes.begun[i]));
    }
  }
  return places;
}

Pinned RecordedLevel::parameter(const std::string& path, Pinned present) const {
  const Array first = first_value_of(first_values_.at(path));
  const auto table = changes_.find(path);
  if (table == changes_.end()) {
    if (!are_same_setting(first, present.array)) present.array = in_type_if_exact(first, present.array.dtype());
    return present;
  }
  const ParameterChanges changes(table->second);
  const std::size_t rows = rows_of(names_.size() - 1);
  if (rows == 0) return present;
  const Array values = concatenate({in_type_if_exact(first, changes.values.dtype()).reshaped({1}), changes.values});
  const auto column = std::make_shared<Stretches>(values, rows);
  column->add(0, 0);
  std::size_t value = 0;
  for (const auto& [row, had_begun] : locate(changes)) {
    if (had_begun) column->add(row, Array::no_row);
    column->add(had_begun ? row + 1 : row, ++value);
  }
  const std::optional<Array> only = column->only_value();
  present.array = only.value_or(Array());
  if (only) return present;
  present.source = column;
  Meta meta = present.meta();
  meta.set(changed_key, true);
  present.set_meta(std::move(meta));
  return present;
}

}  // namespace datafs::detail
