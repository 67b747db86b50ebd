#include "datafs/table/detail/select.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "datafs/base/error.hpp"
#include "datafs/base/text.hpp"
#include "datafs/table/detail/formula.hpp"

namespace datafs::detail {
namespace {

// As `dead` does in `state == dead`.
bool may_lack_quotes(std::string_view name, std::string_view condition) {
  if (condition.empty()) return false;
  const Formula formula = parse_formula(condition, [](const std::string& /*name*/) { return false; });
  return std::ranges::any_of(formula.steps, [&](const FormulaStep& step) {
    return (step.name == "==" || step.name == "!=") && step.arguments.size() == 2 &&
           formula.steps[step.arguments.back()].name == name;
  });
}

}  // namespace

bool selects(const std::string& wanted, const std::string& column) {
  return column == wanted || column.starts_with(wanted + '/') || (has_wildcard(wanted) && matches(wanted, column));
}

ColumnFinder::ColumnFinder(const std::vector<std::string>& columns) : columns_(columns), by_name_(columns.size()) {
  std::iota(by_name_.begin(), by_name_.end(), 0);
  std::ranges::stable_sort(by_name_, {}, [&](std::size_t i) { return std::string_view(columns[i]); });
}

std::vector<std::size_t> ColumnFinder::find(const std::string& wanted) const {
  const auto name_of = [&](std::size_t i) { return std::string_view(columns_[i]); };
  const auto exact = std::ranges::lower_bound(by_name_, wanted, {}, name_of);
  const auto after_exact = std::ranges::upper_bound(by_name_, wanted, {}, name_of);
  if (exact != after_exact) return {exact, after_exact};
  // Only columns that begin with the name's literal start can match.
  const std::string start = has_wildcard(wanted) ? wanted.substr(0, wanted.find_first_of("*?[\\")) : wanted + '/';
  std::vector<std::size_t> found;
  for (auto i = std::ranges::lower_bound(by_name_, start, {}, name_of);
       i != by_name_.end() && columns_[*i].starts_with(start); ++i) {
    if (selects(wanted, columns_[*i])) found.push_back(*i);
  }
  std::ranges::sort(found);
  return found;
}

Selector::Selector(const std::vector<std::string>& wanted) : wanted_(wanted.begin(), wanted.end()) {
  std::ranges::copy_if(wanted, std::back_inserter(globs_), has_wildcard);
}

bool Selector::selects(const std::string& column) const {
  for (std::size_t slash = column.find('/'); slash != std::string::npos; slash = column.find('/', slash + 1)) {
    if (names(column.substr(0, slash))) return true;
  }
  return names(column) || std::ranges::any_of(globs_, [&](const std::string& glob) { return matches(glob, column); });
}

std::vector<std::size_t> select_columns(const std::vector<std::string>& columns,
                                        const std::vector<std::string>& wanted) {
  std::vector<std::size_t> positions;
  std::vector<bool> taken(columns.size());
  const ColumnFinder finder(columns);
  for (const std::string& name : wanted) {
    const std::vector<std::size_t> found = finder.find(name);
    if (found.empty()) fail_no_column(name, columns);
    for (const std::size_t i : found) {
      if (!taken[i]) positions.push_back(i);
      taken[i] = true;
    }
  }
  return positions;
}

std::optional<std::size_t> element_at(std::string_view index, const Shape& cell) {
  const char* at = index.data();
  const char* const end = at + index.size();
  std::size_t element = 0;
  for (const std::size_t extent : cell) {
    if (at != index.data() && (at == end || *at++ != ',')) return std::nullopt;
    std::size_t position = 0;
    const auto [next, error] = std::from_chars(at, end, position);
    if (error != std::errc() || position >= extent) return std::nullopt;
    element = element * extent + position;
    at = next;
  }
  return at == end && !cell.empty() ? std::optional(element) : std::nullopt;
}

void fail_no_column(std::string_view name, const std::vector<std::string>& columns, std::string_view condition) {
  constexpr std::size_t most_listed = 20;
  std::string reason = columns.empty() ? "the table has no columns" : "the table has ";
  for (std::size_t i = 0; i < std::min(columns.size(), most_listed); ++i) reason += (i == 0 ? "" : ", ") + columns[i];
  if (columns.size() > most_listed) reason += fmt::format(" and {} more", columns.size() - most_listed);
  if (may_lack_quotes(name, condition))
    reason = fmt::format("if it is text, put it in quotes, as \"{}\"; {}", name, reason);
  throw Error(std::make_error_code(std::errc::no_such_file_or_directory), "find the column", std::string(name), reason);
}

}  // namespace datafs::detail
