// A plot may guess what to put along x, but a guess never decides which rows are averaged. x is the first there is of:
// - the option or the hint;
// - for a scatter plot the first column of numbers, and for bars the last key of statistics, the first text or the
//   path;
// - the column that has `plot.is_x`, or else the innermost counter of the index;
// - for error bars, the last key of statistics or the first column;
// - a guess, which is the last key of statistics or a first column that rises. Means then go by a row's number in its
//   run, and are refused if those rows differ in x;
// - the number of the row in its run.
#include "datafs/plot/detail/roles.hpp"

#include "datafs/model/detail/roles.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/parts.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t most_default_bars = 40;

// The first column's that has one.
template <class T>
T hinted(const Table& table, T Hints::*hint) {
  for (std::size_t c = 0; c < table.columns(); ++c) {
    if (Hints hints(table.source(c)); hints.*hint != T()) return std::move(hints.*hint);
  }
  return {};
}

Levels levels_of(const Table& table) {
  std::vector<Pinned> columns;
  columns.reserve(table.columns());
  for (std::size_t c = 0; c < table.columns(); ++c) columns.push_back(table.source(c));
  return Levels(columns);
}

// A `time` that has its role only by its name may as well be how long each row took.
bool is_clock(const Field* field) {
  return field != nullptr && field->role == Role::index && field->origin == Origin::convention &&
         !is_counter_name(field->name);
}

std::string first_that(const Table& table, const Names& names, bool (*suits)(const Pinned&)) {
  const auto found =
      std::ranges::find_if(names, [&](const std::string& name) { return suits(source_of(table, name)); });
  return found != names.end() ? *found : "";
}

}  // namespace

bool rises_in_each(const Table& table, const std::string& column, const Names& keys) {
  const Groups groups = find_groups(table, keys);
  const std::vector<std::uint32_t> group_of = groups.all();
  const View<double> x = table.column<double>(column);
  std::vector<double> last(groups.first_rows.size(), -HUGE_VAL);
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (!(x[row] > std::exchange(last[group_of[row]], x[row]))) return false;
  }
  return true;
}

bool qualifies_a_mean(const Table& table, const std::string& name) {
  const std::string above(directory_of_column(name));
  const std::string own(last_name_of_column(name));
  if (above.empty()) return false;
  if (is_among({"err", "sem", "mcse"}, own) && table.contains(above)) return true;
  return is_among({"err", "sd", "sem", "count", "mcse", "tau", "ess", "rhat"}, own) &&
         table.contains(above + std::string(mean_suffix));
}

bool has_edges(const Pinned& column) {
  const Outline outline = column.outline();
  return is_real(outline.dtype) && outline.shape.size() == 2 &&
         column.meta()["edges"].list().size() == outline.shape[1] + 1;
}

bool is_matrix(const Table& table) {
  if (table.rows() == 0 || table.columns() != table.rows() + 1 || !is_text(table.source(0))) return false;
  const Array names = table.column(0);
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (names.text(row) != table.source(row + 1).name) return false;
  }
  return true;
}

RoleReader::RoleReader(const Table& head, const PlotOptions& options)
    : head_(head),
      options_(options),
      schema_(head.schema(options.roles)),
      levels_(levels_of(head)),
      asked_x_(options.x.empty() ? hinted(head, &Hints::x) : options.x),
      by_(options.by.empty() ? hinted(head, &Hints::by) : options.by) {
  if (!head.contains(asked_x_) && head.contains(asked_x_ + std::string(mean_suffix))) asked_x_ += mean_suffix;
  for (const Names& named : {by_, options.roles.runs, options.roles.index}) {
    for (const std::string& name : named) {
      if (!is_source_name(name)) head.position(name);  // throws if it is not there
    }
  }
  std::erase_if(by_, [&](const std::string& name) { return !head.contains(name); });
  for (const Field& field : schema_.fields) {
    if (is_source_name(field.name) && is_text(source_of(head, field.name))) sources_.push_back(field.name);
  }
  // A counter that is alone is there to be drawn.
  if (head.columns() != sources_.size() + 1) return;
  schema_.index.clear();
  for (Field& field : schema_.fields) field.role = Role::measure;
}

PlotKind RoleReader::kind() const {
  const PlotKind asked = options_.kind != PlotKind::automatic ? options_.kind : hinted(head_, &Hints::kind);
  if (asked != PlotKind::automatic) return asked;
  if (has_only_tensors() || is_matrix(head_)) return PlotKind::heat;
  const Roles of_lines = roles(PlotKind::line);
  if (!of_lines.x.empty()) return is_text(source_of(head_, of_lines.x)) ? PlotKind::bar : PlotKind::line;
  const Roles of_bars = roles(PlotKind::bar);
  const Names free = free_columns("");
  const bool has_names = !free.empty() && is_text(source_of(head_, free.front())) && of_bars.along == Along::choice;
  const bool has_named_rows = has_names && head_.rows() <= most_default_bars &&
                              tells_rows_apart(union_of(union_of(of_bars.series, sources_), {of_bars.x}));
  return has_named_rows ? PlotKind::bar : PlotKind::line;
}

Roles RoleReader::roles(PlotKind kind, const std::string& column) const {
  Roles roles{.runs = runs_of(column), .pools = options_.mean || !by_.empty()};
  const Names free = free_columns(column);
  const Names keys = asked_x_.empty() ? keys_of_statistics(free, roles.runs) : Names();
  const bool may_guess = !roles.pools && keys.empty() && kind == PlotKind::line;
  const Names index = may_guess ? index_to_draw(index_of(column), free, roles.runs) : index_of(column);
  const auto take = [&](std::string x, Along along) {
    if (!roles.x.empty() || x.empty() || kind == PlotKind::histogram) return;
    roles.x = std::move(x);
    roles.along = along;
  };
  take(asked_x_, Along::choice);
  take(x_of_kind(kind, free, keys), Along::choice);
  take(x_of_index(index, free), Along::index);
  if (kind == PlotKind::errorbar && !free.empty()) take(keys.empty() ? free.front() : keys.back(), Along::choice);
  if (roles.x.empty()) take(guessed_x(free, keys, roles.runs), Along::guess);

  roles.x_counts_rows = roles.along != Along::choice || is_among(index, roles.x);
  roles.x_is_parameter = is_among(schema_.names(Role::parameter), roles.x);
  roles.x_is_step = roles.along != Along::choice || roles.x == schema_.x || (!index.empty() && roles.x == index.back());
  if (kind != PlotKind::scatter && (roles.along == Along::index || keys.empty()))
    roles.outer = counters_outside(roles, index);
  // The rows of a table of statistics come in any order, which is no sign of a resumed run.
  if (roles.along == Along::index && !roles.pools && roles.outer.empty() && !keys.empty()) roles.along = Along::guess;
  std::erase(roles.runs, roles.x);
  // Where each row is a run, a line for each would show nothing.
  const bool is_unasked = (roles.along == Along::rows || roles.along == Along::guess) && !is_among(index, roles.x);
  if (is_unasked && !roles.pools && head_.rows() > 1 && tells_rows_apart(roles.runs)) roles.runs = sources_;
  place_parts(kind, column, roles);
  roles.series = series_of(kind, roles);
  if (!roles.pools && is_among(keys, roles.x)) roles.series = union_of(roles.series, keys);
  std::erase_if(roles.series,
                [&](const std::string& key) { return key == roles.x || (by_.empty() && is_among(roles.outer, key)); });
  return roles;
}

bool RoleReader::is_key(const std::string& column) const {
  const Field* field = schema_.find(column);
  if (field == nullptr) return false;
  const bool varies_by_run = field->role == Role::parameter && !source_of(head_, column).outline().shape.empty();
  return field->role == Role::run || field->role == Role::part || varies_by_run ||
         (field->role == Role::index && !is_clock(field)) || is_among(by_, column) ||
         levels_.counter_of(column) == column;
}

bool RoleReader::is_time(const std::string& column) const {
  if (is_among(schema_.index, column)) return true;
  const Names free = free_columns(column);
  return free.size() > 2 && free.front() == column && is_plottable(source_of(head_, column)) &&
         rises_in_each(head_, column, union_of(runs_of(column), by_));
}

bool RoleReader::are_of_one_level(const std::string& a, const std::string& b) const {
  return levels_.counter_of(a) == levels_.counter_of(b) && !levels_.mismatch({a, b});
}

Names RoleReader::index_of(const std::string& column) const {
  Names index = schema_.index;
  std::erase_if(index, [&](const std::string& name) { return is_among(by_, name) || !are_of_one_level(column, name); });
  return options_.roles.index.empty() ? union_of(index, {levels_.counter_of(column)}) : options_.roles.index;
}

// Only for lines that average nothing. A `time` among the measures is left there unless it rises. Where a conventional
// counter repeats, the integers after it may be what counts within it, as `trial` does in `epoch`.
Names RoleReader::index_to_draw(Names index, const Names& free, const Names& runs) const {
  const auto last = index.empty() ? free.end() : std::ranges::find(free, index.back());
  if (last == free.end() || schema_.find(*last)->origin != Origin::convention) return index;
  if (is_clock(schema_.find(*last)) && last != free.begin() && !rises_in_each(head_, *last, runs)) return {};
  if (free.end() - last < 3) return index;
  const std::string& next = last[1];
  if (tells_parts_apart(source_of(head_, next))) return index;
  const Names keys = union_of(runs, index);
  const bool counts = is_integer(source_of(head_, next).outline().dtype) && !is_among(options_.columns, next);
  if (counts && !tells_rows_apart(keys) && rises_in_each(head_, next, keys)) index.push_back(next);
  return index;
}

// An x that is asked for by name starts again only if it is a counter itself.
Names RoleReader::counters_outside(const Roles& roles, const Names& index) const {
  const auto counts = [&](const std::string& name) {
    return is_integer(source_of(head_, name).outline().dtype) && !is_clock(schema_.find(name));
  };
  Names outer;
  const auto own = std::ranges::find(index, roles.x);
  if (roles.along == Along::index && !index.empty()) outer.assign(index.begin(), index.end() - 1);
  if (roles.along == Along::choice && own != index.end() && counts(roles.x)) outer.assign(index.begin(), own);
  std::erase_if(
      outer, [&](const std::string& name) { return !counts(name) || name == roles.x || is_among(roles.runs, name); });
  return outer;
}

Names RoleReader::runs_of(const std::string& column) const {
  Names runs = sources_;
  for (const Field& field : schema_.fields) {
    const bool is_run_of_a_level = field.role == Role::index && field.origin == Origin::declaration &&
                                   options_.roles.runs.empty() &&
                                   conventional_role(last_name_of_column(field.name)) == Role::run;
    if (field.role == Role::run || (is_run_of_a_level && are_of_one_level(column, field.name)))
      runs = union_of(runs, {field.name});
  }
  return runs;
}

// A few parts have a line each, and many have one for their mean. Without an index, each part counts its own rows.
void RoleReader::place_parts(PlotKind kind, const std::string& column, Roles& roles) const {
  constexpr std::size_t most_lines = 16;
  Names parts = run_keys(head_, schema_.names(Role::part)).parts;
  std::erase_if(parts, [&](const std::string& name) { return name == roles.x || !are_of_one_level(column, name); });
  roles.has_parts = !parts.empty();
  roles.parts = parts;
  if (parts.empty() || kind != PlotKind::line || roles.along == Along::choice) return;
  const bool is_along_index = roles.along == Along::index;
  if (roles.pools) {
    if (!is_along_index) roles.runs = union_of(roles.runs, parts);
    return;
  }
  if (find_groups(head_, parts).first_rows.size() > most_lines) {
    roles.pools_parts = is_along_index;
  } else if (!tells_rows_apart(parts)) {
    roles.runs = union_of(roles.runs, parts);
  }
}

// Each run has a line. Error bars are made from the rows of many, unless something says that those are runs.
Names RoleReader::series_of(PlotKind kind, const Roles& roles) const {
  if (roles.pools) return by_;
  if (kind == PlotKind::line || kind == PlotKind::path) return roles.runs;
  Names series = sources_;
  for (const std::string& name : kind == PlotKind::errorbar ? roles.runs : Names()) {
    if (is_among(sources_, name) || schema_.find(name)->origin != Origin::convention) series = union_of(series, {name});
  }
  return series;
}

// Those of the column's level that could be x, in their order.
Names RoleReader::free_columns(const std::string& column) const {
  Names names = head_.names();
  std::erase_if(names, [&](const std::string& name) {
    const Pinned& source = source_of(head_, name);
    return is_among(sources_, name) || is_among(by_, name) || (!is_text(source) && !is_plottable(source)) ||
           !are_of_one_level(column, name);
  });
  return names;
}

std::string RoleReader::x_of_kind(PlotKind kind, const Names& free, const Names& keys) const {
  if (kind == PlotKind::scatter) return first_that(head_, free, is_plottable);
  if (kind == PlotKind::path) {
    Names measures = free;
    std::erase_if(measures, [&](const std::string& name) {
      return is_key(name) || is_time(name) || options_.columns == Names{name};
    });
    return first_that(head_, measures, is_plottable);
  }
  if (!is_of_bars(kind)) return "";
  if (!keys.empty()) return keys.back();
  return first_that(head_, union_of(free, sources_), is_text);
}

std::string RoleReader::x_of_index(const Names& index, const Names& free) const {
  const auto is_marked = [](const Pinned& column) { return is_plottable(column) && Hints(column).is_x; };
  const std::string marked = options_.roles.index.empty() ? first_that(head_, free, is_marked) : "";
  return marked.empty() && !index.empty() ? index.back() : marked;
}

// The last key of a table of statistics, or a first column that rises.
std::string RoleReader::guessed_x(const Names& free, const Names& keys, Names runs) const {
  if (!keys.empty()) return is_plottable(source_of(head_, keys.back())) ? keys.back() : "";
  Names rest = free;
  std::erase_if(rest, [&](const std::string& name) { return head_.is_constant(head_.position(name)); });
  if (!tells_rows_apart(runs)) std::erase_if(rest, [&](const std::string& name) { return is_among(runs, name); });
  if (rest.empty() || !is_plottable(source_of(head_, rest.front()))) return "";
  std::string first = rest.front();
  rest.erase(rest.begin());
  if (first_that(head_, rest, is_plottable).empty() || options_.columns == Names{first}) return "";
  std::erase(runs, first);
  return rises_in_each(head_, first, union_of(runs, by_)) ? first : "";
}

// Of a table such as `stats --by` prints: as few of the columns before the first mean as tell its rows apart.
Names RoleReader::keys_of_statistics(const Names& free, Names runs) const {
  const auto is_estimate = [&](const std::string& name) {
    return name.ends_with(mean_suffix) || head_.contains(name + "/err") || head_.contains(name + "/sem") ||
           head_.contains(name + "/mcse");
  };
  const auto first_estimate = std::ranges::find_if(free, is_estimate);
  runs = union_of(runs, by_);
  for (auto key = free.begin(); first_estimate != free.end() && key != first_estimate; ++key) {
    runs = union_of(runs, {*key});
    if (tells_rows_apart(runs)) return {free.begin(), key + 1};
  }
  return {};
}

bool RoleReader::has_only_tensors() const {
  const Table drawn = options_.columns.empty() ? head_ : head_.select(options_.columns);
  bool has_tensor = false;
  for (std::size_t c = 0; c < drawn.columns(); ++c) {
    const Pinned& column = drawn.source(c);
    if (is_plottable(column) && !is_key(column.name)) return false;
    has_tensor = has_tensor || column.outline().shape.size() > 1;
  }
  return has_tensor;
}

bool RoleReader::tells_rows_apart(const Names& keys) const {
  return find_groups(head_, keys).first_rows.size() == head_.rows();
}

}  // namespace datafs::detail
