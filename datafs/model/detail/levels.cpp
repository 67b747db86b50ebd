#include "datafs/model/detail/levels.hpp"

#include <algorithm>
#include <set>

#include "datafs/model/detail/roles.hpp"

namespace datafs::detail {
namespace {

bool is_innermost_counter_of_a_log(const Pinned& column) {
  const std::string_view directory = directory_of_column(column.name);
  return last_name_of_column(directory) == last_name_of_column(column.name) && declared_role(column) == Role::index;
}

bool is_counter_by_name(const Pinned& column) {
  return is_counter_name(last_name_of_column(column.name)) && !declared_role(column) &&
         column.outline().shape.size() == 1;
}

bool is_index_of_all(const Pinned& column) {
  return directory_of_column(column.name).empty() &&
         (conventional_role(column.name) == Role::index || declared_role(column) == Role::index);
}

// As the epochs of a training log and of a test log may, though one is a row ahead.
bool count_alike(const Pinned& a, const Pinned& b) {
  if (Path(a.name).filename() != Path(b.name).filename()) return false;
  const Array first = a.elements();
  const Array second = b.elements();
  for (std::size_t row = 0; row < std::min(first.rows(), second.rows()); ++row) {
    if (!first.is_missing(row) && !second.is_missing(row) && first.item(row) != second.item(row)) return false;
  }
  return true;
}

}  // namespace

Levels::Levels(std::span<const Pinned> columns) {
  const bool has_one_index = std::ranges::any_of(columns, is_index_of_all);
  for (const Pinned& column : columns) {
    if (const std::string directory(directory_of_column(column.name)); !directory.empty()) {
      if (is_innermost_counter_of_a_log(column)) counters_.insert_or_assign(directory, column);
      if (!has_one_index && is_counter_by_name(column)) counters_.emplace(directory, column);
    }
    const Meta::List& dimensions = column.meta()[dimensions_key].list();
    if (!dimensions.empty() && dimensions.front().is<std::string>())
      first_dimensions_[column.name] = dimensions.front().as<std::string>();
  }
}

std::string Levels::level_of(const std::string& column) const {
  if (const auto found = inherited_.find(column); found != inherited_.end()) return found->second;
  for (std::string dir = column; dir.find('/') != std::string::npos;) {
    dir.resize(dir.rfind('/'));
    if (counters_.contains(dir)) return dir;
  }
  return "";
}

std::string Levels::counter_of(const std::string& column) const {
  const auto found = counters_.find(level_of(column));
  return found != counters_.end() ? found->second.name : "";
}

void Levels::inherit(const std::string& column, const std::vector<std::string>& inputs) {
  const auto found = std::ranges::find_if(inputs, [&](const std::string& input) { return !level_of(input).empty(); });
  for (const std::string& input : inputs) {
    if (const auto along = first_dimensions_.find(input); along != first_dimensions_.end())
      first_dimensions_[column] = along->second;
  }
  inherited_[column] = found != inputs.end() ? level_of(*found) : "";
}

std::optional<std::string> Levels::mismatch(const std::vector<std::string>& columns) const {
  auto along = first_dimensions_.end();
  for (const std::string& column : columns) {
    const auto own = first_dimensions_.find(column);
    if (along == first_dimensions_.end()) along = own;
    if (own == first_dimensions_.end() || own->second == along->second) continue;
    return fmt::format(
        "the rows of '{}' run along {} and those of '{}' along {}, so they do not match; choose columns whose first "
        "dimension is the same",
        along->first, along->second, own->first, own->second);
  }
  if (counters_.size() < 2) return std::nullopt;
  const std::string* first = nullptr;
  std::set<std::string> seen = {""};
  for (const std::string& column : columns) {
    const std::string level = level_of(column);
    if (!seen.insert(level).second) continue;
    if (first == nullptr) first = &column;
    if (first == &column || count_alike(counters_.at(level_of(*first)), counters_.at(level))) continue;
    return fmt::format(
        "'{}' and '{}' are of different Log levels or groups, whose rows do not match; end the path at one level, such "
        "as {}, "
        "which has the counters of those above it, and join any other",
        *first, column, level);
  }
  return std::nullopt;
}

void Levels::check(const std::vector<std::string>& columns) const {
  if (const auto why = mismatch(columns)) fail(Errc::wrong_shape, "{}", *why);
}

}  // namespace datafs::detail
