#include "datafs/io/npy/assemble.hpp"

#include <algorithm>
#include <unordered_map>

#include "datafs/io/format.hpp"
#include "datafs/store/limits.hpp"
#include "datafs/table/detail/names.hpp"

namespace datafs {

using namespace detail;

namespace {

// The tree has a leaf for each column, in their order.
void fill_leaves(Pinned& dir, std::span<const Pinned>& columns) {
  for (Pinned& child : dir.children) {
    if (child.is_directory()) {
      fill_leaves(child, columns);
    } else {
      child.array = columns.front().array;
      child.source = columns.front().source;
      columns = columns.subspan(1);
    }
  }
}

}  // namespace

Pinned detail::directory_of_columns(std::span<const Pinned> columns) {
  std::vector<Pinned> hollow;
  for (const Pinned& column : columns)
    hollow.push_back({.name = column.name, .kind = Kind::value, .shared_meta = column.shared_meta});
  Pinned dir = Table::of_values(std::move(hollow)).to_directory();
  fill_leaves(dir, columns);
  return dir;
}

Pinned directory_of(std::vector<Pinned> children) {
  Pinned dir;
  NameSet names;
  for (Pinned& child : children) names.add(dir, std::move(child));
  return dir;
}

Pinned tree_of(std::vector<Pinned> values) {
  // A name sorts by where each of its directories first occurs, and then by its own place.
  std::unordered_map<std::string, std::size_t> first_places;
  std::vector<std::pair<std::vector<std::size_t>, std::size_t>> order;
  for (const Pinned& value : values) {
    std::vector<std::size_t> places;
    for (std::size_t slash = 0;
         places.size() < limits::depth && (slash = value.name.find('/', slash + 1)) != std::string::npos;)
      places.push_back(first_places.try_emplace(value.name.substr(0, slash), order.size()).first->second);
    places.push_back(order.size());
    order.emplace_back(std::move(places), order.size());
  }
  std::ranges::sort(order);
  std::vector<Pinned> sorted;
  sorted.reserve(order.size());
  for (const auto& [places, position] : order) sorted.push_back(std::move(values[position]));
  return directory_of_columns(sorted);
}

}  // namespace datafs
