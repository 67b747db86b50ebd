// Which runs are alike. Seeds, labels and bookkeeping are those of `query_compare`.
#include "datafs/model/detail/roles.hpp"
#include "datafs/query/detail/compared_runs.hpp"
#include "datafs/query/runs.hpp"

namespace datafs {

using namespace detail;

std::vector<std::string> usual_keys(const Runs& runs, const Names& seeds) {
  const std::string& folder = runs.name_at(Runs::folder_place);
  ComparedRuns known{.rows = runs.table.with_column(folder, runs.shared_folders).filter([&](std::size_t row) {
    return runs.has_table[row];
  })};
  const Schema schema = known.rows.schema();
  for (const std::string& name : std::span(runs.parameters).first(runs.differing)) {
    const Field field{.name = name, .type = schema.find(name)->type, .role = Role::parameter};
    if (seeds.empty() ? is_seed(field) : is_among(seeds, name)) {
      known.seeds.push_back(name);
    } else if (!is_bookkeeping_name(last_name_of_column(name))) {
      known.parameters.push_back(name);
    }
  }
  Names keys;
  const auto splits = [&](const std::string& name) {
    return count_settings(known.rows, union_of(keys, {name})) > count_settings(known.rows, keys);
  };
  const Names labels = labels_of_runs(known, schema, {});
  for (const std::string& name : known.parameters) {
    if (runs.changed.contains(name) || (!is_among(labels, name) && splits(name))) keys.push_back(name);
  }
  if (splits(folder)) keys.insert(keys.begin(), folder);
  if (count_settings(known.rows, union_of(keys, known.seeds)) < known.rows.rows())
    keys.push_back(runs.name_at(Runs::source_place));
  return keys;
}

}  // namespace datafs
