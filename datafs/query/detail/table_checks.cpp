// `TableReader`: what it refuses, or warns of, because the result would mislead.
#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/query/detail/table_reader.hpp"
#include "datafs/table/detail/columns.hpp"

namespace datafs::detail {
namespace {

// The rows of different runs follow one another or take strict turns. A state stays for a while, and comes back.
bool comes_and_goes(const Table& table, const std::vector<std::string>& runs, const std::vector<std::string>& keys) {
  const Groups outer = find_groups(table, runs);
  const Groups inner = find_groups(table, keys);
  const std::vector<std::uint32_t> run_of_row = outer.all();
  const std::vector<std::uint32_t> group_of_row = inner.all();
  std::vector<std::optional<std::uint32_t>> latest(outer.first_rows.size());
  std::size_t stretches = 0;
  for (std::size_t row = 0; row < table.rows(); ++row)
    stretches += std::exchange(latest[run_of_row[row]], group_of_row[row]) != group_of_row[row] ? 1 : 0;
  return stretches > inner.first_rows.size() && stretches < table.rows();
}

}  // namespace

// A filter on the result, as for outliers, is meant to come after the reducer.
bool TableReader::ignores_the_rows_asked_for(const Formula& formula, const Array& value) const {
  if (std::ranges::none_of(formula.steps, is_reducer)) return false;
  if ((purpose_.reduces && value.is_scalar()) || drops_first_rows(query_)) return true;
  if (std::ranges::any_of(purpose_.by, [](const std::string& key) { return !is_source_name(key); })) return true;
  if (query_.where.empty()) return false;
  const auto is_calculated = [&](const std::string& name) {
    return std::ranges::count(query_.calc, name, &Query::Calculation::name) != 0;
  };
  const Formula condition =
      parse_formula(query_.where, [&](const std::string& it) { return has(it) || is_calculated(it); });
  return std::ranges::none_of(condition.columns(condition.last()), is_calculated);
}

void TableReader::check_glob(const std::string& wanted, const std::string& first_found) {
  const bool is_exact = wanted == first_found;
  if (was_exact_.try_emplace(wanted, is_exact).first->second == is_exact) return;
  general_warnings_.insert(fmt::format(
      "'{}' is a column in some paths, and a glob in the others; for that column alone, put \\ before each wildcard",
      wanted));
}

void TableReader::check_levels(const std::vector<Pinned>& values, Names compared) {
  const bool matches_rows = purpose_.aligned || !compared.empty() || drops_first_rows(query_);
  if (!matches_rows && (purpose_.reduces || query_.columns.empty())) return;
  for (const Pinned& value : values) compared.push_back(value.name);
  if (matches_rows) return doing("match the rows of", path_, [&] { levels_.check(compared); });
  if (const auto why = levels_.mismatch(compared)) general_warnings_.insert(*why);
}

void TableReader::check_units(const std::vector<Pinned>& values) {
  for (const Pinned& value : values) {
    const Meta& meta = value.meta();
    if (!meta["unit"].is<std::string>() && !meta.contains("edges")) continue;
    const auto& [first, path] = units_.try_emplace(value.name, meta, path_).first->second;
    if (const auto why = why_incomparable(first, meta); why && purpose_.pools)
      fail(Errc::wrong_type, "'{}' of {} cannot be taken together with that of {}: {}", value.name, path, path_, *why);
    if (first["unit"].is<std::string>() && meta["unit"].is<std::string>() && first["unit"] != meta["unit"]) {
      warnings_.add(fmt::format("'{}' has the unit {} in {}, but {}", value.name, first["unit"].as<std::string>(), path,
                                meta["unit"].as<std::string>()),
                    path_);
    }
  }
}

TableReader::Names TableReader::checked_runs_of(const Table& table) {
  Names runs = runs_of(table);
  Names known = run_columns(table, purpose_.runs);
  Names guessed;
  for (const std::string& key : Names(runs.begin() + std::ssize(known), runs.end()))
    (std::ranges::count(purpose_.over, key) != 0 ? known : guessed).push_back(key);
  if (guessed.empty() || !comes_and_goes(table, known, runs)) return runs;
  if (std::ranges::count(known, source_column) == 0) known.insert(known.begin(), source_column);
  general_warnings_.insert(
      fmt::format("rows that differ in '{}' are taken for different runs, though its values come and go; if that is a "
                  "state within a run, say Query::runs {}",
                  fmt::join(guessed, "' or '"), fmt::join(known, ",")));
  return runs;
}

// A column may have the name of a run and not be one, as the replica that is at some temperature just now.
void TableReader::check_runs(const Table& table) {
  if (!purpose_.runs.empty()) return;
  for (const std::string& name : run_columns(table, {})) {
    if (is_source_name(name) || std::ranges::count(purpose_.keys, name) != 0) continue;
    Names keys = purpose_.by;
    std::erase_if(keys, [&](const std::string& key) { return !table.contains(key); });
    const RunOrder order = order_by_run(table, find_groups(table, keys), {name});
    const bool is_each_its_own = keys.empty() && table.rows() > 1 && order.run_starts.size() == table.rows();
    const auto takes_turns = [&](RowRange group) {
      return !order.groups.rows.empty() &&
             !std::ranges::is_sorted(std::span(order.groups.rows).subspan(group.begin, group.end - group.begin));
    };
    if (!is_each_its_own && std::ranges::none_of(order.groups.ranges, takes_turns)) continue;
    // Naming `source` also stops the keys from telling runs apart, so the advice names those that do.
    const Names runs = runs_of(table);
    std::erase_if(keys,
                  [&](const std::string& key) { return is_source_name(key) || std::ranges::count(runs, key) == 0; });
    keys.insert(keys.begin(), source_column);
    general_warnings_.insert(fmt::format(
        "rows that differ in '{}' are taken for independent runs; if they are one series, say Query::runs {}", name,
        fmt::join(keys, ",")));
  }
}

// Without units, a path's scalar would count once for each of its rows.
void TableReader::check_scalars(const Table& table) {
  const bool is_repeated = purpose_.aligned || !query_.where.empty() || drops_first_rows(query_);
  if (!is_repeated || table.rows() < 2 || !labelled_) return;
  Names reduced = purpose_.over.empty() ? query_.columns : Names();
  reduced.insert(reduced.end(), reduced_alone_.begin(), reduced_alone_.end());
  if (query_.columns.empty() && purpose_.takes_all && purpose_.over.empty()) reduced = own_scalars_;
  for (const std::string& name : reduced) {
    if (!table.contains(name) || !table.is_constant(table.position(name))) continue;
    if (std::ranges::count(query_.calc, name, &Query::Calculation::name) != 0) continue;
    general_warnings_.insert(
        fmt::format("'{}' is one number in each path, but counts once for each row here; reduce it by itself", name));
  }
}

}  // namespace datafs::detail
