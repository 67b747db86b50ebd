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

TableReader::TableReader(Files& files, const Query& query, std::vector<std::string> keys, std::string optional_key)
    : files_(files),
      query_(query),
      labelled_(query.with_source || query.paths.size() > 1),
      wanted_(query.columns),
      keys_(std::move(keys)),
      optional_key_(std::move(optional_key)) {
  if (query.paths.empty()) fail(std::errc::invalid_argument, "a query needs at least one path");
}

Table TableReader::read(std::size_t position) {
  report_progress(query_, position, query_.paths.size());
  path_ = query_.paths[position];
  Pinned node = files_.open(path_, OpenAs::data);
  if (query_.plot_hints) pass_hints_down(node);
  // Values of many files, each under its own name, belong in one column.
  const bool whole_file = !node.is_directory() && find_format(path_) != nullptr && split_path(path_).inner.empty();
  if (labelled_ && whole_file && !share_a_name()) node.name = "value";
  values_ = column_values(std::move(node), {});
  if (!query_.join.path.empty()) join_values();
  for (const auto& [name, expression] : query_.calc) {
    Pinned value = Pinned::value(name, evaluate(scope(), expression));
    const auto known = std::ranges::find(values_, name, &Pinned::name);
    (known != values_.end() ? *known : values_.emplace_back()) = std::move(value);
  }
  if (query_.where.empty()) return Table::of_values(chosen(), query_.short_columns);
  // The condition is a column for a moment, since it may be longer than the chosen ones.
  const Array truth = evaluate(scope(), query_.where);
  std::vector<Pinned> values = chosen();
  values.push_back(Pinned::value("", truth));
  const Table table = rows_where(Table::of_values(std::move(values), query_.short_columns), truth, query_.where);
  std::vector<std::string> kept = table.names();
  kept.pop_back();
  return table.select(kept);
}

void TableReader::finish() const {
  report_progress(query_, query_.paths.size(), query_.paths.size());
  for (const auto& [name, paths] : lacking_) {
    if (!found_.contains(name)) fail_no_column(name, last_names_);
    const std::string others = paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : "";
    files_.warn(fmt::format("'{}' is missing in {}{}", name, *paths.begin(), others));
  }
}

void TableReader::join_values() {
  const Query::Join& asked = query_.join;
  if (!joined_) joined_ = table(files_.open(asked.path, OpenAs::data)).loaded();
  const Table left = Table::of_values(std::move(values_), query_.short_columns);
  const Table both = doing("join", asked.path, [&] {
    const std::vector<std::string> on = asked.on.empty() ? common_columns(left, *joined_) : asked.on;
    return join(left, asked.reducers.empty() ? *joined_ : group(*joined_, {on, asked.reducers}), on);
  });
  values_.clear();
  for (std::size_t c = 0; c < both.columns(); ++c) values_.push_back(both.source(c));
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
  if (found || (name == source_column && labelled_)) {
    found_.insert(name);
    return;
  }
  last_names_ = names();
  if (query_.paths.size() == 1) fail_no_column(name, last_names_);
  lacking_[name].insert(path_);
}

Scope TableReader::scope() {
  const auto column = [this](const std::string& name) -> Array {
    const Pinned* value = find(name);
    if (value == nullptr && name == source_column) return path_;
    note(name, value != nullptr);
    if (value == nullptr) return std::numeric_limits<double>::quiet_NaN();
    check_not_hollow(*value);
    if (query_.short_columns == ShortColumns::pad) return value->elements();
    return Table::of_values(values_, query_.short_columns).column(name);
  };
  return {[this](const std::string& name) { return find(name) != nullptr || name == source_column; }, column};
}

// Only what is asked for, so that other columns are neither read nor counted in the table's length.
std::vector<Pinned> TableReader::chosen() {
  const std::vector<std::string> all = names();
  std::vector<std::string> present;
  for (const auto* list : {&keys_, &wanted_}) {
    for (const std::string& name : *list) {
      const bool found = std::ranges::any_of(
          all, [&](const std::string& column) { return list == &keys_ ? name == column : selects(name, column); });
      note(name, found);
      if (found) present.push_back(name);
    }
  }
  if (find(optional_key_) != nullptr) present.push_back(optional_key_);
  std::vector<Pinned> values;
  if (wanted_.empty()) {
    if (values_.size() > 1) std::erase_if(values_, [&](const Pinned& value) { return !is_readable(value, files_); });
    values = std::move(values_);
  } else {
    for (const std::size_t i : select_columns(all, present)) values.push_back(std::move(values_[i]));
  }
  for (Pinned& value : values) {
    check_not_hollow(value);
    if (query_.flatten && value.outline().shape.size() > 1) value = flattened(value);
  }
  return values;
}

std::vector<Table> TableReader::read_all(bool load) {
  std::vector<Table> tables;
  for (std::size_t i = 0; i < query_.paths.size(); ++i) tables.push_back(load ? read(i).loaded() : read(i));
  finish();
  return tables;
}

Table TableReader::stacked(const std::vector<Table>& tables) const {
  return labelled_ ? stack(tables, query_.paths) : tables.front();
}

}  // namespace datafs::detail
