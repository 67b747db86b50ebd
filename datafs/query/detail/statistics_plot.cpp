#include "datafs/query/detail/statistics_plot.hpp"

#include <fmt/ranges.h>

#include "datafs/io/status.hpp"
#include "datafs/plot/detail/run_survey.hpp"
#include "datafs/plot/detail/selection.hpp"
#include "datafs/query/detail/labelled_series.hpp"
#include "datafs/query/detail/plot_scanner.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/formula.hpp"
#include "datafs/table/detail/keys.hpp"

namespace datafs::detail {
namespace {

// Fills in x and the columns as a plot of the rows would, since the statistics need to know them. If x is an inner
// counter that starts again, `roles.index` gets all the counters.
PlotOptions settled(const Table& head, PlotOptions options, const StatsQuery& stats, std::size_t paths) {
  if (options.x.empty() && !options.by.empty() && !stats.derive.empty()) {
    options.x = options.by.back();
    options.by.pop_back();
  }
  PlotOptions of_rows{.kind = PlotKind::line, .x = options.x, .by = options.by, .mean = true, .roles = options.roles};
  std::erase_if(of_rows.by, [&](const std::string& key) { return !head.contains(key); });
  if (!head.contains(options.x) && !head.contains(options.x + std::string(mean_suffix))) of_rows.x.clear();
  const Roles roles = RoleReader(head, of_rows).roles(PlotKind::line);
  options.roles = {};
  options.by = union_of(options.by, with_labels_apart(head, of_rows, paths, stats.over).by);
  if (options.x.empty() && (roles.along == Along::rows || roles.along == Along::guess))
    fail(std::errc::invalid_argument,
         "no column is known to be the index; PlotOptions::x names the one along which to average");
  const bool goes_on_rising = !roles.outer.empty() && find_groups(head, roles.outer).first_rows.size() > 1 &&
                              rises_in_each(head, roles.x, union_of(roles.runs, of_rows.by));
  const bool is_along_x = options.x.empty() || !of_rows.x.empty();
  if (is_along_x && !roles.outer.empty() && !goes_on_rising) options.roles.index = union_of(roles.outer, {roles.x});
  if (is_along_x) options.x = roles.x;
  if (options.columns.empty() && stats.derive.empty()) {
    for (const auto& [name, is_drawn] : plottable_columns(head, of_rows)) {
      if (is_drawn && !is_among(stats.over, name)) options.columns.push_back(name);
    }
  }
  for (Names* names : {&options.columns, &options.right}) {
    for (std::string& name : *names) {
      if (head.contains(name + std::string(mean_suffix))) name += mean_suffix;
    }
  }
  return options;
}

class StatisticsPlot {
 public:
  StatisticsPlot(Files& files, const PlotPaths& drawn, const PlotOptions& options, const StatsQuery& asked)
      : files_(files),
        drawn_(drawn),
        query_(drawn.query),
        of_rows_(options),
        head_(first_rows(files, query_, {.x = query_.per_run.empty() ? "" : options.x, .by = options.by})),
        options_(settled(head_, options, asked, query_.paths.size())),
        stats_{.carry = asked.carry, .over = asked.over, .derive = asked.derive},
        condition_key_(drawn.conditions.empty() ? "" : unused_name(source_column, {&head_, 1})) {
    std::erase_if(options_.roles.index, [&](const std::string& name) { return is_among(asked.over, name); });
    stats_.by = union_of(union_of(options_.by, options_.roles.index), {options_.x});
    for (const std::string& name : union_of(options_.columns, options_.right)) {
      if (!is_derived(name)) measured_.push_back(name);
    }
    if (!measured_.empty())
      stats_.reducers = {"mean", band_name(options_.band == Band::none ? Band::sem : options_.band), "count"};
  }

  Plot picture(const PlotPaths& all) {
    const Table table = statistics(files_, drawn_);
    PlotOptions options = options_;
    options.columns = columns_to_draw(table);
    options.by = union_of(union_of({}, {condition_key_}), options.by);
    if (!options.roles.index.empty()) options.x.clear();  // so that it is counted on
    PlotRows rows = rows_of(table, options.roles);
    rows.survey = survey(table, options.by);
    rows.all_series = series_if_some_are_hidden(all, drawn_, [&](const Names& keys) {
      Files quiet = files_.for_another_thread([](const std::string& /*warning*/) {});
      PlotPaths unremarked = all;
      unremarked.query.remark = nullptr;
      return keys_in(rows_of(statistics(quiet, unremarked)), keys);
    });
    if (!stats_.over.empty()) rows.how = fmt::format("over {}", fmt::join(stats_.over, ", "));
    if (stats_.carry) rows.how = "with each run's last value carried on";
    Plot picture = plot_rows(rows, options);
    if (options.notes) note_runs_left_out(picture, {table}, query_);
    return picture;
  }

 private:
  bool is_derived(const std::string& name) const {
    return std::ranges::count(stats_.derive, name, &Query::Calculation::name) != 0;
  }

  Table statistics(Files& files, const PlotPaths& paths) const {
    Query query = paths.query;
    query.columns = measured_;
    if (query.sort.empty()) query.sort.assign(stats_.by.begin(), stats_.by.end());
    if (paths.conditions.empty()) return query_stats(files, query, stats_);
    std::vector<Table> parts;
    for (const std::string& condition : union_of({}, paths.conditions)) {
      query.paths.clear();
      for (std::size_t p = 0; p < paths.query.paths.size(); ++p) {
        if (paths.conditions.at(p) == condition) query.paths.push_back(paths.query.paths[p]);
      }
      parts.push_back(query_stats(files, query, stats_).with_column(condition_key_, condition));
    }
    return stack(parts);
  }

  Names columns_to_draw(const Table& table) const {
    if (std::ranges::any_of(options_.columns, [&](const std::string& name) { return is_derived(name); }))
      return options_.columns;
    Names names = table.names();
    std::erase_if(names, [&](const std::string& name) {
      return is_among(stats_.by, name) || (!is_derived(name) && !name.ends_with(mean_suffix));
    });
    return names;
  }

  // The columns of the rows that the statistics are made of.
  Names inputs(const Table& table) const {
    Names names;
    for (const std::string& name : table.names()) {
      if (name.ends_with(mean_suffix)) names.push_back(stat_of(name));
    }
    for (const Query::Calculation& derived : stats_.derive) {
      const Formula formula =
          parse_formula(derived.expression, [&](const std::string& name) { return head_.contains(name); });
      names = union_of(names, formula.columns(formula.last()));
    }
    names = union_of(names, {options_.x});
    std::erase_if(
        names, [&](const std::string& name) { return !head_.contains(name) || !is_plottable(source_of(head_, name)); });
    return names;
  }

  bool may_have_stopped_runs() const {
    const auto is_unfinished = [&](const std::string& path) {
      return state_of_run(files_, path).value_or(RunState::finished) != RunState::finished;
    };
    const auto has_states = [&](const std::string& name) { return source_of(head_, name).meta().contains(state_key); };
    return std::ranges::any_of(head_.names(), has_states) || std::ranges::any_of(query_.paths, is_unfinished);
  }

  // The rows are read once more, unless each run has one x and nothing has gone wrong.
  std::shared_ptr<const RunSurvey> survey(const Table& table, Names series) const {
    const std::string& x = options_.x;
    if (!head_.contains(x)) return nullptr;
    const bool has_spans =
        query_.per_run.empty() && is_plottable(source_of(head_, x)) && !head_.is_constant(head_.position(x));
    const auto has_failed = [&](const std::string& name) { return count_failed(table.column(name)) != 0; };
    if (!has_spans && std::ranges::none_of(table.names(), has_failed) && !may_have_stopped_runs()) return nullptr;
    PlotOptions of_rows{.x = x, .columns = measured_, .by = options_.by, .mean = true, .roles = of_rows_.roles};
    std::erase_if(of_rows.columns, [&](const std::string& name) { return !head_.contains(name); });
    std::erase_if(of_rows.by, [&](const std::string& key) { return !head_.contains(key); });
    const Roles roles = RoleReader(head_, of_rows).roles(PlotKind::line);
    std::erase(series, x);
    Names runs = stats_.over.empty() ? roles.runs : stats_.over;
    std::erase_if(runs, [&](const std::string& key) { return is_source_name(key) && !head_.contains(key); });
    const Names along = options_.roles.index.empty() ? Names{x} : options_.roles.index;
    Query unsorted = query_;
    unsorted.sort.clear();  // it is that of the statistics
    PlotScanner scanner(files_, unsorted, of_rows, head_, drawn_.conditions);
    scanner.keep_quiet();
    const PlotRows rows = scanner.rows();
    return std::make_shared<RunSurvey>(RunSurvey::of(rows, {.series = series,
                                                            .runs = runs,
                                                            .columns = inputs(table),
                                                            .counters = along,
                                                            .has_spans = has_spans,
                                                            .along = along,
                                                            .x_counts_rows = roles.x_counts_rows,
                                                            .carries = stats_.carry,
                                                            .states = rows.states}));
  }

  Files& files_;
  const PlotPaths& drawn_;
  const Query& query_;
  const PlotOptions& of_rows_;
  Table head_;
  PlotOptions options_;
  StatsQuery stats_;
  std::string condition_key_;
  Names measured_;
};

}  // namespace

Plot plot_of_statistics(Files& files, const PlotPaths& all, const PlotPaths& drawn, const PlotOptions& options,
                        const StatsQuery& stats) {
  return StatisticsPlot(files, drawn, options, stats).picture(all);
}

}  // namespace datafs::detail
