#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/plot/detail/selection.hpp"
#include "datafs/query/detail/nothing.hpp"
#include "datafs/query/detail/scan.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/sorting.hpp"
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

// A plot looks at the first path before it reads them all, and may read them again, which a pipe does not allow.
Files keeping_paths_open(Files& files, const Query& query) {
  if (query.paths.empty()) fail(std::errc::invalid_argument, "a query needs at least one path");
  Names kept = {query.paths.front()};
  std::ranges::copy_if(query.paths, std::back_inserter(kept), [](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::is_other(path, ignored);
  });
  return files.with_tables_open(kept);
}

// All the columns, and the elements of tensors that the options name.
void scan_quietly(Files& files, const Query& query, const PlotOptions& options,
                  const std::function<Consume(Batch&)>& prepare) {
  Scan scan(files, query, {.by = options.by, .is_quiet = true});
  for (const std::string& name : union_of(union_of(options.columns, options.right), {options.x})) {
    if (name.ends_with(']') && scan.has(name.substr(0, name.rfind('[')))) scan.plan().keys.push_back(name);
  }
  scan.run(prepare);
}

// The first batch that has any rows.
Table first_rows(Files& files, Query query, const PlotOptions& options) {
  query.burn_in = {};
  query.progress = nullptr;
  Table head;
  scan_quietly(files, query, options, [&](Batch& batch) -> Consume {
    return [&, table = batch.table] {
      if (head.rows() == 0) head = table.slice(0, PlotRows::head_rows);
      return head.rows() == 0;
    };
  });
  return head;
}

// Adds the columns that only other paths have, as missing. What is not numbers in every path is not numbers.
Table with_columns_of_all_paths(const Table& head, Files& files, Query query, const PlotOptions& options) {
  query.burn_in = {};
  query.where.clear();
  query.progress = nullptr;
  std::vector<Pinned> others;
  scan_quietly(files, query, options, [&](Batch& batch) -> Consume {
    return [&, own = batch.is_first ? batch.table : Table()] {
      for (std::size_t c = 0; c < own.columns(); ++c) {
        const Pinned& column = own.source(c);
        const auto agrees_with = [&](const Pinned& known) { return is_plottable(column) || !is_plottable(known); };
        if (head.contains(column.name) && agrees_with(source_of(head, column.name))) continue;
        const auto other = std::ranges::find(others, column.name, &Pinned::name);
        if (other != others.end() && agrees_with(*other)) continue;
        if (other != others.end()) others.erase(other);
        const Array blank = Array::blank(column.outline().dtype, head.rows(), column.outline().cell());
        others.emplace_back(Pinned::value(column.name, blank)).shared_meta = column.shared_meta;
      }
      return true;
    };
  });
  if (others.empty()) return head;
  std::vector<Pinned> all;
  for (std::size_t c = 0; c < head.columns(); ++c) {
    const Pinned& column = head.source(c);
    if (std::ranges::count(others, column.name, &Pinned::name) != 0) continue;
    all.emplace_back(Pinned::value(column.name, head.is_constant(c) ? column.elements() : head.column(c))).shared_meta =
        column.shared_meta;
  }
  all.insert(all.end(), others.begin(), others.end());
  return Table::of_values(std::move(all));
}

// Goes through the rows as often as a plot asks, and gives the warnings once.
class PlotScanner {
 public:
  PlotScanner(Files& files, const Query& query, const PlotOptions& options, const Table& head, const Names& conditions)
      : files_(files),
        query_(query),
        options_(options),
        head_(head),
        conditions_(conditions),
        condition_key_(conditions.empty() ? "" : unused_name(source_column, {&head, 1})) {}

  /// The column that has each path's condition, if they have any.
  const std::string& condition_key() const { return condition_key_; }

  bool scan(const Names& columns, const PlotRows::Reader& read) {
    Scan scan(files_, query_, plan_for(columns));
    bool goes_on = true;
    const auto unless_stopped = [&](PlotRows::InOrder use) -> Consume {
      return [&, use = std::move(use)] {
        goes_on = goes_on && use();
        if (!goes_on) scan.plan().is_quiet = true;
        return goes_on;
      };
    };
    scan.run([&](Batch& batch) {
      const Table table = completed(batch, columns);
      if (table.rows() <= PlotRows::rows_at_once(table)) return unless_stopped(read(table.loaded()));
      return unless_stopped([&, table] { return rows_of(table).scan(columns, read); });
    });
    has_warned_ = has_warned_ || goes_on;
    return goes_on;
  }

  Table whole() {
    Scan scan(files_, query_, plan_for(head_.names()));
    Stacker stacker;
    scan.run([&](Batch& batch) -> Consume {
      return [&, part = stacker.prepare(completed(batch, {}))] {
        stacker.add(part);
        return true;
      };
    });
    return query_.sort.empty() ? stacker.finish() : sorted_in_parts(stacker.finish(), query_.sort);
  }

 private:
  ScanPlan plan_for(const Names& columns) const {
    ScanPlan plan{.takes_all = false, .keys = columns, .by = options_.by, .is_quiet = has_warned_};
    std::erase(plan.keys, condition_key_);
    plan.measured = options_.columns.empty() ? plan.keys : head_.select(options_.columns).names();
    if (drops_first_rows(query_) && x_is_a_key()) plan.by = union_of(plan.by, {options_.x});
    return plan;
  }

  // If rows are averaged at each x, then each has its own burn-in, as in `stats --by`.
  bool x_is_a_key() const {
    if (!head_.contains(options_.x) || options_.kind == PlotKind::scatter) return false;
    const Names runs = RoleReader(head_, options_).roles(PlotKind::line).runs;
    return find_groups(head_, union_of(union_of(runs, options_.by), {options_.x})).first_rows.size() < head_.rows();
  }

  // With what the path lacks as missing.
  Table completed(const Batch& batch, const Names& columns) const {
    Table table = batch.table;
    if (table.columns() == 0) return table;
    if (!conditions_.empty()) table = table.with_column(condition_key_, conditions_.at(batch.path));
    for (const std::string& name : columns) {
      if (!table.contains(name)) table = table.with_column(name, std::numeric_limits<double>::quiet_NaN());
    }
    return table;
  }

  Files& files_;
  const Query& query_;
  const PlotOptions& options_;
  const Table& head_;
  const Names& conditions_;
  std::string condition_key_;
  bool has_warned_ = false;
};

Plot plot_of_rows(Files& files, const Query& query, const PlotOptions& options, const Names& conditions) {
  const Table head = query_plot_head(files, query, options);
  PlotScanner scanner(files, query, options, head, conditions);
  PlotRows rows{head, [&](const Names& columns, const PlotRows::Reader& read) { return scanner.scan(columns, read); },
                [&] { return scanner.whole(); }};
  PlotOptions of_conditions = options;
  if (!conditions.empty()) {
    rows.head = head.with_column(scanner.condition_key(), conditions.front());
    of_conditions.by.insert(of_conditions.by.begin(), scanner.condition_key());
  }
  if (!query.sort.empty()) rows = rows_of(scanner.whole());
  return doing("plot", query.paths.front(), [&] { return plot_rows(rows, of_conditions); });
}

// Fills in x and the columns as a plot of the rows would, since the statistics need to know them. If x is an inner
// counter that starts again, `roles.index` gets all the counters.
PlotOptions settled(Files& files, const Query& query, PlotOptions options, const StatsQuery& stats) {
  if (options.x.empty() && !options.by.empty() && !stats.derive.empty()) {
    options.x = options.by.back();
    options.by.pop_back();
  }
  const Table head = first_rows(files, query, {.by = options.by});
  PlotOptions of_rows{.kind = PlotKind::line, .x = options.x, .by = options.by, .mean = true, .roles = options.roles};
  std::erase_if(of_rows.by, [&](const std::string& key) { return !head.contains(key); });
  if (!head.contains(options.x) && !head.contains(options.x + std::string(mean_suffix))) of_rows.x.clear();
  const Roles roles = RoleReader(head, of_rows).roles(PlotKind::line);
  options.roles = {};
  if (options.x.empty() && (roles.along == Along::rows || roles.along == Along::guess))
    fail(std::errc::invalid_argument,
         "no column is known to be the index; PlotOptions::x names the one along which to average");
  const bool goes_on_rising = !roles.outer.empty() && find_groups(head, roles.outer).first_rows.size() > 1 &&
                              rises_in_each(head, roles.x, union_of(roles.runs, of_rows.by));
  if (options.x.empty() && !roles.outer.empty() && !goes_on_rising)
    options.roles.index = union_of(roles.outer, {roles.x});
  if (options.x.empty() || !of_rows.x.empty()) options.x = roles.x;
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

Plot sweep_plot(Files& files, Query query, PlotOptions options, const StatsQuery& asked) {
  std::erase_if(options.roles.index, [&](const std::string& name) { return is_among(asked.over, name); });
  StatsQuery stats{.by = union_of(union_of(options.by, options.roles.index), {options.x}),
                   .over = asked.over,
                   .derive = asked.derive};
  const auto is_derived = [&](const std::string& name) {
    return std::ranges::count(stats.derive, name, &Query::Calculation::name) != 0;
  };
  const bool names_derived = std::ranges::any_of(options.columns, is_derived);
  std::ranges::remove_copy_if(union_of(options.columns, options.right), std::back_inserter(query.columns), is_derived);
  if (!query.columns.empty())
    stats.reducers = {"mean", band_name(options.band == Band::none ? Band::sem : options.band), "count"};
  if (query.sort.empty()) query.sort.assign(stats.by.begin(), stats.by.end());
  const Table table = query_stats(files, query, stats);
  if (!names_derived) options.columns.clear();
  for (std::size_t c = stats.by.size(); !names_derived && c < table.columns(); ++c) {
    const std::string& name = table.source(c).name;
    if (is_derived(name) || name.ends_with(mean_suffix)) options.columns.push_back(name);
  }
  if (!options.roles.index.empty()) options.x.clear();  // so that it is counted on
  options.separate = true;                              // each is a quantity of its own
  Plot picture = plot(table, options);
  for (Panel& panel : picture.panels) {
    if (!stats.over.empty() && !panel.note.empty()) panel.note += fmt::format(" over {}", fmt::join(stats.over, ", "));
  }
  return picture;
}

}  // namespace

Table query_plot_head(Files& files, const Query& asked, const PlotOptions& options) {
  const Query query = with_hints(asked);
  Table head = first_rows(files, query, options);
  const auto is_there = [&](const std::string& name) {
    return head.contains(name) || head.contains(name + std::string(mean_suffix));
  };
  const Names named =
      union_of(union_of(union_of(options.columns, options.right), union_of(options.by, query.runs)), {options.x});
  if (query.paths.size() > 1 && (options.columns.empty() || !std::ranges::all_of(named, is_there)))
    head = with_columns_of_all_paths(head, files, query, options);
  const auto holds_text = [&](const std::string& name) {
    return source_of(head, name).outline().dtype == DType::string;
  };
  if (head.rows() == 0 || std::ranges::all_of(head.names(), holds_text))
    refuse_text_without_numbers(files, query, "plot");
  return head;
}

Plot query_plot(Files& all_files, const Query& asked, const PlotOptions& options, const StatsQuery& stats,
                const Names& conditions) {
  const Query query = with_hints(asked);
  Files files = keeping_paths_open(all_files, query);
  PlotOptions with_roles = options;
  with_roles.roles = {union_of(query.runs, options.roles.runs),
                      query.index.empty() ? options.roles.index : query.index};
  if (stats.over.empty() && stats.derive.empty()) return plot_of_rows(files, query, with_roles, conditions);
  return sweep_plot(files, query, settled(files, query, with_roles, stats), stats);
}

}  // namespace datafs
