#include "datafs/query/detail/plot_scanner.hpp"

#include "datafs/io/status.hpp"
#include "datafs/plot/detail/selection.hpp"
#include "datafs/table/detail/aggregator.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/sorting.hpp"
#include "datafs/table/detail/stacker.hpp"

namespace datafs::detail {
namespace {

constexpr const char* state_of_path = "(state)";

// Runs that were merged into one table have a column of their own.
std::string column_of_states(const Table& head, const Query& query) {
  for (std::size_t c = 0; c < head.columns() && query.paths.size() == 1; ++c) {
    if (is_text(head.source(c)) && head.source(c).meta().contains(state_key)) return head.source(c).name;
  }
  return state_of_path;
}

// A run has a value for each x, as it has for each group of `stats`.
Names keys_of_runs(const Query& query, const PlotOptions& options) {
  return query.per_run.empty() ? options.by : union_of(options.by, {options.x});
}

// All the columns, and the elements of tensors that the options name.
void scan_quietly(Files& files, const Query& query, const PlotOptions& options,
                  const std::function<Consume(Batch&)>& prepare) {
  Scan scan(files, query,
            {.by = keys_of_runs(query, options), .incomplete = IncompletePaths(), .is_drawn = true, .is_quiet = true});
  for (const std::string& name : union_of(union_of(options.columns, options.right), {options.x})) {
    if (name.ends_with(']') && scan.has(name.substr(0, name.rfind('[')))) scan.plan().keys.push_back(name);
  }
  scan.run(prepare);
}

}  // namespace

PlotPaths PlotPaths::drawn(Files& files) const {
  if (query.only.empty()) return *this;
  const std::vector<bool> is_wanted = paths_matching(files, query.paths, query.only, "Query::only");
  PlotPaths some{query};
  some.query.only.clear();
  some.query.paths.clear();
  some.query.globs.clear();
  some.query.with_source = query.with_source || query.paths.size() > 1;
  for (std::size_t p = 0; p < query.paths.size(); ++p) {
    if (!is_wanted[p]) continue;
    some.query.paths.push_back(query.paths[p]);
    if (query.globs.size() == query.paths.size()) some.query.globs.push_back(query.globs[p]);
    if (!conditions.empty()) some.conditions.push_back(conditions.at(p));
  }
  return some;
}

decltype(PlotRows::all_series) series_if_some_are_hidden(const PlotPaths& all, const PlotPaths& drawn,
                                                         decltype(PlotRows::all_series) find) {
  if (all.query.paths.size() == drawn.query.paths.size()) return nullptr;
  return [find = std::move(find)](const Names& keys) {
    try {
      return find(keys);
    } catch (const Error&) {
      return Numbering();
    }
  };
}

Table first_rows(Files& files, Query query, const PlotOptions& options) {
  query.burn_in = {};
  query.weight.clear();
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

Table with_columns_of_all_paths(const Table& head, Files& files, Query query, const PlotOptions& options) {
  query.burn_in = {};
  query.where.clear();
  query.weight.clear();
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

void note_runs_left_out(Plot& picture, const std::vector<Table>& counts, const Query& query) {
  const auto total_of = [&](const std::string& name) {
    std::int64_t total = 0;
    for (const Table& table : counts) {
      for (const std::int64_t count : table.contains(name) ? table.column<std::int64_t>(name) : View<std::int64_t>())
        total += count;
    }
    return total;
  };
  const auto runs = [](std::int64_t count) { return count == 1 ? "run" : "runs"; };
  const std::int64_t unfinished = total_of("unfinished");
  const std::int64_t changed = query.per_run.empty() ? 0 : total_of("changed");
  for (Panel& panel : picture.panels) {
    Names notes = {panel.note};
    if (changed != 0) notes.push_back("without runs whose setting changed");
    if (unfinished != 0) notes.push_back(fmt::format("without {} unfinished {}", unfinished, runs(unfinished)));
    for (const Query::Calculation& value : query.per_run) {
      const std::int64_t never = total_of(value.name + "/never");
      if (never != 0 && std::ranges::count(panel.curves, value.name, &Curve::column) != 0)
        notes.push_back(fmt::format("{} {} never had a value of {}", never, runs(never), value.name));
    }
    panel.note = joined_notes(notes);
  }
}

PlotScanner::PlotScanner(Files& files, const Query& query, const PlotOptions& options, const Table& head,
                         const Names& conditions)
    : files_(files),
      query_(query),
      options_(options),
      head_(head),
      conditions_(conditions),
      condition_key_(conditions.empty() ? "" : unused_name(source_column, {&head, 1})) {}

PlotRows PlotScanner::rows() {
  PlotRows rows{conditions_.empty() ? head_ : head_.with_column(condition_key_, conditions_.front()),
                [this](const PlotRows::Wanted& wanted, const PlotRows::Reader& read) { return scan(wanted, read); },
                [this] { return whole(); }};
  const std::string states = column_of_states(head_, query_);
  if (!query_.sort.empty()) rows = sorted_rows(states);
  rows.states = states;
  if (has_grid(query_) && query_.per_run.empty()) rows.how = how_interpolated(query_.grid.column);
  rows.are_runs = !query_.per_run.empty();
  rows.is_weight_asked_for = !query_.weight.empty();
  if (rows.is_weight_asked_for || !head_.schema().names(Role::weight).empty())
    rows.weight = Scan(files_, query_, {.takes_all = false, .reduces = true}).weight();
  return rows;
}

// Only a scan may see the column that is added for the states.
PlotRows PlotScanner::sorted_rows(const std::string& states) {
  const Table all = whole({states});
  Names own = all.names();
  std::erase(own, state_of_path);
  PlotRows rows = rows_of(all.select(own), options_.roles);
  rows.scan = rows_of(all, options_.roles).scan;
  return rows;
}

bool PlotScanner::scan(const PlotRows::Wanted& wanted, const PlotRows::Reader& read) {
  Scan scan(files_, query_, plan_for(wanted));
  bool goes_on = true;
  const auto unless_stopped = [&](PlotRows::InOrder use) -> Consume {
    return [&, use = std::move(use)] {
      goes_on = goes_on && use();
      if (!goes_on) scan.plan().is_quiet = true;
      return goes_on;
    };
  };
  scan.run([&](Batch& batch) {
    const Table table = counted_once(completed(batch, wanted.columns), wanted);
    const PlotBatch rows{table, batch.is_first, wanted.runs ? batch.runs : Names()};
    if (rows.table.rows() <= PlotRows::rows_at_once(rows.table))
      return unless_stopped(read({rows.table.loaded(), rows.starts_path, rows.runs}));
    return unless_stopped([&, rows] { return read_in_slices(rows, read); });
  });
  has_warned_ = has_warned_ || goes_on;
  incomplete_ = scan.plan().incomplete;
  if (goes_on) left_out_ = scan.left_out();
  return goes_on;
}

Table PlotScanner::whole(const Names& more) {
  Scan scan(files_, query_, plan_for({union_of(head_.names(), more)}));
  Stacker stacker;
  scan.run([&](Batch& batch) -> Consume {
    return [&, part = stacker.prepare(completed(batch, more))] {
      stacker.add(part);
      return true;
    };
  });
  left_out_ = scan.left_out();
  return query_.sort.empty() ? stacker.finish() : sorted_in_parts(stacker.finish(), query_.sort);
}

ScanPlan PlotScanner::plan_for(const PlotRows::Wanted& wanted) const {
  ScanPlan plan{.takes_all = false,
                .keys = wanted.columns,
                .by = keys_of_runs(query_, options_),
                .incomplete = incomplete_,
                .needs_runs = wanted.runs,
                .doubts_settings = wanted.reduces && options_.mean && !query_.per_run.empty() && conditions_.empty(),
                .reduces = wanted.reduces || !query_.per_run.empty(),
                .is_drawn = true,
                .draws_means = options_.mean || !options_.by.empty(),
                .marks_steps = !wanted.counted.empty(),
                .is_quiet = has_warned_};
  plan.needs_state = std::erase(plan.keys, state_of_path) != 0;
  std::erase(plan.keys, condition_key_);
  std::erase(plan.keys, calculated_weight);
  plan.measured = options_.columns.empty() ? plan.keys : head_.select(options_.columns).names();
  if (drops_first_rows(query_) && x_is_a_key()) plan.by = union_of(plan.by, {options_.x});
  // The scan refuses groups that would mix the rounds of a counter, so it must know which counters keep them apart.
  const Names index = head_.schema(options_.roles).index;
  const bool has_counter = std::ranges::find_first_of(plan.by, index) != plan.by.end();
  for (const std::string& name : has_counter&& query_.per_run.empty() ? index : Names()) {
    if (is_among(plan.keys, name)) plan.by = union_of(plan.by, {name});
  }
  return plan;
}

// If rows are averaged at each x, then each has its own burn-in, as in `stats --by`.
bool PlotScanner::x_is_a_key() const {
  if (!head_.contains(options_.x) || options_.kind == PlotKind::scatter) return false;
  const Roles roles = RoleReader(head_, options_).roles(PlotKind::line);
  const Names keys = union_of(union_of(roles.runs, options_.by), union_of(roles.outer, {options_.x}));
  return find_groups(head_, keys).first_rows.size() < head_.rows();
}

// With what the path lacks as missing.
Table PlotScanner::completed(const Batch& batch, const Names& columns) const {
  Table table = batch.table;
  if (table.columns() == 0) return table;
  if (!conditions_.empty()) table = table.with_column(condition_key_, conditions_.at(batch.path));
  if (is_among(columns, state_of_path)) table = table.with_column(state_of_path, batch.state);
  for (const std::string& name : columns) {
    if (!table.contains(name)) table = table.with_column(name, std::numeric_limits<double>::quiet_NaN());
  }
  return table;
}

}  // namespace datafs::detail
