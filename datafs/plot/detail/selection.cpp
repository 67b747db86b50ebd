#include "datafs/plot/detail/selection.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "datafs/plot/detail/roles.hpp"
#include "datafs/table/detail/number_text.hpp"
#include "datafs/table/detail/runs.hpp"
#include "datafs/table/detail/select.hpp"

namespace datafs::detail {
namespace {

using Names = std::vector<std::string>;

constexpr std::size_t most_default_bars = 40;
constexpr const char* error_suffix = "/err";

std::string stat_of(const std::string& name) {
  return name.ends_with(mean_suffix) ? name.substr(0, name.size() - mean_suffix.size()) : name;
}

View<double> numbers_of(const Table& table, const std::string& name) {
  const Pinned& column = source_of(table, name);
  if (!is_plottable(column)) {
    fail(Errc::wrong_type, "'{}' holds {} of shape {}, not one real number a row", name,
         to_string(column.outline().dtype), to_string(column.outline().shape));
  }
  return table.column<double>(name);
}

// Leaves out the names that all paths begin and end with.
void shorten(Names& paths) {
  std::vector<Names> parts;
  parts.reserve(paths.size());
  for (const std::string& path : paths) parts.push_back(Path(path).names());
  const auto all_share = [&](auto end) {
    return std::ranges::all_of(
        parts, [&](const Names& names) { return names.size() > 1 && end(names) == end(parts.front()); });
  };
  if (std::ranges::all_of(paths, [&](const std::string& path) { return path == paths.front(); })) return;
  while (all_share([](const Names& names) { return names.back(); })) {
    for (Names& names : parts) names.pop_back();
  }
  while (all_share([](const Names& names) { return names.front(); })) {
    for (Names& names : parts) names.erase(names.begin());
  }
  for (std::size_t i = 0; i < paths.size(); ++i) paths[i] = fmt::format("{}", fmt::join(parts[i], "/"));
}

// The key's value in each of `rows`.
Names texts_of(const Table& table, const Roles& roles, const std::string& key, const std::vector<std::size_t>& rows) {
  const Array values = table.take(rows).column(key);
  Names texts;
  texts.reserve(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i)
    texts.push_back(values.is_missing(i) ? "missing" : element_text(values, i));
  if (has(roles.sources, key)) shorten(texts);
  return texts;
}

// Text keys keep the order in which they come, and numbers take their own, so that no series's place depends on which
// runs there are.
std::vector<std::size_t> order_of_groups(const Table& firsts, const Names& keys) {
  std::vector<std::vector<double>> ranks(firsts.rows());
  for (const std::string& key : keys) {
    const std::vector<std::uint32_t> arrival = find_groups(firsts, {key}).all();
    const View<double> numbers = is_plottable(source_of(firsts, key)) ? firsts.column<double>(key) : View<double>();
    for (std::size_t g = 0; g < ranks.size(); ++g)
      ranks[g].push_back(numbers.empty() ? arrival[g] : is_nan(numbers[g]) ? HUGE_VAL : numbers[g]);
  }
  std::vector<std::size_t> order(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t g) -> const std::vector<double>& { return ranks[g]; });
  return order;
}

std::vector<RowGroup> row_groups(const Table& table, const Roles& roles) {
  const Groups groups = find_groups(table, roles.by);
  const std::vector<std::size_t> sequence = order_of_groups(table.take(groups.first_rows), roles.by);
  std::vector<std::size_t> first_rows;
  first_rows.reserve(sequence.size());
  for (const std::size_t g : sequence) first_rows.push_back(groups.first_rows[g]);
  const bool several_sources = find_groups(table, roles.colored_by).first_rows.size() > 1;
  const Names& named_by = several_sources ? roles.colored_by : roles.by;
  const std::vector<std::uint32_t> styles = find_groups(table.take(first_rows), named_by).all();
  const GroupedRows order = order_by_group(groups);
  std::vector<RowGroup> all;
  all.reserve(styles.size());
  for (const std::size_t g : sequence) {
    const RowRange range = order.ranges[g];
    all.push_back({"", styles[all.size()], {order.rows.data() + range.begin, order.rows.data() + range.end}});
  }
  for (const std::string& key : named_by) {
    if (!several_sources && has(roles.colored_by, key)) continue;
    const Names texts = texts_of(table, roles, key, first_rows);
    const std::string prefix = is_text(source_of(table, key)) ? "" : key + ' ';
    for (std::size_t g = 0; g < all.size(); ++g) all[g].label += (all[g].label.empty() ? "" : ", ") + prefix + texts[g];
  }
  if (all.empty()) all.emplace_back();
  return all;
}

std::vector<RowGroup> groups_by(const Table& table, const Names& keys) {
  const GroupedRows order = order_by_group(find_groups(table, keys));
  std::vector<RowGroup> all;
  all.reserve(order.ranges.size());
  for (const RowRange& range : order.ranges)
    all.push_back({.rows = {order.rows.data() + range.begin, order.rows.data() + range.end}});
  return all;
}

void place_rows(const Table& table, const Roles& roles, Selection& selection) {
  std::string counted = "row";
  if (!roles.x.empty()) {
    const Hints hints(source_of(table, roles.x));
    const bool is_last_x = hints.is_x && roles.x.ends_with("/last");
    const std::string name = is_last_x ? Path(roles.x).parent_path().string() : stat_of(roles.x);
    const std::string label = with_unit(hints.label.empty() ? name : hints.label, hints.unit);
    if (is_text(source_of(table, roles.x)) || selection.kind == PlotKind::bar || selection.kind == PlotKind::stacked) {
      const Groups places = find_groups(table, {roles.x});
      const std::vector<std::uint32_t> of_row = places.all();
      selection.x.assign(of_row.begin(), of_row.end());
      selection.x_axis = {.label = label, .categories = texts_of(table, roles, roles.x, places.first_rows)};
      return;
    }
    const View<double> x = numbers_of(table, roles.x);
    selection.x.assign(x.begin(), x.end());
    selection.x_axis = hints.axis;
    selection.x_axis.label = label;
    const auto rises = [&](const RowGroup& group) {
      return std::ranges::adjacent_find(group.rows, [&](std::size_t a, std::size_t b) { return x[b] < x[a]; }) ==
             group.rows.end();
    };
    const bool is_taken_as_it_is = roles.averaged && roles.counted_on_in.empty();
    if (is_taken_as_it_is || selection.kind != PlotKind::line) return;
    if (std::ranges::all_of(roles.averaged ? groups_by(table, roles.counted_on_in) : selection.groups, rises)) return;
    counted = label + ", counted on";  // an inner counter starts again and again
  }
  selection.x_axis = {.label = counted};
  selection.x.resize(table.rows());
  // Averaged runs are laid over each other, each from its own first row.
  const GroupedRows runs = order_by_group(find_groups(table, !roles.averaged               ? roles.by
                                                             : roles.counted_on_in.empty() ? roles.sources
                                                                                           : roles.counted_on_in));
  for (const RowRange& run : runs.ranges) {
    for (std::size_t i = run.begin; i < run.end; ++i) selection.x[runs.rows[i]] = static_cast<double>(i - run.begin);
  }
}

Names candidates(const Table& table, const Roles& roles, const Names& names) {
  Names kept;
  for (const std::string& name : names) {
    const bool is_key = name == roles.x || has(roles.by, name) || has(roles.counters, name);
    if (!is_key && is_plottable(source_of(table, name)) && !qualifies_a_mean(table, name)) kept.push_back(name);
  }
  return kept;
}

// A column that is named exactly is drawn, or refused; of a directory or a glob, those that suit.
Names expand(const Table& table, const Roles& roles, const Names& wanted) {
  Names names;
  std::unordered_set<std::string> taken;
  for (const std::string& one : wanted) {
    const bool exact = table.contains(one) && one != roles.x && !has(roles.by, one);
    for (const std::string& name : exact ? Names{one} : candidates(table, roles, table.select({one}).names())) {
      if (taken.insert(name).second) names.push_back(name);
    }
  }
  return names;
}

Names chosen_columns(const Table& table, const Roles& roles, const PlotOptions& options) {
  Names names = options.columns;
  if (names.empty()) {
    names = candidates(table, roles, table.names());
    std::erase_if(names, [&](const std::string& name) {
      return !Hints(source_of(table, name)).shown || roles.levels.mismatch({roles.x, name});
    });
  }
  names.insert(names.end(), options.right.begin(), options.right.end());
  return expand(table, roles, names);
}

void find_errors(const Table& table, const std::string& name, PlotKind kind, const PlotOptions& options,
                 Plotted& column) {
  column.has_own_error = table.contains(name + error_suffix);
  column.band = options.band;
  const bool prefers_mcse =
      (kind == PlotKind::errorbar && !options.keeps_band) || !table.contains(column.name + "/sem");
  if (column.band == Band::sem && prefers_mcse && table.contains(column.name + "/mcse")) column.band = Band::mcse;
  const std::string spread = column.has_own_error ? name + error_suffix : column.name + '/' + band_name(column.band);
  if (options.band != Band::none && table.contains(spread)) column.spread = numbers_of(table, spread);
  if (const std::string count = column.name + "/count";
      column.name != name && table.contains(count) && is_plottable(source_of(table, count)))
    column.count = numbers_of(table, count);
}

}  // namespace

const char* band_name(Band band) { return std::array{"sem", "sd", "none", "mcse"}.at(static_cast<std::size_t>(band)); }

std::string with_unit(const std::string& label, const std::string& unit) {
  return unit.empty() ? label : fmt::format("{} ({})", label, unit);
}

bool qualifies_a_mean(const Table& table, const std::string& name) {
  const std::size_t slash = name.rfind('/');
  const bool is_error = name.ends_with(error_suffix) || name.ends_with("/sem") || name.ends_with("/mcse");
  if (is_error && table.contains(name.substr(0, slash))) return true;
  return slash != std::string::npos &&
         has({"sd", "sem", "count", "mcse", "tau", "ess", "rhat"}, name.substr(slash + 1)) &&
         table.contains(name.substr(0, slash) + std::string(mean_suffix));
}

bool is_plottable(const Pinned& column) {
  const Outline outline = column.outline();
  return is_real(outline.dtype) && outline.shape.size() < 2;
}

PlotKind kind_for(const Table& table, const PlotOptions& options) {
  const PlotKind asked = options.kind != PlotKind::automatic ? options.kind : hinted(table, &Hints::kind);
  if (asked != PlotKind::automatic) return asked;
  const Table drawn = options.columns.empty() ? table : table.select(options.columns);
  bool tensors = false;
  bool plain = false;
  for (std::size_t c = 0; c < drawn.columns(); ++c) {
    tensors = tensors || drawn.source(c).outline().shape.size() > 1;
    plain = plain || is_plottable(drawn.source(c));
  }
  if ((tensors && !plain) || is_matrix(table)) return PlotKind::heat;
  const Roles roles(table, PlotKind::line, options);
  if (!roles.x.empty()) return is_text(source_of(table, roles.x)) ? PlotKind::bar : PlotKind::line;
  const std::size_t first = roles.sources.size();
  const bool named_rows = first < table.columns() && is_text(table.source(first)) &&
                          !has(roles.by, table.source(first).name) && table.rows() <= most_default_bars;
  return named_rows ? PlotKind::bar : PlotKind::line;
}

Selection select(const Table& table, PlotKind kind, const PlotOptions& options) {
  const Roles roles(table, kind, options);
  Selection selection{.kind = kind, .groups = row_groups(table, roles)};
  if (kind != PlotKind::histogram) place_rows(table, roles, selection);
  const Names right = expand(table, roles, options.right);
  for (const std::size_t c : select_columns(table.names(), options.columns.empty() ? table.names() : options.columns)) {
    if (kind == PlotKind::histogram && has_edges(table.source(c))) selection.counted.push_back(c);
  }
  for (const std::string& name : chosen_columns(table, roles, options)) {
    if (kind == PlotKind::histogram && has_edges(source_of(table, name))) continue;
    Plotted column{stat_of(name), Hints(source_of(table, name)), numbers_of(table, name)};
    column.hints.right = column.hints.right || has(right, name);
    roles.levels.check({roles.x, name});
    for (const std::string& key : roles.by) roles.levels.check({key, name});
    find_errors(table, name, kind, options, column);
    selection.columns.push_back(std::move(column));
  }
  if (options.band == Band::mcse || kind == PlotKind::line)
    selection.run_of_row = find_groups(table, run_columns(table, {})).all();
  return selection;
}

Panel panel_for(const Selection& selection, const Plotted& column) {
  Panel panel{.x = selection.x_axis, .y = column.hints.axis};
  panel.y.label = with_unit(column.label(), column.hints.unit);
  return panel;
}

}  // namespace datafs::detail

namespace datafs {

using namespace detail;

std::vector<std::pair<std::string, bool>> plottable_columns(const Table& table, const PlotOptions& options) {
  const PlotKind kind = kind_for(table, options);
  if (kind == PlotKind::heat) return {};
  const Roles roles(table, kind, options);
  const Names names = chosen_columns(table, roles, options);
  const std::unordered_set<std::string> chosen(names.begin(), names.end());
  std::vector<std::pair<std::string, bool>> all;
  for (const std::string& name : candidates(table, roles, table.names())) all.emplace_back(name, chosen.contains(name));
  return all;
}

}  // namespace datafs
