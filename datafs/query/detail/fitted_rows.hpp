// What a query must see to before a model is fitted to its rows.
#pragma once

#include "datafs/query/query.hpp"

namespace datafs::detail {

/// Throws if a calculation makes the model's left side from a column that has errors, and none makes its errors.
void refuse_lost_errors(const Query& query, const Table& rows, const FitOptions& options);

}  // namespace datafs::detail
