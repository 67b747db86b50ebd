#include "datafs/table/detail/error_column.hpp"

#include <algorithm>
#include <array>

#include "datafs/model/detail/roles.hpp"

namespace datafs::detail {
namespace {

// `sd` is how far the rows spread, and not how sure their mean is.
std::string best_declared_error(const Schema& schema, const std::string& column) {
  std::string best;
  std::ptrdiff_t best_place = 0;
  const std::array<std::string_view, 4> order = {"sd", "sem", "mcse", "err"};
  for (const Field& field : schema.fields) {
    const std::ptrdiff_t place = std::ranges::find(order, last_name_of_column(field.name)) - order.begin();
    if (field.role == Role::error && field.of == column && place > best_place)
      std::tie(best, best_place) = std::pair(field.name, place);
  }
  return best;
}

Names joined_with(const std::string& column, const Names& words) {
  Names names;
  for (const std::string& word : words) {
    for (const char* between : {"_", "", " ", "."}) {
      names.push_back(fmt::format("{}{}{}", column, between, word));
      names.push_back(fmt::format("{}{}{}", word, between, column));
    }
  }
  return names;
}

std::string first_column_among(const Schema& schema, const Names& names, const std::string& other_than) {
  for (const std::string& name : names) {
    const Field* field = schema.find(name);
    if (field != nullptr && name != other_than && field->role != Role::parameter && is_real(field->type)) return name;
  }
  return "";
}

}  // namespace

std::string error_column_in(const Schema& schema, const std::string& column) {
  if (std::string declared = best_declared_error(schema, column); !declared.empty()) return declared;
  Names names = joined_with(column, {"err", "error", "stderr", "sem"});
  const auto own = std::ranges::find(schema.fields, column, &Field::name);
  if (schema.fields.end() - own > 1 && is_among({"err", "stderr", "sem"}, own[1].name)) names.push_back(own[1].name);
  return first_column_among(schema, names, column);
}

std::string possible_error_column_in(const Schema& schema, const std::string& column) {
  const Names words = {"err", "error", "stderr", "sem", "sigma", "uncertainty"};
  const Names own = joined_with(column, {"sigma", "unc", "uncertainty", "sd", "std"});
  return first_column_among(schema, union_of(union_of(own, {'d' + column}), words), column);
}

}  // namespace datafs::detail
