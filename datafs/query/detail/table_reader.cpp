#include "datafs/query/detail/table_reader.hpp"

#include <algorithm>

#include "datafs/plot/detail/hints.hpp"
#include "datafs/table/compare.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/select.hpp"

namespace datafs::detail {

void report_progress(const Query& query, std::size_t done, std::size_t total) {
  if (query.progress) query.progress(done, total);
}

Pinned flattened(const Pinned& value) {
  const Array array = value.elements();
  return Pinned::value(value.name, array.reshaped({array.size()}));
}

bool is_readable(const Pinned& value, const Files& files) try {
  value.outline();
  return true;
} catch (const Error& error) {
  if (error.code() != Errc::unsupported) throw;
  files.warn(fmt::format("'{}' is left out: {}", error.path(), error.reason()));
  return false;
}

namespace {

bool is_real_scalar(const Pinned& value) try {
  return value.outline().shape.empty() && is_real(value.outline().dtype);
} catch (const Error&) {
  return false;  // said elsewhere, if it matters
}

// Of a directory in a snapshot, or in a copy of one.
Meta metadata_above(Files& files, const std::string& path) try {
  const SplitPath split = files.split(path);
  std::error_code ignored;
  const bool is_in_copy = split.is_folder && std::filesystem::exists(split.on_disk / ".." / ".datafs.json", ignored);
  if (split.inner.empty() && !is_in_copy) return {};
  Pinned above = files.open(path + "/..");
  above.expand(1);
  return above.meta();
} catch (const Error&) {
  return {};  // hints are no reason to fail
}

// They come first, and the last has the level's name.
std::vector<std::string> level_counters(const std::string& name, const std::vector<Pinned>& values) {
  std::vector<std::string> counters;
  if (std::ranges::count(values, name, &Pinned::name) == 0) return counters;
  while (counters.empty() || counters.back() != name) counters.push_back(values[counters.size()].name);
  return counters;
}

}  // namespace

TableReader::TableReader(Files& files, const Query& query, ReadingPurpose purpose)
    : files_(files),
      query_(query),
      purpose_(std::move(purpose)),
      labelled_(query.with_source || query.paths.size() > 1),
      parameters_(files, query, warnings_),
      burner_(query.burn_in) {
  if (query.paths.empty()) fail(std::errc::invalid_argument, "a query needs at least one path");
  for (const Names* names : {&purpose_.by, &purpose_.over, &purpose_.runs})
    purpose_.keys.insert(purpose_.keys.end(), names->begin(), names->end());
  if (std::ranges::count(purpose_.runs, source_column) != 0) found_.insert(source_column);
  if (purpose_.measured.empty()) purpose_.measured = query.columns;
  purpose_.shown.insert(purpose_.shown.end(), purpose_.measured.begin(), purpose_.measured.end());
  if (!query.join.path.empty()) joiner_.emplace(files, query, warnings_);
}

Table TableReader::read(std::size_t position) {
  open(position);
  return take();
}

void TableReader::open(std::size_t position) {
  report_progress(query_, position, query_.paths.size());
  path_ = query_.paths[position];
  doubts_.context = labelled_ ? " in " + path_ : "";
  Pinned node = files_.open_table(path_, likely_columns());
  if (query_.plot_hints) {
    if (node.is_directory()) inherit_hints(node, metadata_above(files_, path_));
    pass_hints_down(node);
  }
  // Values of many files, each under its own name, belong in one column.
  const bool whole_file = !node.is_directory() && find_format(path_) != nullptr && files_.split(path_).inner.empty();
  if (labelled_ && whole_file && !share_a_name()) node.name = "value";
  const std::string name = node.name;
  values_ = column_values(std::move(node), {});
  levels_ = Levels(values_);
  counters_ = level_counters(name, values_);
  own_scalars_.clear();
  for (const Pinned& value : values_) {
    if (purpose_.reduces && query_.columns.empty() && is_real_scalar(value)) own_scalars_.push_back(value.name);
  }
  parameters_.add_to(values_, position);
  if (joiner_) {
    const Table both = joiner_->join(Table::of_values(std::move(values_), query_.short_columns), path_);
    values_.clear();
    for (std::size_t c = 0; c < both.columns(); ++c) values_.push_back(both.source(c));
  }
  for (const Query::Calculation& calculation : query_.calc) calculate(calculation);
  for (const std::string& wanted : purpose_.shown) add_element(wanted);
}

// `pos[1]` is how a table shows that element, so it must not pass for a glob that finds `pos1`.
void TableReader::add_element(const std::string& name) {
  const std::size_t bracket = name.rfind('[');
  if (!name.ends_with(']') || bracket == std::string::npos || find(name) != nullptr) return;
  const Pinned* tensor = find(name.substr(0, bracket));
  if (tensor == nullptr) return;
  const Shape cell = tensor->outline().cell();
  const auto element = element_at(std::string_view(name).substr(bracket + 1, name.size() - bracket - 2), cell);
  if (!element) return;
  const Array all = flattened(*tensor).array;
  std::vector<std::size_t> places(tensor->outline().rows());
  for (std::size_t row = 0; row < places.size(); ++row) places[row] = row * count_of(cell) + *element;
  Pinned value = Pinned::value(name, all.take(places));
  value.shared_meta = tensor->shared_meta;
  levels_.inherit(name, {tensor->name});
  values_.push_back(std::move(value));
}

// It need not be exact: a column that it leaves out is read when it is used.
ColumnFilter TableReader::likely_columns() const {
  if ((query_.columns.empty() && purpose_.takes_all) || joiner_) return nullptr;
  std::string expressions = query_.where + ' ' + purpose_.expressions;
  for (const Query::Calculation& calculation : query_.calc) expressions += ' ' + calculation.expression;
  return [expressions, columns = Selector(query_.columns), keys = purpose_.keys,
          runs = purpose_.runs](const std::string& name) {
    const auto is_part = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; };
    for (std::size_t at = 0; (at = expressions.find(name, at)) != std::string::npos; ++at) {
      if ((at == 0 || !is_part(expressions[at - 1])) && !is_part(expressions[at + name.size()])) return true;
    }
    return std::ranges::count(keys, name) != 0 || !run_columns(Names{name}, runs).empty() || columns.selects(name);
  };
}

void TableReader::measure_also(const Names& columns, Names reduced_alone) {
  reduced_alone_ = std::move(reduced_alone);
  formula_columns_.insert(formula_columns_.end(), columns.begin(), columns.end());
  purpose_.keys.insert(purpose_.keys.end(), columns.begin(), columns.end());
}

Formula TableReader::parsed(const std::string& expression) const {
  return parse_formula(expression, [this](const std::string& name) { return has(name); });
}

void TableReader::calculate(const Query::Calculation& calculation) {
  const Formula formula = parsed(calculation.expression);
  const Names compared = formula.columns(formula.last(), is_reducer);
  doing("evaluate", formula.text, [&] { levels_.check(compared); });
  Pinned value = Pinned::value(calculation.name, evaluate(scope(formula), formula));
  if (ignores_the_rows_asked_for(formula, value.array)) {
    general_warnings_.insert(fmt::format(
        "the reducer in '{}={}' takes all of a path's rows, whatever the filters and groups, and every row repeats it; "
        "StatsQuery::derive gives one value for each group, with its error",
        calculation.name, calculation.expression));
  }
  levels_.inherit(calculation.name, compared);
  const auto known = std::ranges::find(values_, calculation.name, &Pinned::name);
  (known != values_.end() ? *known : values_.emplace_back()) = std::move(value);
}

Table TableReader::take() {
  std::optional<Array> truth;
  Names compared;
  if (!query_.where.empty()) {
    const Formula condition = parsed(query_.where);
    truth = evaluate(scope(condition), condition);
    compared = condition.columns(condition.last(), is_reducer);
  }
  std::vector<Pinned> values = chosen();
  check_levels(values, std::move(compared));
  check_units(values);
  // The condition is a column for a moment, since it may be longer than the chosen ones.
  if (truth) values.push_back(Pinned::value("", *truth));
  Table table = Table::of_values(std::move(values), query_.short_columns);
  if (query_.burn_in.rows != 0) {
    table = burner_.drop_fixed(table, checked_runs_of(table));
    if (truth) truth = table.column("");
  }
  if (truth) {
    Names kept = table.names();
    kept.pop_back();
    table = rows_where(table, *truth, query_.where).select(kept);
  }
  if (query_.burn_in.automatic) table = drop_unsettled(table);
  if (purpose_.follows_runs) check_runs(table);
  if (purpose_.reduces && purpose_.pools) check_scalars(table);
  return query_.flatten ? flattened_table(table) : table;
}

// Keys are repeated for each element, so then all the other columns must have as many.
Table TableReader::flattened_table(const Table& table) const {
  const auto is_key = [&](std::size_t c) {
    const Pinned& column = table.source(c);
    return column.outline().shape.size() == 1 && std::ranges::count(purpose_.keys, column.name) != 0;
  };
  std::set<std::size_t> cell_sizes;
  bool has_keys = false;
  const Selector asked(query_.columns);
  for (std::size_t c = 0; c < table.columns(); ++c) {
    has_keys = has_keys || is_key(c);
    const bool is_asked = query_.columns.empty() || asked.selects(table.source(c).name);
    if (is_asked && !is_key(c) && !table.is_constant(c)) cell_sizes.insert(count_of(table.source(c).outline().cell()));
  }
  if (has_keys && cell_sizes.size() > 1)
    fail(Errc::wrong_shape,
         "with keys, Query::flatten needs columns whose cells are of one size; name them with Query::columns");
  std::vector<std::size_t> repeated(has_keys && !cell_sizes.empty() ? table.rows() * *cell_sizes.begin() : 0);
  for (std::size_t i = 0; i < repeated.size(); ++i) repeated[i] = i / *cell_sizes.begin();
  const bool is_cut = !query_.where.empty() || drops_first_rows(query_) || has_keys;
  std::vector<Pinned> values;
  for (std::size_t c = 0; c < table.columns(); ++c) {
    Pinned value = table.source(c);
    if (is_cut && !table.is_constant(c)) {
      value.array = is_key(c) && !repeated.empty() ? table.column(c).take(repeated) : table.column(c);
      value.source = nullptr;
    }
    values.push_back(value.outline().shape.size() > 1 ? flattened(value) : value);
  }
  return Table::of_values(std::move(values), query_.short_columns);
}

TableReader::Names TableReader::runs_of(const Table& table) const {
  Names runs = run_columns(table, purpose_.runs);
  const bool may_guess = std::ranges::count(purpose_.runs, source_column) == 0;
  for (const Names* keys : {&purpose_.by, &purpose_.over}) {
    for (const std::string& key : *keys) {
      if (!table.contains(key) || table.is_constant(table.position(key))) continue;
      if (std::ranges::count(runs, key) != 0 || std::ranges::count(counters_, key) != 0) continue;
      if (keys == &purpose_.over || (may_guess && splits_runs(table, key))) runs.push_back(key);
    }
  }
  return runs;
}

Table TableReader::drop_unsettled(const Table& table) {
  const Names& named = purpose_.measured;
  const Names runs = checked_runs_of(table);
  Names columns = table.names();
  const Selector measured(named);
  std::erase_if(columns, [&](const std::string& column) {
    if (measured.names(column)) return false;
    for (const Names* keys : std::initializer_list<const Names*>{&runs, &counters_, &purpose_.by, &purpose_.over}) {
      if (std::ranges::count(*keys, column) != 0) return true;
    }
    if (std::ranges::count(formula_columns_, column) != 0) return false;
    if (named.empty()) return !purpose_.takes_all;
    return !measured.selects(column);
  });
  return burner_.drop_unsettled(table, runs, columns, named, doubts_);
}

void TableReader::finish() {
  report_progress(query_, query_.paths.size(), query_.paths.size());
  doubts_.context.clear();
  parameters_.finish();
  for (const auto& [name, others] : lacking_) {
    if (!found_.contains(name)) fail_no_column(name, others);
  }
  warnings_.report(files_);
  for (const std::string& warning : general_warnings_) files_.warn(warning);
  if (drops_first_rows(query_)) remark(files_, query_, burner_.summary());
  std::exchange(doubts_, {}).report([&](const std::string& message) { files_.warn(message); });
}

bool TableReader::share_a_name() const {
  return std::ranges::all_of(query_.paths,
                             [&](const std::string& path) { return Path(path).filename() == Path(path_).filename(); });
}

const Pinned* TableReader::find(const std::string& name) const {
  const auto found = std::ranges::find(values_, name, &Pinned::name);
  return found != values_.end() ? &*found : nullptr;
}

std::vector<std::string> TableReader::names() const {
  std::vector<std::string> all;
  all.reserve(values_.size());
  for (const Pinned& value : values_) all.push_back(value.name);
  return all;
}

void TableReader::note(const std::string& name, bool found) {
  if (found || (name == source_column && (labelled_ || found_.contains(name)))) {
    found_.insert(name);
    return;
  }
  if (query_.paths.size() == 1) fail_no_column(name, names());
  lacking_[name] = names();
  warnings_.add(fmt::format("'{}' is missing", name), path_);
}

Scope TableReader::scope(const Formula& formula) {
  const bool is_along_rows = std::ranges::count(formula.steps, FormulaStep::Kind::along_rows, &FormulaStep::kind) != 0;
  const auto column = [this](const std::string& name) -> Array {
    const Pinned* value = find(name);
    if (value == nullptr && name == source_column) return path_;
    note(name, value != nullptr);
    if (value == nullptr) return std::numeric_limits<double>::quiet_NaN();
    check_not_hollow(*value);
    if (query_.short_columns == ShortColumns::pad) return value->elements();
    return Table::of_values(values_, query_.short_columns).column(name);
  };
  if (!is_along_rows && std::ranges::none_of(formula.steps, is_reducer)) return {column, {}, &doubts_};
  std::vector<Pinned> keys;
  const Names usual = run_columns(names(), purpose_.runs);
  for (const Pinned& value : values_) {
    const auto is_in = [&](const Names& list) { return std::ranges::count(list, value.name) != 0; };
    if (is_in(usual) || is_in(purpose_.by) || is_in(purpose_.over)) keys.push_back(value);
  }
  const Table table = Table::of_values(std::move(keys));
  return {column, is_along_rows ? checked_runs_of(table) : runs_of(table), &doubts_};
}

// Only what is asked for, so that other columns are neither read nor counted in the table's length.
std::vector<Pinned> TableReader::chosen() {
  const std::vector<std::string> all = names();
  std::vector<std::string> present;
  const ColumnFinder finder(all);
  const Names& keys = purpose_.keys;
  for (const Names* list : {&keys, &query_.columns}) {
    for (const std::string& name : *list) {
      const bool found = list == &keys ? std::ranges::count(all, name) != 0 : !finder.find(name).empty();
      note(name, found);
      if (found) present.push_back(name);
      if (found && list != &keys && has_wildcard(name)) check_glob(name, all[finder.find(name).front()]);
    }
  }
  if (purpose_.keeps_runs || purpose_.follows_runs || drops_first_rows(query_))
    std::ranges::copy(run_columns(all, purpose_.runs), std::back_inserter(present));
  std::vector<Pinned> values;
  if (query_.columns.empty() && purpose_.takes_all) {
    if (values_.size() > 1) std::erase_if(values_, [&](const Pinned& value) { return !is_readable(value, files_); });
    values = std::move(values_);
  } else {
    for (const std::size_t i : select_columns(all, present)) values.push_back(std::move(values_[i]));
  }
  std::ranges::for_each(values, check_not_hollow);
  return values;
}

std::vector<Table> TableReader::read_all(bool load) {
  std::vector<Table> tables;
  for (std::size_t i = 0; i < query_.paths.size(); ++i) tables.push_back(load ? read(i).loaded() : read(i));
  finish();
  return tables;
}

Table TableReader::stacked(const std::vector<Table>& tables) const {
  return labelled_ ? stack_keyed(tables, purpose_.keys, query_.paths) : tables.front();
}

}  // namespace datafs::detail
