#include "datafs/io/archive/roles_in_words.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/base/text.hpp"
#include "datafs/io/text/explain.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/merge.hpp"

namespace datafs::detail {
namespace {

std::string roles_of(const Schema& schema) {
  constexpr std::size_t most_names = 8;
  using Group = std::pair<std::string, std::vector<std::string>>;
  std::vector<Group> groups;
  for (const Field& field : schema.fields) {
    const std::string role = role_in_words(field);
    const auto known = std::ranges::find(groups, role, &Group::first);
    (known != groups.end() ? *known : groups.emplace_back(role, Group::second_type())).second.push_back(field.name);
  }
  std::vector<std::string> parts;
  for (const auto& [role, names] : groups) {
    const std::size_t shown = std::min(names.size(), most_names);
    parts.push_back(fmt::format("{}: {}", role, fmt::join(std::span(names).first(shown), ", ")));
    if (shown < names.size()) parts.back() += fmt::format(" and {} more", names.size() - shown);
  }
  return fmt::to_string(fmt::join(parts, "; "));
}

void add_tables(Pinned dir, const Path& path, std::vector<std::string>& lines) {
  const std::optional<std::size_t> rows = own_rows(dir);
  for (Pinned& child : dir.children) declare_counters(child, dir.meta());
  std::vector<Pinned> below;
  for (Pinned& child : std::exchange(dir.children, {}))
    (!child.is_directory() || is_columns_of(child, rows) ? dir.children : below).push_back(std::move(child));
  if (const Schema schema = schema_of(column_values(std::move(dir), {})); !schema.fields.empty())
    lines.push_back(printable(fmt::format("table '{}': {}", path.empty() ? "." : path.string(), roles_of(schema))));
  for (Pinned& child : below) {
    const Path its_path = path / child.name;
    if (!is_hidden(child.meta())) add_tables(std::move(child), its_path, lines);
  }
}

}  // namespace

std::vector<std::string> roles_in_words(Pinned tree) {
  constexpr std::size_t most_tables = 20;
  std::vector<std::string> lines;
  add_tables(as_directory(std::move(tree)), {}, lines);
  if (const std::size_t tables = lines.size(); tables > most_tables + 1) {
    lines.resize(most_tables);
    lines.push_back(fmt::format("and {} more tables", tables - most_tables));
  }
  return lines;
}

}  // namespace datafs::detail
