#include "datafs/catalog/detail/kept_table.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/io/archive/cache.hpp"
#include "datafs/io/zip/zip.hpp"
#include "datafs/table/detail/columns.hpp"

namespace datafs::detail {
namespace {

// Opening a longer table costs little beside computing with it, and a question may need few of its rows.
constexpr std::size_t most_kept_bytes = std::size_t{8} << 20;

bool lies_within(std::string_view path, const std::string& origin) {
  if (!path.starts_with(origin)) return false;
  const std::string_view rest = path.substr(origin.size());
  return rest.empty() || (rest.starts_with('/') && rest.find("..") == std::string_view::npos);
}

// Text counts only once it is loaded.
std::size_t bytes_in_tree(const Pinned& node) {
  constexpr std::size_t usual_metadata = 256;
  std::size_t bytes = sizeof node + usual_metadata;
  for (const Pinned& child : node.children) bytes += bytes_in_tree(child);
  if (node.is_directory()) return bytes;
  const Outline outline = node.outline();
  const std::size_t count = std::min(count_of(outline.shape), most_kept_bytes);
  if (outline.dtype == DType::string && !node.source) bytes += node.array.text().size();
  return bytes + count * item_size(outline.dtype);
}

void load_tree(Pinned& node) {
  if (node.source) node.array = node.elements();
  node.source = nullptr;
  std::ranges::for_each(node.children, load_tree);
}

std::vector<Pinned*> trees_of(KeptTable& table) {
  std::vector<Pinned*> trees = {&table.node};
  for (FoundParameters& found : table.parameters) {
    for (Pinned& scalar : found.scalars) trees.push_back(&scalar);
  }
  return trees;
}

void load_and_keep(KeptTable& table, CacheSlot& slot) try {
  const std::vector<Pinned*> trees = trees_of(table);
  const auto bytes = [&] {
    std::size_t sum = 0;
    for (const Pinned* tree : trees) sum += bytes_in_tree(*tree);
    return sum;
  };
  if (bytes() > most_kept_bytes) return;
  for (Pinned* tree : trees) load_tree(*tree);
  if (const std::size_t loaded = bytes(); loaded <= most_kept_bytes) slot.keep(table, loaded);
} catch (const Error&) {
  return;  // a column that cannot be read matters only to whoever asks for it
}

}  // namespace

std::shared_ptr<const KeptTable> kept_table(Files& files, const std::string& path, const std::vector<std::string>& with,
                                            ParameterCache& cache) try {
  CacheSlot slot(files, path, fmt::format("table {}", with));
  if (auto kept = slot.kept<KeptTable>()) return kept;
  if (!slot.can_keep(most_kept_bytes) || !lies_within(path, slot.origin())) return nullptr;
  if (slot.size_of_origin() > most_kept_bytes && !is_zip_name(slot.origin())) return nullptr;

  KeptTable table{files.open_table(path, nullptr)};
  table.node.expand();
  if (table.node.is_directory()) table.above = metadata_above(files, path);
  std::erase_if(cache, [&](const auto& tried) { return lies_within(tried.first, slot.origin()); });
  table.parameters = find_parameters(column_values(table.node, {}), {files, cache, path, with, table.node.meta()});
  const auto is_its_own = [&](const FoundParameters& found) {
    return found.place && lies_within(found.place->path, slot.origin());
  };
  if (std::ranges::all_of(table.parameters, is_its_own)) load_and_keep(table, slot);
  return std::make_shared<const KeptTable>(std::move(table));
} catch (const Error&) {
  return nullptr;  // the caller finds out whether it matters
}

Meta metadata_above(Files& files, const std::string& path) try {
  const SplitPath split = files.split(path);
  std::error_code ignored;
  const bool is_in_copy = split.is_folder && std::filesystem::exists(split.on_disk / ".." / ".datafs.json", ignored);
  if (split.inner.empty() && !is_in_copy) return {};
  Pinned above = files.open(path + "/..");
  above.expand(1);
  return above.meta();
} catch (const Error&) {
  return {};  // hints are no reason to fail
}

}  // namespace datafs::detail
