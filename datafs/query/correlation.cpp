#include "datafs/query/correlation.hpp"

#include "datafs/query/detail/rows.hpp"
#include "datafs/table/detail/frames.hpp"

namespace datafs {

using namespace detail;

namespace {

// A glob or a directory of columns may have others among its numbers, but a column that is named must not go missing.
void check_can_correlate(const Table& table, const std::string& name) {
  if (!table.contains(name)) return;
  const Outline outline = table.source(table.position(name)).outline();
  if (is_real(outline.dtype) && outline.cell().empty()) return;
  const std::string_view held = outline.dtype == DType::string ? "text" : to_string(outline.dtype);
  throw Error(Errc::wrong_type, "correlate", name,
              outline.cell().empty()
                  ? fmt::format("it holds {}, and not real numbers", held)
                  : fmt::format("its rows have shape {}; name one element with --calc", to_string(outline.cell())));
}

// `pairs` is of some of the columns of `matrix`.
Table with_pairs_replaced(Table matrix, const Table& pairs) {
  for (std::size_t c = 1; c < pairs.columns(); ++c) {
    const std::string& name = pairs.source(c).name;
    auto numbers = matrix.column(name).as<std::vector<double>>();
    const View<double> own = pairs.column<double>(name);
    for (std::size_t row = 0; row < own.size(); ++row)
      numbers[matrix.position(pairs.source(row + 1).name) - 1] = own[row];
    matrix = matrix.with_column(name, std::move(numbers));
  }
  return matrix;
}

}  // namespace

Table query_corr(Files& files, Query query, Correlation method) {
  query.aligned = true;
  const Table rows = rows_with_their_keys(files, query);
  for (const std::string& name : query.columns) check_can_correlate(rows, name);
  const Table matrix = correlate(query.columns.empty() ? rows : rows.select(query.columns), method);
  Names of_frames = matrix.column(0).as<Names>();
  if (!columns_of_frames(rows, of_frames)) return matrix;
  std::erase_if(of_frames, [&](const std::string& name) { return !is_of_frames(rows, name); });
  return with_pairs_replaced(matrix, correlate(frames_as_rows(rows, of_frames).select(of_frames), method));
}

}  // namespace datafs
