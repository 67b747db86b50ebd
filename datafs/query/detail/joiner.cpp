#include "datafs/query/detail/joiner.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/interpolation.hpp"
#include "datafs/table/detail/keys.hpp"

namespace datafs::detail {
namespace {

std::string normal_form(const std::string& path) { return (std::filesystem::path(path) / "").lexically_normal(); }

Table without_source(const Table& table) {
  std::vector<std::string> names = table.names();
  std::erase(names, source_column);
  return table.select(names);
}

// A match of `runs/*.zip/log/block` is of the run that the wildcards found.
std::string run_of_match(const std::string& pattern, Path match) {
  for (Path rest = pattern; !has_wildcard(rest.filename()); rest = rest.parent_path()) match = match.parent_path();
  return match.string();
}

std::string archive_of(const std::string& source) {
  for (Path rest = source; !rest.filename().empty(); rest = rest.parent_path()) {
    if (rest.string().ends_with(".zip") || rest.string().ends_with(".npz")) return rest.string();
  }
  return source;
}

Interpolation along_last_key(const Names& keys) {
  return {.x = keys.back(),
          .keys = {keys.begin(), keys.end() - 1},
          .advice = "if its rows are of several series, join on what tells them apart too, before the last key"};
}

}  // namespace

Joiner::Joiner(Files& files, const Query& query)
    : asked_(query.join), short_columns_(query.short_columns), is_glob_(has_wildcard(asked_.path)) {
  if (asked_.interpolates && asked_.on.empty())
    fail(std::errc::invalid_argument, "a join that interpolates needs its keys, the last of which it goes along");
  const auto read = [&](const std::string& path) { return table(files.open(path, OpenAs::table)).loaded(); };
  if (is_glob_ && files.split(asked_.path).inner.empty()) is_glob_ = false;
  if (is_glob_) {
    const std::vector<std::string> paths = files.glob(asked_.path);
    std::vector<Table> tables;
    std::ranges::transform(paths, std::back_inserter(tables), read);
    right_ = stack(tables, paths);
    index_sources([&](const std::string& match) { return run_of_match(asked_.path, match); });
  } else {
    right_ = read(asked_.path);
    index_sources(archive_of);
  }
  by_source_ = asked_.on.empty()
                   ? std::ranges::any_of(query.paths, [&](const std::string& path) { return rows_from(path); })
                   : std::ranges::count(asked_.on, source_column) != 0;
}

void Joiner::index_sources(const std::function<std::string(const std::string&)>& run_of) {
  if (!right_.contains(source_column)) return;
  const Array sources = right_.column(source_column);
  if (sources.dtype() != DType::string || !sources.cell().empty()) return;
  const GroupedRows grouped = order_by_group(find_groups(right_, {source_column}));
  for (const RowRange range : grouped.ranges) {
    const auto rows = std::span(grouped.rows).subspan(range.begin, range.end - range.begin);
    const std::string source(sources.text(rows.front()));
    if (source.empty()) continue;
    std::ranges::copy(rows, std::back_inserter(rows_by_source_[normal_form(source)]));
    std::ranges::copy(rows, std::back_inserter(rows_by_run_[normal_form(run_of(source))]));
  }
}

const std::vector<std::size_t>* Joiner::rows_from(const std::string& path) const {
  for (const auto* index : {&rows_by_source_, &rows_by_run_}) {
    for (Path place = path; !place.filename().empty(); place = place.parent_path()) {
      if (const auto found = index->find(normal_form(place.string())); found != index->end()) return &found->second;
    }
  }
  return nullptr;
}

std::vector<Pinned> Joiner::join(std::vector<Pinned> columns, const std::string& path) const {
  const Table left = Table::of_values(std::move(columns), short_columns_);
  const Table both = doing("join", asked_.path, [&] {
    Table keyed = left;
    Table right = right_;
    if (by_source_ && !left.contains(source_column)) {
      right_.position(source_column);
      const std::vector<std::size_t>* rows = rows_from(path);
      keyed = left.with_column(source_column, path);
      right = right_.take(rows != nullptr ? *rows : std::vector<std::size_t>()).with_column(source_column, path);
    } else if (is_glob_ && !by_source_) {
      right = without_source(right_);
    }
    const std::vector<std::string> on = asked_.on.empty() ? common_columns(keyed, right) : asked_.on;
    if (!asked_.reducers.empty()) right = group(right, {on, asked_.reducers});
    InterpolatedRows found = asked_.interpolates ? at_places(right, along_last_key(on), keyed)
                                                 : InterpolatedRows{right, matching_rows(keyed, right, on)};
    std::vector<std::size_t>& rows = found.rows;
    {
      const std::lock_guard lock(mutex_);
      matches_[path] = {rows.size(), static_cast<std::size_t>(std::ranges::count(rows, Array::no_row)), on};
    }
    return join_rows(left, found.table, on, std::move(rows));
  });
  std::vector<Pinned> joined;
  for (std::size_t c = 0; c < both.columns(); ++c) joined.push_back(both.source(c));
  return joined;
}

void Joiner::warn_of_unmatched(std::span<const std::string> paths, Warnings& warnings) const {
  const std::lock_guard lock(mutex_);
  Matches all;
  std::vector<std::string> places;
  for (const std::string& path : paths) {
    const Matches& own = matches_.at(path);
    if (own.unmatched != 0) places.push_back(path);
    if (all.unmatched == 0) all.keys = own.keys;
    all.rows += own.rows;
    all.unmatched += own.unmatched;
  }
  if (places.empty()) return;
  const std::string more = places.size() > 1 ? fmt::format(" and {} more", places.size() - 1) : "";
  warnings.add(fmt::format("{} of {} rows found no match by {} in '{}'; they are in {}{}", all.unmatched, all.rows,
                           fmt::join(all.keys, " and "), asked_.path, places.front(), more));
}

}  // namespace datafs::detail
