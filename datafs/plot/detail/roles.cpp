#include "datafs/plot/detail/roles.hpp"

#include <strings.h>

#include "datafs/table/detail/runs.hpp"

namespace datafs::detail {
namespace {

using Names = std::vector<std::string>;

constexpr std::size_t most_default_groups = 21;

// The columns at the front that say whose each row is.
Names sources_of(const Table& table) {
  Names names;
  for (std::size_t c = 0; c < table.columns() && is_text(table.source(c)); ++c) {
    const std::string& name = table.source(c).name;
    if (is_source_name(name)) names.push_back(name);
  }
  return names;
}

Levels levels_of(const Table& table) {
  std::vector<Pinned> columns;
  columns.reserve(table.columns());
  for (std::size_t c = 0; c < table.columns(); ++c) columns.push_back(table.source(c));
  return Levels(columns);
}

// Whether no row that is not `settled` has a value in the same column as the row before. Some loggers write one step's
// values so, on several rows.
bool ties_complete_each_other(const Table& table, std::size_t first_column, const std::vector<bool>& settled) {
  for (std::size_t c = first_column; c < table.columns(); ++c) {
    if (!is_plottable(table.source(c)) || !Hints(table.source(c)).shown) continue;
    const Array values = table.column(c);
    for (std::size_t row = 1; row < table.rows(); ++row) {
      if (!settled[row] && !values.is_missing(row) && !values.is_missing(row - 1)) return false;
    }
  }
  return true;
}

// The columns at the front that count the rows: up to a `Log` level's own, or else as few as always rise together.
Names counters_of(const Table& table, const Names& sources, bool& has_ties) {
  Names leading;
  for (std::size_t c = sources.size(); c < table.columns() && is_plottable(table.source(c)); ++c) {
    const Pinned& column = table.source(c);
    const bool whole = is_integer(column.outline().dtype);
    if (!whole && !leading.empty()) break;
    leading.push_back(column.name);
    if (whole && Hints(column).is_level_counter) return leading;
    if (!whole) break;
  }
  bool any_left = false;
  for (std::size_t c = sources.size() + leading.size(); c < table.columns(); ++c)
    any_left = any_left || is_plottable(table.source(c));
  if (!any_left && !leading.empty()) leading.pop_back();
  const std::vector<std::uint32_t> source = find_groups(table, sources).all();
  std::vector<bool> settled(table.rows());  // whether a row already differs from the one before
  for (std::size_t row = 0; row < table.rows(); ++row) settled[row] = row == 0 || source[row] != source[row - 1];
  for (std::size_t k = 0; k < leading.size(); ++k) {
    const View<double> x = table.column<double>(leading[k]);
    for (std::size_t row = 1; row < table.rows(); ++row) {
      if (!settled[row] && !(x[row] >= x[row - 1])) return {};
      if (x[row] != x[row - 1]) settled[row] = true;
    }
    if (std::count(settled.begin(), settled.end(), false) == 0)
      return {leading.begin(), leading.begin() + static_cast<std::ptrdiff_t>(k) + 1};
  }
  has_ties = !leading.empty() && ties_complete_each_other(table, sources.size() + leading.size(), settled);
  return has_ties ? leading : Names();
}

// Of a table of statistics, such as `stats --by` makes: the columns before the first that has an error.
Names keys_of_statistics(const Table& table, std::size_t first) {
  Names keys;
  for (std::size_t c = first; c < table.columns(); ++c) {
    const std::string& name = table.source(c).name;
    const bool has_error = c + 1 < table.columns() && table.source(c + 1).name.starts_with(name + '/') &&
                           qualifies_a_mean(table, table.source(c + 1).name);
    if (name.ends_with(mean_suffix) || has_error) return keys;
    if (!is_text(table.source(c)) && !is_plottable(table.source(c))) break;
    keys.push_back(name);
  }
  return {};
}

// Whether each value of the outer counter is a run of its own, and not merely a longer unit of the same run's time.
bool counts_runs(const Table& table, const Names& sources, const Names& counters, bool has_ties) {
  const std::string& outer = counters.front();
  if (strcasecmp(outer.c_str(), "run") == 0) return true;
  if (has_ties || find_groups(table, {outer}).first_rows.size() > most_default_groups) return false;
  if (conventional_role(outer) == Role::run) return true;
  if (Hints(source_of(table, counters.back())).is_level_counter) return false;
  Names inner = sources;
  inner.insert(inner.end(), counters.begin() + 1, counters.end());
  return find_groups(table, inner).first_rows.size() < table.rows();
}

}  // namespace

void Roles::take_keys_of_statistics(const Table& table, PlotKind kind) {
  const Names keys = keys_of_statistics(table, sources.size());
  if (keys.empty() || (kind != PlotKind::errorbar && !is_plottable(source_of(table, keys.back())))) return;
  const auto last = std::find_if(keys.rbegin(), keys.rend(), [&](const std::string& key) { return !has(by, key); });
  if (last != keys.rend()) x = *last;
  if (by.empty() && keys.size() > 1) {
    by = sources;
    by.insert(by.end(), keys.begin(), keys.end() - 1);
  }
  counters = keys;
}

void Roles::choose_x(const Table& table, PlotKind kind, bool mixes_levels) {
  const bool bars = kind == PlotKind::bar || kind == PlotKind::stacked;
  const bool is_line = kind == PlotKind::line || kind == PlotKind::errorbar;
  for (std::size_t c = sources.size(); c < table.columns() && x.empty(); ++c) {
    const Pinned& column = table.source(c);
    bool suits = kind == PlotKind::scatter ? is_plottable(column) : bars && is_text(column);
    if (is_line) suits = !mixes_levels && is_plottable(column) && Hints(column).is_x;
    if (suits && !has(by, column.name)) x = column.name;
  }
  if (x.empty() && bars && !sources.empty()) x = sources.front();
  if (x.empty() && !counters.empty() && !mixes_levels) x = counters.back();
  if (!x.empty() || !is_line || table.columns() <= sources.size() + 1) return;
  // A resumed run repeats some steps.
  const Pinned& first = table.source(sources.size());
  if (kind == PlotKind::errorbar || (is_plottable(first) && has({"step", "global_step", "iteration"}, first.name)))
    x = first.name;
}

// A mean of one run can only be meant to go over its outer counters.
void Roles::find_runs_to_count_on_in(const Table& table, bool has_ties) {
  Names keys = sources;
  if (counts_runs(table, sources, counters, has_ties)) keys.push_back(counters.front());
  for (const std::string& key : by) {
    if (has(counters, key) && !has(keys, key)) keys.push_back(key);
  }
  if (find_groups(table, keys).first_rows.size() > 1) counted_on_in = keys;
}

Roles::Roles(const Table& table, PlotKind kind, const PlotOptions& options)
    : sources(sources_of(table)),
      x(options.x.empty() ? hinted(table, &Hints::x) : options.x),
      by(options.by.empty() ? hinted(table, &Hints::by) : options.by),
      levels(levels_of(table)) {
  const bool bars = kind == PlotKind::bar || kind == PlotKind::stacked;
  bool has_ties = false;
  if (kind != PlotKind::scatter || !x.empty()) counters = counters_of(table, sources, has_ties);
  Names drawn = options.columns.empty() ? table.names() : table.select(options.columns).names();
  drawn.insert(drawn.end(), counters.begin(), counters.end());
  // The counter of one level is no x for the rows of another.
  const bool mixes_levels = levels.mismatch(drawn).has_value();
  if (!x.empty() && !table.contains(x) && table.contains(x + std::string(mean_suffix))) x += mean_suffix;
  const bool is_of_a_log = !counters.empty() && Hints(source_of(table, counters.back())).is_level_counter;
  const bool lacks_x = x.empty() && (kind == PlotKind::errorbar || (kind == PlotKind::line && counters.empty()));
  if (lacks_x && !is_of_a_log && !mixes_levels && !hinted(table, &Hints::is_x)) take_keys_of_statistics(table, kind);
  averaged = !x.empty() || !by.empty() || options.mean || bars;
  if (x.empty()) {
    choose_x(table, kind, mixes_levels);
    if (options.mean && counters.size() > 1 && x == counters.back()) find_runs_to_count_on_in(table, has_ties);
  }
  if (kind == PlotKind::histogram) x.clear();
  // A measurement that happens to rise is no counter, unless it lies along the x axis.
  if (counters.size() == 1 && counters.front() != x && is_float(source_of(table, counters.front()).outline().dtype))
    counters.clear();
  if (!by.empty() || options.mean) return;
  by = sources;
  colored_by = sources;
  const bool is_line = kind == PlotKind::line || kind == PlotKind::errorbar;
  if (is_line && counters.size() > 1 && !mixes_levels && counts_runs(table, sources, counters, has_ties))
    by.push_back(counters.front());
  std::erase(by, x);
  std::erase(colored_by, x);
}

}  // namespace datafs::detail
