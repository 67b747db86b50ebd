// A run is incomplete in three cases, where "most" is more than half:
// - It has no rows or lacks the table, and most runs have rows.
// - It ends before the step at which most runs end, unless a parameter such as `epochs` names its end, or most seeds of
//   its setting end there and none goes further.
// - A column stops while its rows go on, and most runs have that column in their last row, unless it had as long a gap
//   before.
#include "datafs/query/detail/incomplete_runs.hpp"

#include <cmath>

#include "datafs/io/status.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/model/detail/run_names.hpp"
#include "datafs/query/detail/failures.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/rounded_keys.hpp"

namespace datafs::detail {
namespace {

bool is_one_real_number(const Field& field) { return is_real(field.type) && field.cell.empty(); }

// The outermost, since runs of as many epochs may differ in their steps.
std::string outermost_counter(const Schema& schema) {
  for (const std::string& name : schema.index) {
    const Field& field = *schema.find(name);
    if (field.role == Role::index && is_one_real_number(field)) return name;
  }
  for (const Field& field : schema.fields) {
    if (field.role == Role::measure && is_one_real_number(field) && suggests_a_counter(field.name)) return field.name;
  }
  return "";
}

// The last row that has a value, if more gaps follow that than ever lay before a value.
std::optional<std::size_t> row_before_longest_gap(const Array& column) {
  std::size_t gap = 0, longest = 0;
  for (std::size_t row = 0; row < column.rows(); ++row) {
    if (column.is_missing(row)) {
      ++gap;
    } else {
      longest = std::max(longest, std::exchange(gap, 0));
    }
  }
  return gap > longest && gap < column.rows() ? std::optional(column.rows() - gap - 1) : std::nullopt;
}

std::size_t values_after_best(const View<double>& values, bool is_less_better) {
  const double sign = is_less_better ? 1 : -1;
  double least = HUGE_VAL;
  std::size_t after = 0;
  for (const double value : values) {
    if (is_nan(value)) continue;
    after = sign * value < least ? 0 : after + 1;
    least = std::min(least, sign * value);
  }
  return after;
}

class ReachJudge {
 public:
  explicit ReachJudge(const std::vector<const RunReach*>& reaches) : reaches_(reaches) {
    std::map<End, std::size_t> ends;
    for (const RunReach* reach : reaches) {
      if (reach != nullptr) ++known_;
      if (reach == nullptr || !reach->end) continue;
      ++with_rows_;
      ++ends[end_of(*reach)];
      for (const std::string& name : reach->to_the_end) ++with_last_value_[name];
      for (const auto& [name, count] : reach->since_best) ends_by_wait_[name][count].insert(*reach->end);
    }
    for (const auto& [end, count] : ends) {
      if (2 * count > with_rows_) usual_end_ = end;
    }
  }

  std::string reason(std::size_t run, const std::function<bool()>& was_meant_to_be_short) const {
    if (reaches_[run] == nullptr) return "";
    const RunReach& reach = *reaches_[run];
    if (!reach.end) return 2 * with_rows_ > known_ ? "it has no rows" : "";
    const bool is_short = usual_end_ && reach.counter == usual_end_->first && *reach.end < usual_end_->second;
    if (is_short && !has_run_out_of_patience(reach) && !was_meant_to_be_short())
      return fmt::format("it ends at {} {}, and most at {}", reach.counter, *reach.end, usual_end_->second);
    for (const auto& [name, end] : reach.stopped) {
      if (with_last_value_.contains(name) && 2 * with_last_value_.at(name) > with_rows_)
        return fmt::format("it has no {} after {} {}", name, reach.counter, end);
    }
    return "";
  }

  // Seeds that all end at one step were meant to, as with a larger batch.
  bool ends_as_its_setting_does(std::size_t run, const std::vector<std::uint32_t>& settings) const {
    const End end = end_of(*reaches_[run]);
    std::size_t alike = 0, earlier = 0;
    for (std::size_t other = 0; other < reaches_.size(); ++other) {
      if (settings[other] != settings[run] || reaches_[other] == nullptr || !reaches_[other]->end) continue;
      if (end_of(*reaches_[other]) > end) return false;
      ++(end_of(*reaches_[other]) == end ? alike : earlier);
    }
    return alike > 1 && alike > earlier;
  }

 private:
  using End = std::pair<std::string, double>;
  static End end_of(const RunReach& reach) { return {reach.counter, reach.end.value_or(0)}; }

  // Early stopping ends runs at different steps, but equally long after their best, and lets none wait longer.
  bool has_run_out_of_patience(const RunReach& reach) const {
    return std::ranges::any_of(reach.since_best, [&](const auto& own) {
      const auto& [longest, ends] = *ends_by_wait_.at(own.first).rbegin();
      return own.second == longest && longest > 1 && ends.size() > 1;
    });
  }

  const std::vector<const RunReach*>& reaches_;
  std::size_t known_ = 0, with_rows_ = 0;
  std::optional<End> usual_end_;
  std::map<std::string, std::size_t> with_last_value_;
  // For each measure and each `RunReach::since_best` of it, where those runs end.
  std::map<std::string, std::map<std::size_t, std::set<double>>> ends_by_wait_;
};

// Counting may begin at 0 or at 1.
bool has_as_its_length(const Runs& runs, std::size_t run, double end) {
  return std::ranges::any_of(std::span(runs.parameters).first(runs.differing), [&](const std::string& name) {
    if (!suggests_a_length(name) || !is_real(runs.table.column(name).dtype())) return false;
    const double length = runs.table.column<double>(name)[run];
    return length == end || length == end + 1;
  });
}

std::vector<std::uint32_t> usual_settings(const Runs& runs) {
  const Table table = runs.table.with_column(runs.name_at(Runs::folder_place), runs.shared_folders);
  return find_groups(table, usual_keys(runs)).all();
}

// Those that fall short, going by what the scan has seen.
std::map<std::string, std::size_t> doubtful_paths(const Query& query, const std::vector<ScannedReach>& scanned) {
  std::vector<const RunReach*> reaches;
  Names texts;
  for (const auto& [reach, setting] : scanned) {
    reaches.push_back(reach ? &*reach : nullptr);
    texts.push_back(setting);
  }
  const std::vector<std::uint32_t> settings = find_groups(std::array{Array(texts)}, texts.size()).all();
  const ReachJudge judge(reaches);
  std::map<std::string, std::size_t> positions;
  for (std::size_t run = 0; run < reaches.size(); ++run) {
    if (!judge.reason(run, [&] { return judge.ends_as_its_setting_does(run, settings); }).empty())
      positions.emplace(query.paths[run], run);
  }
  return positions;
}

}  // namespace

RunReach reach_of(const Table& table, const Schema& schema, const std::function<bool()>& has_state) {
  if (table.rows() == 0) return {};
  const std::string counter = outermost_counter(schema);
  // A row that is cut short, or that is logged between epochs, may lack it.
  const auto counter_at = [&](std::size_t row) {
    constexpr std::size_t rows_searched = 64;
    if (counter.empty()) return static_cast<double>(row + 1);
    const View<double> values = table.slice(row - std::min(row, rows_searched), row + 1).column<double>(counter);
    for (std::size_t i = values.size(); i-- != 0;) {
      if (!values.is_missing(i) && std::isfinite(values[i])) return without_rounding(values[i]);
    }
    return 0.0;
  };
  RunReach reach{.counter = counter.empty() ? "row" : counter, .end = counter_at(table.rows() - 1)};
  Names lacking;
  constexpr std::size_t rows_of_tail = 1024;
  const Table tail = table.slice(table.rows() - std::min(table.rows(), rows_of_tail), table.rows());
  const Table last = table.slice(table.rows() - 1, table.rows());
  for (const Field& field : schema.fields) {
    if (field.role != Role::measure || !is_one_real_number(field)) continue;
    (last.column(field.name).is_missing(0) ? lacking : reach.to_the_end).push_back(field.name);
    const std::string_view better = place_of_phase(field.name) == 0 ? suggested_better(field.name) : "";
    if (!better.empty())
      reach.since_best[field.name] = values_after_best(tail.column<double>(field.name), better == "min");
  }
  if (lacking.empty() || has_state()) return reach;
  for (const std::string& name : lacking) {
    if (const auto row = row_before_longest_gap(table.column(name))) reach.stopped.emplace_back(name, counter_at(*row));
  }
  return reach;
}

Names reasons_of_incomplete_runs(const Runs& runs, const std::vector<const RunReach*>& reaches) {
  const ReachJudge judge(reaches);
  std::vector<std::uint32_t> settings;
  const View<std::string> states(runs.table.column(Runs::state_place));
  const View<std::string> problems(runs.table.column(Runs::problem_place));
  Names reasons(reaches.size());
  for (std::size_t run = 0; run < reaches.size(); ++run) {
    if (!states[run].empty() || !problems[run].empty()) continue;
    reasons[run] = judge.reason(run, [&] {
      if (settings.empty()) settings = usual_settings(runs);
      return has_as_its_length(runs, run, reaches[run]->end.value_or(0)) ||
             judge.ends_as_its_setting_does(run, settings);
    });
  }
  return reasons;
}

bool judges_paths(const Files& files, const Query& query) try {
  constexpr std::size_t least_paths = 3;
  if (query.per_run.empty() || query.unfinished || query.parts || query.paths.size() < least_paths) return false;
  Files quiet = files.for_another_thread([](const std::string& /*message*/) {});
  return !is_read_only_once(query.paths.front()) && !state_of_run(quiet, query.paths.front()) &&
         std::ranges::none_of(query.paths, is_read_only_once);
} catch (const Error&) {
  return false;  // the scan says why
}

IncompletePaths incomplete_paths(const Files& files, const Query& query, const std::vector<ScannedReach>& scanned) {
  const std::map<std::string, std::size_t> doubtful = doubtful_paths(query, scanned);
  if (doubtful.empty()) return {};
  Files quiet = files.for_another_thread([](const std::string& /*message*/) {});
  IncompletePaths found;
  for (const auto& [path, kind, reason] : RunsReader::of_tables(quiet, query.paths, query.with).problems) {
    if (kind == Runs::incomplete && doubtful.contains(path)) found.emplace(doubtful.at(path), reason);
  }
  return found;
}

}  // namespace datafs::detail
