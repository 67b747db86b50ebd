#include "datafs/table/detail/runs.hpp"

namespace datafs::detail {

std::vector<std::string> run_columns(const Table& table, const RoleOptions& options) {
  std::vector<std::string> names;
  for (const Field& field : table.schema(options).fields) {
    const bool tells_apart = field.role == Role::run || field.role == Role::part || field.role == Role::parameter;
    if (tells_apart && table.source(table.position(field.name)).outline().rows() > 1) names.push_back(field.name);
  }
  return names;
}

}  // namespace datafs::detail
