#include "datafs/query/detail/fitted_rows.hpp"
#include "datafs/query/detail/path_rows.hpp"
#include "datafs/query/query.hpp"

namespace datafs {

Table query_fit(Files& files, const Query& query, const FitOptions& options) {
  detail::refuse_statistics_across_grid(query, options.by);
  Query of_rows = query;
  of_rows.aligned = true;
  of_rows.sort.clear();
  of_rows.columns.clear();
  const Table rows = query_table(files, of_rows);
  detail::refuse_lost_errors(query, rows, options);
  FitOptions warning = options;
  if (!warning.warn) warning.warn = [&](const std::string& message) { files.warn(message); };
  Table result = fit(rows, warning);
  if (!query.sort.empty()) result = result.sort(query.sort);
  return query.columns.empty() ? result : result.select(query.columns);
}

}  // namespace datafs
