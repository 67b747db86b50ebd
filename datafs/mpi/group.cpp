// Each rank reduces its own rows to moments and extremes, which all ranks then merge in the same order.
#include <algorithm>

#include "datafs/base/default_floats.hpp"
#include "datafs/mpi/detail/team.hpp"
#include "datafs/table/detail/partials.hpp"
#include "datafs/table/detail/select.hpp"

namespace datafs::mpi {

using namespace detail;

namespace {

using Names = std::vector<std::string>;

// A rank may lack a column that the others have, or have no table at all.
Names columns_here(const Table& table, const GroupOptions& options) {
  Names names;
  for (std::size_t c = 0; c < table.columns(); ++c) {
    const std::string& name = table.source(c).name;
    const bool named = std::ranges::count(options.columns, name) != 0;
    const bool wanted = options.columns.empty() || std::ranges::any_of(options.columns, [&](const std::string& one) {
                          return selects(one, name);
                        });
    if (named || (wanted && is_real(table.source(c).outline().dtype) && std::ranges::count(options.by, name) == 0))
      names.push_back(name);
  }
  return names;
}

Table own_results(const Table& table, const GroupOptions& options) {
  for (const Reducer& reducer : options.reducers) {
    if (!can_merge(reducer))
      fail(std::errc::invalid_argument, "{} cannot be merged from each rank's; gather the rows", reducer.name());
  }
  if (!options.weight.empty()) fail(std::errc::invalid_argument, "weights cannot be merged; gather the rows");
  const Names columns = columns_here(table, options);
  return columns.empty() ? Table() : partial_results(table, {options.by, options.reducers, columns});
}

Table merged_results(const Table& parts, const GroupOptions& options) {
  if (parts.columns() == 0) fail(Errc::wrong_type, "no rank has such a column of real numbers");
  const Names all = columns_of_partials(parts);
  Names columns;
  for (const std::size_t c : select_columns(all, options.columns.empty() ? all : options.columns))
    columns.push_back(all[c]);
  return final_results(merged_partials(parts, options.by), {options.by, options.reducers, columns});
}

// `err` needs the rows in their order.
GroupOptions with_defaults_that_merge(GroupOptions options) {
  if (std::ranges::equal(options.reducers, default_reducers(), {}, &Reducer::name, &Reducer::name))
    std::erase_if(options.reducers, std::not_fn(can_merge));
  return options;
}

}  // namespace

Table group(const Table& table, const GroupOptions& asked, MPI_Comm communicator) {
  const DefaultFloats floats;
  const GroupOptions options = with_defaults_that_merge(asked);
  return doing("reduce", "the ranks' rows", [&] {
    const Team team(communicator);
    Pinned columns;
    for (std::size_t c = 0; c < table.columns(); ++c) columns.children.push_back(table.source(c));
    team.check_agreement(columns);
    const std::vector<Pinned> all = team.share([&] { return own_results(table, options).to_directory(); });
    Table merged;
    team.together([&] {
      std::vector<Table> parts;
      parts.reserve(all.size());
      for (const Pinned& one : all) parts.push_back(datafs::table(one));
      merged = merged_results(stack(parts), options);
    });
    return merged;
  });
}

}  // namespace datafs::mpi
