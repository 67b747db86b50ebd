#include "datafs/table/detail/select.hpp"

#include <algorithm>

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
  for (const std::string& name : wanted) {
    const bool exact = std::ranges::find(columns, name) != columns.end();
    bool found = false;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (exact ? columns[i] != name : !selects(name, columns[i])) continue;
      found = true;
      if (!taken[i]) positions.push_back(i);
      taken[i] = true;
    }
    if (!found) fail_no_column(name, columns);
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
