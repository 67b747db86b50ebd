#include "datafs/table/detail/select.hpp"

#include <algorithm>
#include <numeric>

#include "datafs/base/error.hpp"
#include "datafs/base/text.hpp"

namespace datafs::detail {

bool selects(const std::string& wanted, const std::string& column) {
  return column == wanted || column.starts_with(wanted + '/') || (has_wildcard(wanted) && matches(wanted, column));
}

std::vector<std::size_t> select_columns(const std::vector<std::string>& columns,
                                        const std::vector<std::string>& wanted) {
  std::vector<std::size_t> positions;
  std::vector<bool> taken(columns.size());
  std::vector<std::size_t> by_name(columns.size());
  std::iota(by_name.begin(), by_name.end(), 0);
  const auto name_of = [&](std::size_t i) { return std::string_view(columns[i]); };
  std::ranges::sort(by_name, {}, name_of);
  const auto from = [&](std::string_view name) { return std::ranges::lower_bound(by_name, name, {}, name_of); };
  for (const std::string& name : wanted) {
    std::vector<std::size_t> found(from(name), std::ranges::upper_bound(by_name, name, {}, name_of));
    if (found.empty()) {
      // Only columns that begin with the name's literal start can match.
      const std::string start = has_wildcard(name) ? name.substr(0, name.find_first_of("*?[\\")) : name + '/';
      for (auto i = from(start); i != by_name.end() && columns[*i].starts_with(start); ++i) {
        if (selects(name, columns[*i])) found.push_back(*i);
      }
    }
    if (found.empty()) fail_no_column(name, columns);
    std::ranges::sort(found);
    for (const std::size_t i : found) {
      if (!taken[i]) positions.push_back(i);
      taken[i] = true;
    }
  }
  return positions;
}

void fail_no_column(std::string_view name, const std::vector<std::string>& columns) {
  constexpr std::size_t most_listed = 20;
  std::string reason = columns.empty() ? "the table has no columns" : "the table has ";
  for (std::size_t i = 0; i < std::min(columns.size(), most_listed); ++i) reason += (i == 0 ? "" : ", ") + columns[i];
  if (columns.size() > most_listed) reason += fmt::format(" and {} more", columns.size() - most_listed);
  throw Error(std::make_error_code(std::errc::no_such_file_or_directory), "find the column", std::string(name), reason);
}

}  // namespace datafs::detail
