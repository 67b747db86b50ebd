#include "datafs/query/detail/merged_summaries.hpp"

#include "datafs/io/status.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/table/detail/columns.hpp"

namespace datafs::detail {

void leave_out_merged_summaries(std::vector<Pinned>& values, const Names& keys, const std::string& path,
                                Warnings& warnings) {
  const auto has_states = [](const Pinned& value) {
    return value.kind == Kind::value && value.meta().contains(state_key) &&
           value.meta()[state_key] == Meta("summaries") && value.outline().dtype == DType::string;
  };
  for (const Pinned& column : values) {
    if (!has_states(column)) continue;
    const Array states = column.elements();
    std::vector<std::size_t> kept(states.rows(), Array::no_row);
    for (std::size_t row = 0; row < kept.size(); ++row) {
      if (states.is_missing(row) || states.text(row) == to_string(RunState::finished)) {
        kept[row] = row;
      } else {
        warnings.add(std::string(unfinished_is_left_out), fmt::format("row {} of {}", row + 1, path));
      }
    }
    for (Pinned& value : values) {
      if (value.kind != Kind::value || directory_of_column(value.name) != directory_of_column(column.name)) continue;
      const bool is_measure = declared_role(value).value_or(conventional_role(value.name)) == Role::measure;
      if (!is_measure || is_among(keys, value.name)) continue;
      if (value.outline().dtype == DType::string || value.outline().rows() != kept.size()) continue;
      value.array = value.elements().take(kept);
      value.source = nullptr;
    }
  }
}

}  // namespace datafs::detail
