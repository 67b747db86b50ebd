// A query's table, one path at a time.
#include <algorithm>

#include "datafs/base/default_floats.hpp"
#include "datafs/query/detail/table_reader.hpp"
#include "datafs/table/detail/columns.hpp"

namespace datafs {

using namespace detail;

namespace {

void refuse_sort(const Query& query) {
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

}  // namespace

Table query_outline(Files& files, const Query& query) {
  refuse_sort(query);
  TableReader reader(files, query, {.aligned = query.aligned});
  Table whole;
  for (std::size_t i = 0; i < query.paths.size(); ++i)
    whole = one_row_like(stack({whole, one_row_like(reader.read(i))}));
  reader.finish();
  if (!query.columns.empty()) whole = whole.select(query.columns);
  if (reader.labelled()) whole = stack({whole}, {query.paths.front()});
  return whole.slice(0, 0);
}

Table query_part(Files& files, const Query& query, std::size_t position, const Table& outline) {
  refuse_sort(query);
  if (position >= query.paths.size())
    fail(std::errc::result_out_of_range, "there is no path {} among {}", position, query.paths.size());
  const DefaultFloats floats;
  TableReader reader(files, query, {.aligned = query.aligned});
  const Table own = reader.read(position);
  std::vector<Pinned> values;
  for (std::size_t c = 0; c < outline.columns(); ++c) {
    Pinned value = outline.source(c);
    const Outline like = value.outline();
    Array column = Array::blank(like.dtype, own.rows(), like.cell());
    if (c == 0 && reader.labelled()) {
      column = Array(query.paths[position]).take(std::vector<std::size_t>(own.rows()));
    } else if (own.contains(value.name)) {
      column = own.column(value.name);
    }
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
