#include "datafs/plot/detail/selection.hpp"

#include <fmt/ranges.h>

#include <unordered_set>

#include "datafs/plot/detail/colors.hpp"

namespace datafs::detail {
namespace {

void check_numbers(const Pinned& column) {
  if (is_plottable(column)) return;
  fail(Errc::wrong_type, "'{}' holds {} of shape {}, not one real number a row", column.name,
       to_string(column.outline().dtype), to_string(column.outline().shape));
}

bool can_be_drawn(const Table& head, const RoleReader& reader, PlotKind kind, const std::string& name) {
  if (kind == PlotKind::histogram && has_edges(source_of(head, name))) return true;
  if (kind == PlotKind::path && reader.is_time(name)) return false;
  return is_plottable(source_of(head, name)) && !reader.is_key(name) && !qualifies_a_mean(head, name);
}

// A column that is named exactly is drawn, or refused; of a directory or a glob, those that suit.
Names chosen_columns(const Table& head, const RoleReader& reader, PlotKind kind, const PlotOptions& options) {
  Names names;
  std::unordered_set<std::string> taken;
  const auto choose = [&](const std::string& name) {
    if (taken.insert(name).second) names.push_back(name);
  };
  for (const std::string& name : options.columns.empty() ? head.names() : Names()) {
    if (can_be_drawn(head, reader, kind, name) && Hints(source_of(head, name)).shown &&
        !reader.levels().mismatch({reader.asked_x(), name}))
      choose(name);
  }
  for (const std::string& wanted : union_of(options.columns, options.right)) {
    for (const std::string& name : head.select({wanted}).names()) {
      if (name == wanted || can_be_drawn(head, reader, kind, name)) choose(name);
    }
  }
  return names;
}

Axis x_axis_of(const Table& head, const Roles& roles, bool has_categories) {
  if (roles.x.empty()) return {.label = "row"};
  const Hints hints(source_of(head, roles.x));
  const bool is_last_x = hints.is_x && roles.x.ends_with("/last");
  const std::string name = is_last_x ? Path(roles.x).parent_path().string() : stat_of(roles.x);
  Axis axis = has_categories ? Axis() : hints.axis;
  axis.label = with_unit(hints.label.empty() ? name : hints.label, hints.unit);
  return axis;
}

Selection selection_for(const Table& head, const Roles& roles, PlotKind kind) {
  const bool has_categories = !roles.x.empty() && (is_of_bars(kind) || is_text(source_of(head, roles.x)));
  if (!roles.x.empty() && !has_categories) check_numbers(source_of(head, roles.x));
  return {kind, roles, x_axis_of(head, roles, has_categories), has_categories};
}

Band band_of(const Table& head, const std::string& stat, Band asked) {
  if (asked != Band::automatic) return asked;
  for (const Band band : {Band::err, Band::mcse, Band::sem}) {
    if (head.contains(stat + '/' + band_name(band))) return band;
  }
  return Band::automatic;
}

Plotted plotted(const Table& head, const std::string& name, const PlotOptions& options) {
  check_numbers(source_of(head, name));
  Plotted column{stat_of(name), Hints(source_of(head, name)), name};
  column.band = band_of(head, column.name, options.band);
  column.has_own_error = (options.band == Band::automatic || options.band == Band::err) && head.contains(name + "/err");
  const std::string spread = column.has_own_error ? name + "/err" : column.name + '/' + band_name(column.band);
  if (options.band != Band::none && head.contains(spread)) {
    check_numbers(source_of(head, spread));
    column.spread = spread;
  }
  const std::string count = column.name + "/count";
  if (column.name != name && head.contains(count) && is_plottable(source_of(head, count))) column.count = count;
  return column;
}

// The legend names the columns if it has a name for each, unless there turn out to be several series.
void name_columns(std::vector<Selection>& levels, const Names& legend) {
  std::vector<Plotted*> all;
  for (Selection& level : levels) {
    for (Plotted& column : level.columns) all.push_back(&column);
  }
  for (std::size_t c = 0; legend.size() == all.size() && c < all.size(); ++c) all[c]->legend = legend[c];
}

// Of very many series, some look the same. Those few that are drawn must not.
void keep_looks_apart(std::vector<PlotSeries>& drawn) {
  constexpr std::size_t looks = palette_size * dash_patterns;
  std::map<std::size_t, std::size_t> owners;  // the style that has each look
  for (const PlotSeries& series : drawn) owners.try_emplace(series.style % looks, series.style);
  for (PlotSeries& series : drawn) {
    const std::size_t own = series.style;
    const auto is_taken = [&](std::size_t style) {
      return owners.try_emplace(style % looks, own).first->second != own;
    };
    while (owners.size() < looks && is_taken(series.style)) ++series.style;
  }
}

}  // namespace

const char* band_name(Band band) {
  return std::array{"err", "sem", "sd", "none", "mcse", "err"}.at(static_cast<std::size_t>(band));
}

std::string joined_notes(Names notes) {
  std::erase(notes, "");
  return fmt::format("{}", fmt::join(notes, "; "));
}

std::string with_unit(const std::string& label, const std::string& unit) {
  const bool has_it = label.ends_with('[' + unit + ']') || label.ends_with('(' + unit + ')');
  return unit.empty() || has_it ? label : fmt::format("{} ({})", label, unit);
}

std::vector<Selection> select(const Table& head, const RoleReader& reader, PlotKind kind, const PlotOptions& options) {
  const Names right = options.right.empty() ? Names() : head.select(options.right).names();
  std::vector<Selection> levels;
  Names firsts;  // a column of each
  for (const std::string& name : chosen_columns(head, reader, kind, options)) {
    const auto is_its_level = [&](const std::string& first) {
      return !reader.asked_x().empty() || reader.are_of_one_level(first, name);
    };
    const auto place = static_cast<std::size_t>(std::ranges::find_if(firsts, is_its_level) - firsts.begin());
    if (place == levels.size()) {
      firsts.push_back(name);
      levels.push_back(selection_for(head, reader.roles(kind, name), kind));
      const Roles placing = kind == PlotKind::histogram ? reader.roles(PlotKind::line, name) : levels.back().roles;
      levels.back().counters = union_of(placing.outer, {placing.x});
    }
    Selection& level = levels[place];
    if (name == level.roles.x || is_among(level.roles.series, name)) continue;
    for (const std::string& key : union_of(level.roles.series, {level.roles.x})) reader.levels().check({key, name});
    if (kind == PlotKind::histogram && has_edges(source_of(head, name))) {
      level.counted.push_back({name, Hints(source_of(head, name)), name});
      continue;
    }
    Plotted& column = level.columns.emplace_back(plotted(head, name, options));
    column.hints.right = column.hints.right || is_among(right, name);
  }
  std::erase_if(levels, [](const Selection& level) { return level.columns.empty() && level.counted.empty(); });
  name_columns(levels, options.legend);
  return levels;
}

std::vector<PlotSeries> series_of(const Numbering& found, const PlotRows& rows, const Selection& selection,
                                  const PlotOptions& options) {
  const Names& keys = selection.roles.series;
  Numbering all = rows.all_series && !keys.empty() ? rows.all_series(keys) : Numbering();
  for (std::size_t s = 0; s < found.size(); ++s) all.number(found.keys(s));
  const bool lacks_names = !selection.columns.empty() && selection.columns.front().legend.empty();
  if (all.size() < 2 && !options.legend.empty() && lacks_names) {
    fail(std::errc::invalid_argument, "the legend has {} names, but there are {} series", options.legend.size(),
         selection.columns.size());
  }
  std::vector<PlotSeries> drawn;
  for (PlotSeries& series : named_series(all, rows.head, selection.roles, options.legend)) {
    const std::optional<std::size_t> number = found.find(all.keys(series.number));
    if (number) drawn.emplace_back(std::move(series)).number = *number;
  }
  keep_looks_apart(drawn);
  return drawn;
}

}  // namespace datafs::detail

namespace datafs {

using namespace detail;

std::vector<std::pair<std::string, bool>> plottable_columns(const Table& table, const PlotOptions& options) {
  const Table head = table.slice(0, PlotRows::head_rows);
  const RoleReader reader(head, options);
  const PlotKind kind = reader.kind();
  if (kind == PlotKind::heat) return {};
  std::unordered_set<std::string> drawn;
  Names keys = {reader.roles(kind).x};
  for (const Selection& level : select(head, reader, kind, options)) {
    keys = union_of(union_of(keys, level.roles.series), {level.roles.x});
    for (const Plotted& column : level.columns) drawn.insert(column.values);
  }
  std::vector<std::pair<std::string, bool>> all;
  for (const std::string& name : head.names()) {
    if (!is_among(keys, name) && can_be_drawn(head, reader, PlotKind::line, name))
      all.emplace_back(name, drawn.contains(name));
  }
  return all;
}

}  // namespace datafs
