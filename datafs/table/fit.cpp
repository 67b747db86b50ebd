#include "datafs/table/fit.hpp"

#include <numeric>

#include "datafs/base/default_floats.hpp"
#include "datafs/model/detail/names.hpp"
#include "datafs/stats/detail/parallel.hpp"
#include "datafs/table/detail/frames.hpp"
#include "datafs/table/detail/keys.hpp"
#include "datafs/table/detail/model.hpp"
#include "datafs/table/detail/runs.hpp"
#include "datafs/table/detail/steps.hpp"

namespace datafs {

using namespace detail;

namespace {

struct GroupFit {
  FitModel::Fit fit;
  /// Why there is none.
  std::optional<Error> error;
};

// Throws only if all fail, or for what is no fault of a group's numbers.
std::vector<GroupFit> fit_each_group(const FitModel& model, const Table& table, const GroupedRows& groups,
                                     const FitOptions& options) {
  std::vector<GroupFit> fits(groups.ranges.size());
  parallel_for(fits.size(), [&](std::size_t group) {
    const DefaultFloats floats;
    const RowRange range = groups.ranges[group];
    try {
      fits[group].fit = model.fit(table.slice(range.begin, range.end), model.kind_of_rows());
    } catch (const Error& error) {
      if (options.by.empty() || !error.action().empty() || error.code() != std::errc::argument_out_of_domain) throw;
      fits[group].error = error;
    }
  });
  const std::optional<Error>& first = fits.front().error;
  if (first && std::ranges::all_of(fits, [](const GroupFit& one) { return one.error.has_value(); }))
    detail::raise(first->code(), fmt::format("for {}, {}", keys_text(table, options.by, 0), first->reason()));
  return fits;
}

// What all the ranks of a job share at a step is one point, and not one for each rank.
Table with_global_steps_once(const Table& table, const Names& columns, const Names& by) {
  const RunKeys keys = run_keys(table, run_columns(table), by);
  if (!keys.has_parts()) return table;
  const StepSurvey survey(table, keys);
  if (!std::ranges::all_of(union_of(columns, by), [&](const auto& name) { return survey.is_global(name); }))
    return table;
  const Steps steps{.numbers = survey.mark(columns.front(), true).elements()};
  const std::vector<std::size_t> firsts = steps.first_rows(table.column(columns.front()));
  return table.filter([&](std::size_t row) { return firsts[row] == row; });
}

void warn_of_fits(const std::vector<GroupFit>& fits, const std::function<std::string(std::size_t)>& name_of,
                  const FitOptions& options) {
  static const Caveat failed = {"a group cannot be fitted, and has NaN", nullptr};
  static const Caveat widened = {"successive steps miss the model alike, so the errors are widened for that", nullptr};
  static const Caveat correlated = {
      "neighbouring rows miss the model alike, so it does not suit them, or they are correlated and the errors are too "
      "small",
      nullptr};
  static const Caveat far_off = {
      "chi2 is far above dof, so the model does not suit the rows, or their errors are too small", nullptr};
  Warnings warnings;
  for (std::size_t group = 0; group < fits.size(); ++group) {
    const FitModel::Fit& one = fits[group].fit;
    const auto place = [&] { return name_of(group); };
    if (const std::optional<Error>& error = fits[group].error) {
      warnings.add(failed, [&] { return fmt::format("{} ({})", place(), error->reason()); });
    } else if (one.has_errors && one.found.sum_of_squares > 3 * static_cast<double>(one.dof) + 20) {
      warnings.add(far_off, place);
    } else if (one.is_correlated) {
      warnings.add(one.is_widened ? widened : correlated, place);
    }
  }
  if (options.warn) warnings.report(options.warn);
}

}  // namespace

Table fit(const Table& all, const FitOptions& options) {
  return doing("fit", options.model, [&] {
    const FitModel model(all, options);
    const Table table =
        with_global_steps_once(frames_as_rows(all, union_of(model.columns(), options.by)), model.columns(), options.by);
    if (table.rows() == 0) fail(std::errc::argument_out_of_domain, "there are no rows");
    const GroupedRows groups = rows_by_group(table, options.by);
    Table used = table.select(union_of(union_of(options.by, model.columns()), run_columns(table)));
    used = (groups.rows.empty() ? used : used.take(groups.rows)).loaded();
    const std::vector<GroupFit> fits = fit_each_group(model, used, groups, options);

    std::vector<std::size_t> first_rows;
    std::ranges::transform(groups.ranges, std::back_inserter(first_rows), &RowRange::begin);
    const auto name_of = [&](std::size_t group) {
      return options.by.empty() ? fmt::format("'{}'", options.model) : keys_text(used, options.by, first_rows[group]);
    };
    warn_of_fits(fits, name_of, options);
    std::vector<Pinned> columns;
    for (const std::string& key : options.by) {
      columns.push_back(Pinned::value(key, used.column(key).take(first_rows)));
      columns.back().shared_meta = used.source(used.position(key)).shared_meta;
    }
    const auto add = [&](const std::string& name, auto of_fit) -> Pinned& {
      if (std::ranges::count(columns, name, &Pinned::name) != 0)
        fail(Errc::bad_name, "the result would have two columns '{}'; give the parameter another name", name);
      std::vector<decltype(of_fit(fits.front().fit))> values;
      std::vector<std::size_t> rows;
      for (const GroupFit& one : fits) {
        rows.push_back(one.error ? Array::no_row : values.size());
        if (!one.error) values.push_back(of_fit(one.fit));
      }
      return columns.emplace_back(Pinned::value(name, Array(std::move(values)).take(rows)));
    };
    for (std::size_t i = 0; i < model.parameters().size(); ++i) {
      const std::string& name = model.parameters()[i];
      add(name, [&](const FitModel::Fit& one) { return one.found.parameters[i]; });
      declare(add(name + "/err", [&](const FitModel::Fit& one) { return one.error_of(i); }), Role::error, name);
    }
    add("chi2", [](const FitModel::Fit& one) { return one.found.sum_of_squares; });
    add("dof", [](const FitModel::Fit& one) { return static_cast<std::int64_t>(one.dof); });
    return Table::of_values(std::move(columns));
  });
}

}  // namespace datafs
