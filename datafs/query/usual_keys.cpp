// Which runs are alike. Seeds, labels and bookkeeping are those of `query_compare`.
#include <fmt/ranges.h>

#include "datafs/model/detail/roles.hpp"
#include "datafs/model/detail/run_names.hpp"
#include "datafs/query/detail/compared_runs.hpp"
#include "datafs/query/runs.hpp"
#include "datafs/table/detail/keys.hpp"

namespace datafs {

using namespace detail;

namespace {

std::string without_dates_and_seeds(const std::string& folder) {
  Names names = Path(folder).names();
  std::erase_if(names, is_date_or_seed_folder);
  return fmt::format("{}", fmt::join(names, "/"));
}

// The rows that agree with another in these columns.
std::vector<std::size_t> rows_with_a_twin(const Table& rows, const Names& columns) {
  const GroupedRows order = rows_by_group(rows, columns);
  std::vector<std::size_t> twins;
  for (const auto [begin, end] : order.ranges) {
    for (std::size_t i = begin; i < end && end - begin > 1; ++i) twins.push_back(order.row_at(i));
  }
  return twins;
}

struct UsualGroups {
  Names keys;
  // The runs that are averaged with another of their seed.
  Names retries;
};

UsualGroups usual_groups(const Runs& runs, const Names& seeds) {
  const std::string& folder = runs.name_at(Runs::folder_place);
  ComparedRuns known{.rows = runs.table.with_column(folder, runs.shared_folders).filter([&](std::size_t row) {
    return runs.has_table[row];
  })};
  const Schema schema = known.rows.schema();
  for (const std::string& name : std::span(runs.parameters).first(runs.differing)) {
    const Field field{.name = name, .type = schema.find(name)->type, .role = Role::parameter};
    if (is_complex(field.type)) continue;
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
  const auto twins = [&] { return rows_with_a_twin(known.rows, union_of(keys, known.seeds)); };
  const auto are_seeds_enough = [&] {
    const std::size_t count = twins().size();
    return count == 0 || (!known.seeds.empty() && 2 * count < known.rows.rows());
  };
  Names conditions = known.rows.column(folder).as<Names>();
  std::ranges::transform(conditions, conditions.begin(), without_dates_and_seeds);
  const bool has_conditions = count_settings(known.rows.with_column(folder, conditions), union_of(keys, {folder})) >
                              count_settings(known.rows, keys);
  if (splits(folder) && (has_conditions || !are_seeds_enough())) keys.insert(keys.begin(), folder);
  const std::string& source = runs.name_at(Runs::source_place);
  if (!are_seeds_enough()) return {.keys = union_of(keys, {source})};
  return {keys, known.rows.column(source).take(twins()).as<Names>()};
}

}  // namespace

Names usual_keys(const Runs& runs, const Names& seeds) { return usual_groups(runs, seeds).keys; }

std::string describe_retries(const Runs& runs, const Names& seeds) {
  constexpr std::size_t most_named = 6;
  const Names retries = usual_groups(runs, seeds).retries;
  if (retries.empty()) return "";
  return fmt::format("Some runs have the same parameters and seed, and each of them counts: {}{}.",
                     fmt::join(std::span(retries).first(std::min(retries.size(), most_named)), ", "),
                     retries.size() > most_named ? " and more" : "");
}

}  // namespace datafs
