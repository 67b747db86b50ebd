#include "datafs/plot/detail/rows.hpp"

#include <fmt/ranges.h>

#include <charconv>
#include <numeric>

#include "datafs/table/detail/frames.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/parts.hpp"
#include "datafs/table/detail/rounded_keys.hpp"
#include "datafs/table/detail/runs.hpp"
#include "datafs/table/detail/steps.hpp"
#include "datafs/table/elements.hpp"

namespace datafs::detail {
namespace {

// Leaves out the names that all paths begin and end with.
void shorten(Names& paths) {
  std::vector<Names> parts;
  parts.reserve(paths.size());
  for (const std::string& path : paths) parts.push_back(Path(path).names());
  const auto all_share = [&](auto end) {
    return std::ranges::all_of(
        parts, [&](const Names& names) { return names.size() > 1 && end(names) == end(parts.front()); });
  };
  if (std::ranges::all_of(paths, [&](const std::string& path) { return path == paths.front(); })) return;
  while (all_share([](const Names& names) { return names.back(); })) {
    for (Names& names : parts) names.pop_back();
  }
  while (all_share([](const Names& names) { return names.front(); })) {
    for (Names& names : parts) names.erase(names.begin());
  }
  for (std::size_t i = 0; i < paths.size(); ++i) paths[i] = fmt::format("{}", fmt::join(parts[i], "/"));
}

// So that the keys which `stats` takes for one have one text.
Array rounded_keys(const Array& keys) {
  if (!is_float(keys.dtype())) return keys;
  auto numbers = keys.astype(DType::float64).as<std::vector<double>>();
  for (double& x : numbers) x = is_nan(x) ? NAN : without_rounding(x);
  return numbers;
}

// Text keys keep the order in which they come, and numbers take their own, so that no series's place depends on which
// runs there are.
std::vector<std::size_t> order_of_series(const Numbering& found, const Table& head, const Names& keys) {
  std::vector<std::vector<double>> ranks(found.size());
  for (std::size_t k = 0; k < keys.size(); ++k) {
    const bool are_numbers = is_plottable(source_of(head, keys[k]));
    const Names texts = found.texts(k, false);
    Numbering arrival;
    for (std::size_t s = 0; s < texts.size(); ++s) {
      const std::string text = are_numbers && texts[s] == "false" ? "0" : texts[s];
      double rank = are_numbers ? HUGE_VAL : static_cast<double>(arrival.number({text}));
      if (are_numbers) std::from_chars(text.data(), text.data() + text.size(), rank);
      ranks[s].push_back(rank);
    }
  }
  std::vector<std::size_t> order(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t s) -> const std::vector<double>& { return ranks[s]; });
  return order;
}

// The positions of the keys that the legend names: the paths if they differ, and else the others.
std::vector<std::size_t> keys_of_legend(const Numbering& found, const Roles& roles) {
  std::vector<std::size_t> paths;
  std::vector<std::size_t> others;
  bool paths_differ = false;
  for (std::size_t k = 0; k < roles.series.size(); ++k) {
    const bool is_path = !roles.pools && is_source_name(roles.series[k]);
    (is_path ? paths : others).push_back(k);
    const Names texts = found.texts(k, false);
    paths_differ = paths_differ || (is_path && std::ranges::adjacent_find(texts, std::not_equal_to()) != texts.end());
  }
  return paths_differ ? paths : others;
}

}  // namespace

std::size_t PlotRows::rows_at_once(const Table& table) {
  constexpr std::size_t batch_elements = std::size_t{1} << 19;
  std::size_t row_size = 1;
  for (std::size_t c = 0; c < table.columns(); ++c) row_size += count_of(table.source(c).outline().cell());
  return std::clamp<std::size_t>(batch_elements / row_size, 1, head_rows);
}

bool read_in_slices(const PlotBatch& batch, const PlotRows::Reader& read) {
  const Table table = batch.table.loaded_for_slices();
  const std::size_t step = PlotRows::rows_at_once(table);
  for (std::size_t begin = 0; begin < table.rows(); begin += step) {
    if (!read({table.slice(begin, begin + step).loaded(), batch.starts_path && begin == 0, batch.runs})()) return false;
  }
  return true;
}

Table counted_once(const Table& rows, const PlotRows::Wanted& wanted) {
  return with_frames_counted_once(with_steps_counted_once(rows, wanted.counted, wanted.groups), wanted.counted,
                                  wanted.groups);
}

PlotRows rows_of(const Table& table, const RoleOptions& roles) {
  const Names weights = table.schema(roles).names(Role::weight);
  const std::string weight = weights.empty() ? "" : weights.front();
  const auto scan = [table, roles, weight](const PlotRows::Wanted& wanted, const PlotRows::Reader& read) {
    const Names runs = wanted.runs || !wanted.counted.empty() ? run_columns(table, roles) : Names();
    const RunKeys keys = run_keys(table, runs, roles.runs);
    Table rows = table.select(
        union_of(union_of(wanted.columns, keys.all()), columns_of_frames(table, wanted.counted).value_or(Names())));
    for (const std::string& name : keys.runs) {  // an option may have overruled a declaration
      if (tells_parts_apart(source_of(rows, name))) rows = rows.with_column(name, rows.column(name));
    }
    if (!wanted.counted.empty()) rows = counted_once(with_step_marks(rows, keys, wanted.counted, weight), wanted);
    return read_in_slices({rows, true, wanted.runs ? runs : Names()}, read);
  };
  return {table.slice(0, PlotRows::head_rows), scan, [table] { return table; }, weight};
}

std::vector<Part> parts_of(const Table& batch, const Names& keys) {
  if (batch.rows() == 0) return {};
  const Groups groups = find_groups(batch, keys);
  std::vector<Part> parts(groups.first_rows.size(), {.size = batch.rows()});
  const Table firsts = batch.take(groups.first_rows);
  for (const std::string& key : keys) {
    const Array values = rounded_keys(firsts.column(key));
    for (std::size_t p = 0; p < parts.size(); ++p)
      parts[p].keys.push_back(values.is_missing(p) ? "missing" : element_text(values, p));
  }
  if (parts.size() == 1) return parts;
  const GroupedRows order = order_by_group(groups);
  for (std::size_t p = 0; p < parts.size(); ++p) {
    parts[p].rows.assign(order.rows.data() + order.ranges[p].begin, order.rows.data() + order.ranges[p].end);
    parts[p].size = parts[p].rows.size();
  }
  return parts;
}

bool rises_throughout(const Part& part, const View<double>& x) {
  for (std::size_t i = 1; i < part.size; ++i) {
    if (!(x[part.row(i - 1)] < x[part.row(i)])) return false;
  }
  return true;
}

Array column_of_parts(const std::vector<Part>& parts, const std::vector<std::size_t>& firsts, std::size_t step) {
  if (parts.size() == 1 && step == 0) return static_cast<std::int64_t>(firsts.front());
  std::size_t rows = 0;
  for (const Part& part : parts) rows += part.size;
  std::vector<std::int64_t> numbers(rows);
  for (std::size_t p = 0; p < parts.size(); ++p) {
    for (std::size_t i = 0; i < parts[p].size; ++i)
      numbers[parts[p].row(i)] = static_cast<std::int64_t>(firsts[p] + i * step);
  }
  return numbers;
}

std::size_t Numbering::number(const Names& keys) {
  const auto [entry, is_new] = numbers_.try_emplace(keys, all_.size());
  if (is_new) all_.push_back(keys);
  return entry->second;
}

std::optional<std::size_t> Numbering::find(const Names& keys) const {
  const auto found = numbers_.find(keys);
  return found != numbers_.end() ? std::optional(found->second) : std::nullopt;
}

Names Numbering::texts(std::size_t key, bool are_paths) const {
  Names texts;
  texts.reserve(all_.size());
  for (const Names& keys : all_) texts.push_back(keys[key]);
  if (are_paths) shorten(texts);
  return texts;
}

Numbering keys_in(const PlotRows& rows, const Names& keys) {
  Numbering found;
  // The keys may all be names of paths, and a scan gives no rows unless it reads a column of the files.
  Names wanted = keys;
  for (std::size_t c = 0; c < rows.head.columns() && wanted.size() == keys.size(); ++c) {
    if (is_plottable(rows.head.source(c))) wanted = union_of(std::move(wanted), {rows.head.source(c).name});
  }
  rows.scan({wanted}, [&](const PlotBatch& batch) -> PlotRows::InOrder {
    return [&, parts = parts_of(batch.table, keys)] {
      for (const Part& part : parts) found.number(part.keys);
      return true;
    };
  });
  return found;
}

View<double> places_of(const Table& batch, const std::string& x, Numbering& categories) {
  std::vector<double> places(batch.rows());
  for (const Part& part : parts_of(batch, {x})) {
    const auto place = static_cast<double>(categories.number(part.keys));
    for (std::size_t i = 0; i < part.size; ++i) places[part.row(i)] = place;
  }
  return View<double>(std::move(places));
}

std::vector<PlotSeries> named_series(const Numbering& found, const Table& head, const Roles& roles,
                                     const Names& legend) {
  Names labels(found.size());
  for (const std::size_t k : keys_of_legend(found, roles)) {
    const std::string& key = roles.series[k];
    const Names texts = found.texts(k, is_source_name(key));
    const std::string prefix = is_text(source_of(head, key)) ? "" : key + ' ';
    for (std::size_t s = 0; s < labels.size(); ++s) labels[s] += (labels[s].empty() ? "" : ", ") + prefix + texts[s];
  }
  std::vector<PlotSeries> all;
  Numbering styles;
  for (const std::size_t s : order_of_series(found, head, roles.series))
    all.push_back({s, labels[s], styles.number({labels[s]}), found.size() == 1});
  for (PlotSeries& series : all) series.styles = styles.size();
  if (legend.empty() || all.size() < 2) return all;
  if (legend.size() != styles.size())
    fail(std::errc::invalid_argument, "the legend has {} names, but there are {} series", legend.size(), styles.size());
  for (PlotSeries& series : all) series.label = legend[series.style];
  return all;
}

}  // namespace datafs::detail
