// A query's table, one path at a time.
#include <algorithm>

#include "datafs/base/default_floats.hpp"
#include "datafs/query/detail/scan.hpp"
#include "datafs/table/detail/columns.hpp"

namespace datafs {

using namespace detail;

namespace {

void refuse_joined_paths(const Query& query) {
  if (query.parts) fail(std::errc::invalid_argument, "a table with Query::parts cannot be read one path at a time");
  if (!query.sort.empty()) fail(std::errc::invalid_argument, "a table with Query::sort cannot be read in parts");
}

// Each column as it would be stacked, if it had one row and that were present.
Table one_row_like(const Table& table) {
  std::vector<Pinned> values;
  for (std::size_t c = 0; c < table.columns(); ++c) {
    const Pinned& source = table.source(c);
    const Outline outline = source.outline();
    const std::size_t rows = std::min<std::size_t>(outline.rows(), 1);
    Array row = Array::blank(DType::uint8, rows, outline.cell()).with_missing({});
    row = outline.dtype == DType::string ? Array::blank(DType::string, rows, outline.cell()).with_missing({})
                                         : row.astype(outline.dtype);
    values.push_back({.name = source.name, .kind = Kind::value, .shared_meta = source.shared_meta, .array = row});
  }
  return Table::of_values(std::move(values));
}

ScanPlan plan_of_parts(const Query& query) {
  return {.columns = query.columns, .incomplete = IncompletePaths(), .aligned = query.aligned, .whole_paths = true};
}

}  // namespace

Table query_outline(Files& files, const Query& query) {
  refuse_joined_paths(query);
  Scan scan(files, query, plan_of_parts(query));
  Table whole;
  scan.run([&](Batch& batch) -> Consume {
    return [&, own = one_row_like(batch.table)] {
      whole = one_row_like(stack({whole, own}));
      return true;
    };
  });
  std::vector<std::string> columns = query.columns;
  if (!scan.label().empty()) columns.insert(columns.begin(), scan.label());
  return (query.columns.empty() ? whole : whole.select(columns)).slice(0, 0);
}

Table query_part(Files& files, const Query& query, std::size_t position, const Table& outline) {
  refuse_joined_paths(query);
  if (position >= query.paths.size())
    fail(std::errc::result_out_of_range, "there is no path {} among {}", position, query.paths.size());
  const DefaultFloats floats;
  Scan scan(files, query, plan_of_parts(query), position);
  const Table own = scan.first_path_alone(outline.columns() != 0 ? outline.source(0).name : "");
  std::vector<Pinned> values;
  for (std::size_t c = 0; c < outline.columns(); ++c) {
    Pinned value = outline.source(c);
    const Outline like = value.outline();
    const Array column =
        own.contains(value.name) ? own.column(value.name) : Array::blank(like.dtype, own.rows(), like.cell());
    const std::optional<Array> converted = part_as(column, like.dtype, like.cell());
    if (!converted) {
      throw Error(Errc::wrong_type, "read", query.paths[position],
                  fmt::format("'{}' does not fit exactly in {} of shape {}, which the other paths make it", value.name,
                              to_string(like.dtype), to_string(like.cell())));
    }
    values.push_back({.name = value.name, .kind = Kind::value, .shared_meta = value.shared_meta, .array = *converted});
  }
  return Table::of_values(std::move(values));
}

}  // namespace datafs
