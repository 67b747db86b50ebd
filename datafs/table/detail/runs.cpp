#include "datafs/table/detail/runs.hpp"

#include "datafs/model/detail/roles.hpp"

namespace datafs::detail {

std::vector<std::string> run_columns(const Table& table, const RoleOptions& options) {
  std::vector<std::string> names;
  for (const Field& field : table.schema(options).fields) {
    const Pinned& column = table.source(table.position(field.name));
    const bool is_fixed_in_a_run = field.role == Role::parameter && !has_changed_in_its_run(column);
    const bool tells_apart = field.role == Role::run || field.role == Role::part || is_fixed_in_a_run;
    if (tells_apart && column.outline().rows() > 1) names.push_back(field.name);
  }
  return names;
}

}  // namespace datafs::detail
