#include "datafs/query/detail/fitted_rows.hpp"

#include <algorithm>

#include "datafs/table/detail/error_column.hpp"
#include "datafs/table/detail/model.hpp"

namespace datafs::detail {

void refuse_lost_errors(const Query& query, const Table& rows, const FitOptions& options) {
  if (query.calc.empty() || !options.error.empty()) return;
  const Schema schema = rows.schema();
  const auto is_calculated = [&](const std::string& name) {
    return std::ranges::count(query.calc, name, &Query::Calculation::name) != 0;
  };
  for (const std::string& output : doing("fit", options.model, [&] { return FitModel(rows, options).outputs(); })) {
    if (!is_calculated(output) || is_calculated(error_column_in(schema, output))) continue;
    Names inputs = {output};
    for (auto step = query.calc.rbegin(); step != query.calc.rend(); ++step) {
      if (!is_among(inputs, step->name)) continue;
      const Formula formula = parse_formula(step->expression, [&](const std::string& it) { return rows.contains(it); });
      inputs = union_of(inputs, formula.columns(formula.last()));
    }
    for (const std::string& input : inputs) {
      if (error_column_in(schema, input).empty()) continue;
      fail(std::errc::invalid_argument,
           "'{}' is calculated from '{}', and a calculation drops its errors; write that on the model's left side, as "
           "in "
           "'log(y) = a*x', or give FitOptions::error an expression or 'none'",
           output, input);
    }
  }
}

}  // namespace datafs::detail
