#include "datafs/catalog/levels.hpp"

#include "datafs/io/archive/above.hpp"
#include "datafs/model/detail/names.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/table/detail/names.hpp"
#include "datafs/table/table.hpp"

namespace datafs {

using namespace detail;

namespace {

// Without the columns of the directories below it.
Table own_columns(Pinned node) {
  node.expand(1);
  std::erase_if(node.children, [](const Pinned& child) { return child.kind != Kind::value; });
  return table(std::move(node));
}

bool is_level(const Pinned& node) { return node.is_directory() && !own_columns(node).schema().index.empty(); }

std::vector<std::string> keys_of_rows(const Schema& schema) {
  return union_of(union_of(schema.names(Role::run), schema.index), schema.names(Role::part));
}

// While a job writes, a column may be a row ahead of its counter or behind it.
bool all_have_rows(const Table& columns, std::size_t rows) {
  for (std::size_t c = 0; c < columns.columns(); ++c) {
    const Outline outline = columns.source(c).outline();
    if (outline.shape.empty() || outline.rows() > rows + 1 || rows > outline.rows() + 1) return false;
  }
  return true;
}

}  // namespace

std::vector<std::string> find_levels(Files& files, const std::string& path) {
  constexpr std::size_t most_opened = 1000;
  std::vector<std::string> levels;
  std::vector<Path> found = {""};
  for (std::size_t next = 0; next < std::min(found.size(), most_opened); ++next) {
    const Path inner = found[next];
    try {
      Pinned dir = files.open(next == 0 ? path : (Path(path) / inner).string());
      dir.expand(1);
      if (next != 0 && is_hidden(dir.meta())) continue;
      if (next != 0 && is_level(dir)) {
        levels.push_back(inner.string());
        continue;
      }
      for (const Pinned& child : dir.children) {
        if (child.is_directory()) found.push_back(inner / child.name);
      }
    } catch (const Error&) {
      continue;  // whoever reads it says why
    }
  }
  return levels;
}

std::optional<PlaceInLevel> place_in_level(Files& files, const std::string& path) try {
  const std::vector<Pinned> above = directories_above(files, path);
  if (above.empty()) return std::nullopt;
  const Pinned node = files.open(path);
  if (is_level(node)) return std::nullopt;
  PlaceInLevel place{.column = column_name(node)};
  for (const Pinned& dir : above) {
    ++place.depth;
    const Table own = own_columns(dir);
    const Schema schema = own.schema();
    if (schema.index.empty()) {
      place.column.insert(0, column_name(dir) + '/');
      continue;
    }
    place.keys = keys_of_rows(schema);
    const std::size_t rows = own.source(own.position(schema.index.back())).outline().rows();
    const bool is_counted = all_have_rows(table(dir, {.columns = {place.column}}), rows);
    return is_counted && !is_among(place.keys, place.column) ? std::optional(place) : std::nullopt;
  }
  return std::nullopt;
} catch (const Error&) {
  return std::nullopt;  // it is no column there, or whoever reads it says why
}

}  // namespace datafs
