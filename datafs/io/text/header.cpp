#include "datafs/io/text/header.hpp"

#include <algorithm>
#include <charconv>
#include <unordered_map>
#include <unordered_set>

#include "datafs/io/text/cells.hpp"
#include "datafs/store/limits.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/table.hpp"

namespace datafs::detail {
namespace {

// From lines such as `@ xaxis label "Time (ps)"` and `@ s0 legend "Potential"`.
std::vector<std::string> legend_names(const std::vector<std::string>& lines, std::size_t width) {
  std::vector<std::string> names(width);
  Record record;
  for (const std::string& line : lines) {
    if (!line.starts_with('@') || line.size() == 1) continue;
    std::string_view rest = std::string_view(line).substr(1);
    take_record(rest, ' ', record);
    if (record.fields.size() != 3) continue;
    const std::string_view what = record.fields[0].raw;
    std::size_t column = width;
    if (record.fields[1].raw == "label") {
      column = what == "xaxis" ? 0 : what == "yaxis" && width == 2 && names[1].empty() ? 1 : width;
    } else if (record.fields[1].raw == "legend" && what.starts_with('s') &&
               std::from_chars(what.data() + 1, what.data() + what.size(), column).ec == std::errc()) {
      ++column;
    }
    if (column < width) names[column] = record.fields[2].text();
  }
  return std::ranges::all_of(names, &std::string::empty) ? std::vector<std::string>() : names;
}

// The shape that `name[i,j]` would be the last element of.
Shape shape_ending_at(std::string_view index) {
  Shape shape;
  for (const char* at = index.data(); at < &index.back();) {
    std::uint32_t last = 0;
    const auto [end, error] = std::from_chars(at + 1, &index.back(), last);
    if (error != std::errc() || shape.size() + 1 >= limits::rank) return {};
    shape.push_back(std::size_t{last} + 1);
    at = end;
  }
  return shape;
}

std::optional<TextColumn> tensor_at(const std::vector<std::string>& names, std::size_t first) {
  const std::size_t bracket = names[first].rfind('[');
  if (bracket == 0 || bracket == std::string::npos || !names[first].ends_with("0]")) return std::nullopt;
  const std::string name = names[first].substr(0, bracket);
  std::size_t count = 1;
  while (first + count < names.size() && names[first + count].rfind('[') == bracket &&
         names[first + count].starts_with(name))
    ++count;
  const Shape cell = shape_ending_at(std::string_view(names[first + count - 1]).substr(bracket));
  std::size_t size = 1;
  for (const std::size_t extent : cell) size = std::min(size * extent, count + 1);
  if (cell.empty() || size != count) return std::nullopt;
  for (std::size_t i = 0; i < count; ++i) {
    if (names[first + i] != element_name(name, cell, i)) return std::nullopt;
  }
  return TextColumn{name, first, cell, {}};
}

}  // namespace

std::vector<std::string> names_in_comments(const std::vector<std::string>& lines, char separator, std::size_t width) {
  if (auto names = legend_names(lines, width); !names.empty()) return names;
  // Rules such as `#-----` may follow the names.
  const auto last = std::find_if(lines.rbegin(), lines.rend(), [](const std::string& line) {
    return line.find_first_not_of("#-= \t") != std::string::npos;
  });
  if (last == lines.rend() || !trimmed(*last).starts_with('#')) return {};
  std::string_view line = trimmed(*last);
  if (line[1] != separator || separator == ' ' || separator == '\t')
    line = trimmed(line.substr(line.find_first_not_of('#')));
  if (line.starts_with("! FIELDS ")) line.remove_prefix(9);  // PLUMED
  for (const char between : {separator, ' ', ','}) {
    Record record;
    std::string_view rest = line;
    take_record(rest, between == '\n' ? ' ' : between, record);
    if (record.used() != width || std::ranges::any_of(record.fields, looks_like_number, &Field::raw)) continue;
    std::vector<std::string> names;
    for (std::size_t i = 0; i < width; ++i) names.push_back(record.fields[i].text());
    return names;
  }
  return {};
}

std::vector<TextColumn> columns_named(const std::vector<std::string>& names) {
  std::vector<TextColumn> columns;
  for (std::size_t i = 0; i < names.size(); i += count_of(columns.back().cell)) {
    columns.push_back(tensor_at(names, i).value_or(TextColumn{names[i], i, {}, {}}));
  }
  return columns;
}

void make_names_distinct(std::vector<TextColumn>& columns) {
  std::unordered_set<std::string> taken;
  for (const TextColumn& column : columns) taken.insert(column.name);
  std::unordered_map<std::string, std::size_t> uses;
  for (TextColumn& column : columns) {
    const bool unnamed = column.name.empty();
    const std::string base = unnamed ? fmt::format("column{}", column.first_field + 1) : column.name;
    if (unnamed ? taken.insert(base).second : uses.try_emplace(base).second) {
      column.name = base;
      continue;
    }
    do {
      column.name = fmt::format("{}.{}", base, ++uses[unnamed ? '\n' + base : base]);
    } while (!taken.insert(column.name).second);
  }
}

}  // namespace datafs::detail
