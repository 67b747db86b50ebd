#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/plot/detail/selection.hpp"
#include "datafs/query/detail/nothing.hpp"
#include "datafs/query/detail/scan.hpp"
#include "datafs/table/detail/stacker.hpp"

namespace datafs {

using namespace detail;

namespace {

// A plot needs the hints of directories, and keys besides the columns that it draws.
Query with_hints(Query query) {
  query.columns.clear();
  query.plot_hints = true;
  return query;
}

Table plotted_rows(Files& files, const Query& query, const PlotOptions& options, const StatsQuery& /*stats*/) {
  Query asked = query;
  asked.sort.clear();
  std::vector<std::string> by = options.by;
  std::erase_if(by, is_source_name);
  Scan scan(files, asked, {.by = by, .measured = options.columns});
  Stacker stacker;
  scan.run([&](Batch& batch) -> Consume {
    return [&, part = stacker.prepare(batch.table)] {
      stacker.add(part);
      return true;
    };
  });
  const Table table = stacker.finish().loaded();
  return query.sort.empty() ? table : table.sort(query.sort);
}

// Fills in x and the columns as a plot of the first path would, since the statistics need to know them.
PlotOptions settled(Files& files, Query query, PlotOptions options, const StatsQuery& stats) {
  if (options.x.empty() && !options.by.empty() && !stats.derive.empty()) {
    options.x = options.by.back();
    options.by.pop_back();
  }
  query.burn_in = {};
  const Table first = Scan(files, query, {}).first_path_alone("_source");
  PlotOptions of_first{.kind = PlotKind::line, .x = options.x};
  if (!first.contains(options.x) && !first.contains(options.x + std::string(mean_suffix))) of_first.x.clear();
  if (options.x.empty() || !of_first.x.empty()) options.x = RoleReader(first, of_first).roles(PlotKind::line).x;
  if (options.x.empty()) fail(std::errc::invalid_argument, "no column suits the x axis; PlotOptions::x names one");
  if (options.columns.empty() && stats.derive.empty()) {
    for (const auto& [name, is_drawn] : plottable_columns(first, of_first)) {
      if (is_drawn && !has(options.by, name) && !has(stats.over, name)) options.columns.push_back(name);
    }
  }
  for (std::vector<std::string>* names : {&options.columns, &options.right}) {
    for (std::string& name : *names) {
      if (first.contains(name + std::string(mean_suffix))) name += mean_suffix;
    }
  }
  return options;
}

Plot sweep_plot(Files& files, Query query, PlotOptions options, const StatsQuery& asked) {
  StatsQuery stats{.by = options.by, .over = asked.over, .derive = asked.derive, .advise = asked.advise};
  stats.by.push_back(options.x);
  const auto is_derived = [&](const std::string& name) {
    return std::ranges::count(stats.derive, name, &Query::Calculation::name) != 0;
  };
  const bool names_derived = std::ranges::any_of(options.columns, is_derived);
  for (const std::vector<std::string>* names : {&options.columns, &options.right})
    std::ranges::remove_copy_if(*names, std::back_inserter(query.columns), is_derived);
  if (!query.columns.empty())
    stats.reducers = {"mean", band_name(options.band == Band::none ? Band::sem : options.band), "count"};
  if (query.sort.empty()) query.sort.assign(stats.by.begin(), stats.by.end());
  const Table table = query_stats(files, query, stats);
  if (!names_derived) options.columns.clear();
  for (std::size_t c = stats.by.size(); !names_derived && c < table.columns(); ++c) {
    const std::string& name = table.source(c).name;
    if (is_derived(name) || name.ends_with(mean_suffix)) options.columns.push_back(name);
  }
  options.separate = true;  // each is a quantity of its own
  Plot picture = plot(table, options);
  for (Panel& panel : picture.panels) {
    if (!stats.over.empty() && !panel.note.empty()) panel.note += fmt::format(" over {}", fmt::join(stats.over, ", "));
  }
  return picture;
}

}  // namespace

Table query_plot_rows(Files& files, const Query& query, const PlotOptions& options, const StatsQuery& stats) {
  const Table table = plotted_rows(files, with_hints(query), options, stats);
  const auto is_text = [&](const std::string& name) {
    return is_source_name(name) || table.source(table.position(name)).outline().dtype == DType::string;
  };
  if (table.rows() == 0 || std::ranges::all_of(table.names(), is_text))
    refuse_text_without_numbers(files, query, "plot");
  return table;
}

Table query_plot_head(Files& files, const Query& query, const PlotOptions& options) {
  return query_plot_rows(files, query, options, {}).slice(0, PlotRows::head_rows);
}

Plot query_plot(Files& files, const Query& query, const PlotOptions& options, const StatsQuery& stats,
                const std::vector<std::string>& conditions) {
  if (!stats.over.empty() || !stats.derive.empty())
    return sweep_plot(files, with_hints(query), settled(files, with_hints(query), options, stats), stats);
  Table table = query_plot_rows(files, query, options, stats);
  PlotOptions own = options;
  own.roles = {query.runs, query.index};
  if (!conditions.empty()) {
    std::vector<std::string> labels;
    for (auto s : View<std::string>(table.column("source")))
      labels.push_back(conditions[std::ranges::find(query.paths, s) - query.paths.begin()]);
    table = table.with_column("_source", labels);
    own.by.insert(own.by.begin(), "_source");
  }
  return doing("plot", query.paths.front(), [&] { return plot(table, own); });
}

}  // namespace datafs
