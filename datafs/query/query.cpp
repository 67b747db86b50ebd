#include "datafs/query/query.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "datafs/io/archive/formats.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/table/compare.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/names.hpp"
#include "datafs/table/detail/scope.hpp"
#include "datafs/table/detail/select.hpp"

namespace datafs::detail {
namespace {

constexpr const char* source = "source";

Pinned flattened(const Pinned& value) {
  const Array array = value.elements();
  return Pinned::value(value.name, array.reshaped({array.size()}));
}

// A pickle should not keep its neighbours from being seen.
bool is_readable(const Pinned& value, const Import& import) try {
  value.outline();
  return true;
} catch (const Error& error) {
  if (error.code() != Errc::unsupported) throw;
  import.warn(fmt::format("'{}' is left out: {}", error.path(), error.reason()));
  return false;
}

// Makes each path's table. A column that only some paths have is missing in the others.
class TableReader {
 public:
  TableReader(Resolver& resolver, const Query& query, std::vector<std::string> keys, std::string optional_key = "")
      : resolver_(resolver),
        query_(query),
        labelled_(query.with_source || query.paths.size() > 1),
        wanted_(query.columns),
        keys_(std::move(keys)),
        optional_key_(std::move(optional_key)) {}

  bool labelled() const { return labelled_; }

  Table read(std::size_t position) {
    query_.progress(position, query_.paths.size());
    path_ = query_.paths[position];
    Pinned node = resolver_.open(path_, true);
    if (query_.prepare) query_.prepare(node);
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

  /// Throws for a name that no path had, and warns of one that only some had.
  void finish() const {
    query_.progress(query_.paths.size(), query_.paths.size());
    for (const auto& [name, paths] : lacking_) {
      if (!found_.contains(name)) fail_no_column(name, last_names_);
      const std::string others = paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : "";
      resolver_.import().warn(fmt::format("'{}' is missing in {}{}", name, *paths.begin(), others));
    }
  }

 private:
  void join_values() {
    const Query::Join& asked = query_.join;
    if (!joined_) joined_ = table(resolver_.open(asked.path, true)).loaded();
    const Table left = Table::of_values(std::move(values_), query_.short_columns);
    const Table both = doing("join", asked.path, [&] {
      const std::vector<std::string> on = asked.on.empty() ? common_columns(left, *joined_) : asked.on;
      return join(left, asked.reducers.empty() ? *joined_ : group(*joined_, {on, asked.reducers}), on);
    });
    values_.clear();
    for (std::size_t c = 0; c < both.columns(); ++c) values_.push_back(both.source(c));
  }

  bool share_a_name() const {
    return std::ranges::all_of(
        query_.paths, [&](const std::string& path) { return Path(path).filename() == Path(path_).filename(); });
  }

  const Pinned* find(const std::string& name) const {
    const auto found = std::ranges::find(values_, name, &Pinned::name);
    return found != values_.end() ? &*found : nullptr;
  }

  std::vector<std::string> names() const {
    std::vector<std::string> all;
    all.reserve(values_.size());
    for (const Pinned& value : values_) all.push_back(value.name);
    return all;
  }

  void note(const std::string& name, bool found) {
    if (found || (name == source && labelled_)) {
      found_.insert(name);
      return;
    }
    last_names_ = names();
    if (query_.paths.size() == 1) fail_no_column(name, last_names_);
    lacking_[name].insert(path_);
  }

  Scope scope() {
    const auto column = [this](const std::string& name) -> Array {
      const Pinned* value = find(name);
      if (value == nullptr && name == source) return path_;
      note(name, value != nullptr);
      if (value == nullptr) return std::numeric_limits<double>::quiet_NaN();
      check_not_hollow(*value);
      if (query_.short_columns == ShortColumns::pad) return value->elements();
      return Table::of_values(values_, query_.short_columns).column(name);
    };
    return {[this](const std::string& name) { return find(name) != nullptr || name == source; }, column};
  }

  // Only what is asked for, so that other columns are neither read nor counted in the table's length.
  std::vector<Pinned> chosen() {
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
      if (values_.size() > 1)
        std::erase_if(values_, [&](const Pinned& value) { return !is_readable(value, resolver_.import()); });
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

  Resolver& resolver_;
  const Query& query_;
  bool labelled_;
  std::vector<std::string> wanted_;
  std::vector<std::string> keys_;
  std::string optional_key_;
  std::string path_;
  std::optional<Table> joined_;
  std::vector<Pinned> values_;
  std::set<std::string> found_;
  std::map<std::string, std::set<std::string>> lacking_;
  std::vector<std::string> last_names_;
};

std::vector<Table> read_all(TableReader& reader, const Query& query, bool load) {
  std::vector<Table> tables;
  for (std::size_t i = 0; i < query.paths.size(); ++i)
    tables.push_back(load ? reader.read(i).loaded() : reader.read(i));
  reader.finish();
  return tables;
}

Table stacked(const TableReader& reader, const Query& query, const std::vector<Table>& tables) {
  return reader.labelled() ? stack(tables, query.paths) : tables.front();
}

// The names among `wanted` that a table has.
std::vector<std::string> present_in(const Table& table, const std::vector<std::string>& wanted) {
  const std::vector<std::string> all = table.names();
  std::vector<std::string> present = wanted;
  std::erase_if(present, [&](const std::string& name) {
    return std::ranges::none_of(all, [&](const std::string& column) { return selects(name, column); });
  });
  return present;
}

// Directory by directory, each let go of before the next is opened.
void describe_below(Pinned dir, const std::string& prefix, const std::function<void(Pinned)>& use) {
  dir.expand(1);
  for (Pinned& listed : dir.children) {
    Pinned child = std::move(listed);
    child.expand(1);
    if (is_hidden(child.meta())) continue;
    child.name = prefix + column_name(child);
    if (child.is_directory()) {
      const std::string below = child.name + '/';
      describe_below(std::move(child), below, use);
    } else if (child.kind == Kind::value) {
      use(std::move(child));
    }
  }
}

Table describe_tree(Resolver& resolver, const Query& query, Pinned top, const std::vector<Reducer>& reducers) {
  std::vector<Table> parts = {describe({}, reducers)};
  std::size_t done = 0;
  describe_below(std::move(top), "", [&](Pinned value) {
    query.progress(++done, 0);
    if (!is_readable(value, resolver.import())) return;
    check_not_hollow(value);
    parts.push_back(describe(Table::of_values({query.flatten ? flattened(value) : std::move(value)}), reducers));
  });
  return stack(parts);
}

// Each column's rows from all the tables, one column at a time.
Table describe_pooled(const std::vector<Table>& tables, const Query& query, const std::vector<Reducer>& reducers) {
  std::vector<std::string> names;
  std::map<std::string, std::vector<std::pair<const Table*, std::size_t>>> places;
  for (const Table& table : tables) {
    for (std::size_t c = 0; c < table.columns(); ++c) {
      auto& list = places[table.source(c).name];
      if (list.empty()) names.push_back(table.source(c).name);
      list.emplace_back(&table, c);
    }
  }
  std::vector<Table> parts = {describe({}, reducers)};
  for (const std::string& name : names) {
    std::vector<Array> rows;
    for (const auto& [table, c] : places[name]) rows.push_back(table->observations(c));
    const Table one =
        Table::of_values({Pinned::value(name, doing("stack the column", name, [&] { return concatenate(rows); }))});
    parts.push_back(describe(one, reducers,
                             std::ranges::count(query.columns, name) != 0 ? one.names() : std::vector<std::string>()));
  }
  return stack(parts);
}

Table group_each(TableReader& reader, const Query& query, const StatsQuery& stats) {
  std::vector<Table> parts;
  for (std::size_t i = 0; i < query.paths.size(); ++i) {
    Table table = reader.read(i);
    std::vector<std::string> keys = stats.by;
    if (!table.contains(source)) std::erase(keys, source);
    for (const std::string& key : keys) {
      if (!table.contains(key)) table = table.with_column(key, Array::blank(DType::float64, table.rows()));
    }
    const std::vector<std::string> columns = present_in(table, query.columns);
    const bool nothing = columns.empty() && !query.columns.empty();
    parts.push_back(nothing ? Table() : group(table, {keys, stats.reducers, columns}));
  }
  reader.finish();
  return stack(parts, query.paths);
}

}  // namespace

Table query_table(Resolver& resolver, const Query& query) {
  std::vector<std::string> keys;
  for (const SortKey& key : query.sort) keys.push_back(key.column);
  TableReader reader(resolver, query, keys);
  const std::vector<Table> tables = read_all(reader, query, query.paths.size() > 1);
  Table table = stacked(reader, query, tables);
  if (!query.sort.empty()) table = table.sort(query.sort);
  if (query.columns.empty()) return table;
  std::vector<std::string> columns = query.columns;
  if (reader.labelled()) columns.insert(columns.begin(), unused_name(source, tables));
  return table.select(columns);
}

Table query_stats(Resolver& resolver, const Query& asked, const StatsQuery& stats) {
  Query query = asked;
  const bool by_source = std::ranges::count(stats.by, source) != 0;
  query.with_source = query.with_source || (by_source && query.paths.size() > 1);
  std::vector<std::string> keys = stats.by;
  keys.insert(keys.end(), stats.runs.begin(), stats.runs.end());
  const auto sorted = [&](const Table& table) { return query.sort.empty() ? table : table.sort(query.sort); };

  if (stats.by.empty()) {
    const bool plain = query.paths.size() == 1 && query.join.path.empty() && query.calc.empty() &&
                       query.where.empty() && query.columns.empty() && query.short_columns == ShortColumns::pad;
    if (Pinned top = plain ? resolver.open(query.paths.front(), true) : Pinned{.kind = Kind::none};
        top.is_directory()) {
      return sorted(describe_tree(resolver, query, std::move(top), stats.reducers));
    }
    TableReader reader(resolver, query, {});
    return sorted(describe_pooled(read_all(reader, query, false), query, stats.reducers));
  }
  if (by_source && !query.with_source) {
    const std::vector<Pinned> values = column_values(resolver.open(query.paths.front(), true), {});
    query.with_source = std::ranges::count(values, source, &Pinned::name) == 0;
  }
  TableReader reader(resolver, query, keys, stats.carry && stats.runs.empty() ? "run" : "");
  if (by_source && query.with_source && !stats.carry) return sorted(group_each(reader, query, stats));
  const std::vector<Table> tables = read_all(reader, query, query.paths.size() > 1);
  Table table = stacked(reader, query, tables);
  if (stats.carry) {
    std::vector<std::string> runs(stats.by.begin(), stats.by.end() - 1);
    runs.insert(runs.end(), stats.runs.begin(), stats.runs.end());
    for (const std::string& name :
         {unused_name(source, tables), std::string(source), std::string(stats.runs.empty() ? "run" : source)}) {
      if (table.contains(name) && name != stats.by.back()) runs.push_back(name);
    }
    table = carry_forward(table, stats.by.back(), runs);
  }
  return sorted(group(table, {stats.by, stats.reducers, query.columns}));
}

}  // namespace datafs::detail
