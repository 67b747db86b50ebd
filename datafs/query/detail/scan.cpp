#include "datafs/query/detail/scan.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/base/default_floats.hpp"
#include "datafs/base/text.hpp"
#include "datafs/catalog/detail/path_pattern.hpp"
#include "datafs/io/archive/braces.hpp"
#include "datafs/io/ranks/job_folder.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/query/detail/compared_runs.hpp"
#include "datafs/stats/threads.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/select.hpp"
#include "datafs/table/detail/units.hpp"

namespace datafs::detail {
namespace {

// A reader warns on whichever thread is using it. That goes to the step in hand, and so keeps its place among the rows.
class GatheredWarnings {
 public:
  GatheredWarnings() : outer_(std::exchange(current, &found)) {}
  GatheredWarnings(const GatheredWarnings&) = delete;
  GatheredWarnings& operator=(const GatheredWarnings&) = delete;
  ~GatheredWarnings() { current = outer_; }

  static void add(const std::string& message) {
    if (current == nullptr) return print_warning("warning: " + message);
    current->add(message);
  }

  Warnings found;

 private:
  static inline thread_local Warnings* current = nullptr;
  Warnings* outer_;
};

// What one thread opens paths with.
struct Opener {
  Files files;
  ParameterCache parameters;
};

// Which columns there are is not known yet, so `a/b` counts both as one name and as two.
void add_columns_of(const std::string& expression, std::vector<std::string>& names) try {
  for (const bool divides : {false, true}) {
    const Formula formula = parse_formula(expression, [=](const std::string& /*name*/) { return divides; });
    std::ranges::move(formula.columns(formula.last()), std::back_inserter(names));
  }
} catch (const Error&) {
  return;  // the path that it is parsed for says why
}

Names named_columns(const Query& query, const ScanPlan& plan) {
  Names names = union_of(plan.columns, {query.grid.column});
  for (const auto* more : {&plan.keys, &plan.by, &plan.over, &query.runs, &query.index, &query.total})
    names.insert(names.end(), more->begin(), more->end());
  Names expressions = union_of(plan.expressions, {query.where, query.weight});
  for (const auto* calculations : {&query.calc, &query.per_run})
    std::ranges::transform(*calculations, std::back_inserter(expressions), &Query::Calculation::expression);
  for (const std::string& expression : expressions) add_columns_of(expression, names);
  return names;
}

// It need not be exact: a column that it leaves out is read when it is used.
ColumnFilter likely_columns(const Query& query, const ScanPlan& plan, const Names& named) {
  if ((plan.columns.empty() && plan.takes_all) || !query.join.path.empty() || !query.total.empty()) return nullptr;
  return [wanted = Selector(named)](const std::string& name) {
    return wanted.selects(name) || conventional_role(name) != Role::measure || may_be_steps(name);
  };
}

// Whether the paths are taken together, and nothing says whether they are runs or parts.
bool pools_unknown_paths(const Query& query, const ScanPlan& plan) {
  const Names keys = union_of(plan.by, plan.over);
  const bool has_keys_of_paths = !query.with.empty() || !query.from_path.empty() || !query.join.path.empty();
  const bool tells_apart =
      is_among(keys, source_column) || is_among(keys, glob_column) || (has_keys_of_paths && !keys.empty());
  const bool is_settled = query.parts || !query.runs.empty() || query.restarts == Query::Restarts::keep;
  return plan.reduces && query.paths.size() > 1 && !tells_apart && !is_settled;
}

}  // namespace

std::vector<bool> paths_matching(Files& files, const Names& paths, const Names& globs, std::string_view option) {
  const auto normal = [](const std::string& path) {
    const std::string whole = path + '/';
    const bool is_normal = whole.find("./") == std::string::npos && whole.find("//") == std::string::npos;
    return is_normal ? whole : std::filesystem::path(whole).lexically_normal().string();
  };
  std::vector<bool> matches(paths.size());
  if (globs.empty()) return matches;
  std::set<std::string> known, wanted;
  for (const std::string& path : paths) known.insert(normal(path));
  for (const std::string& glob : globs) {
    // Paths that are only listed need not be opened.
    const auto is_known = [&](const std::string& path) { return known.contains(normal(path)); };
    const Names listed = is_known(glob) ? Names{glob} : doing("open", glob, [&] { return expand_braces(glob); });
    for (const std::string& path : std::ranges::all_of(listed, is_known) ? listed : files.glob(glob)) {
      if (!known.contains(*wanted.insert(normal(path)).first))
        fail(std::errc::invalid_argument, "{} names {}, which is not among the paths", option, path);
    }
  }
  for (std::size_t p = 0; p < paths.size(); ++p) matches[p] = wanted.contains(normal(paths[p]));
  return matches;
}

void remark(const Files& files, const Query& query, const std::string& message) {
  if (query.remark) return query.remark(message);
  files.warn(message);
}

void report(const Warnings& warnings, const Files& files) {
  warnings.report([&](const std::string& message) { files.warn(message); });
}

Scan::Scan(Files& files, const Query& query, ScanPlan plan, std::size_t first)
    : files_(files), query_(query), setup_{query, std::move(plan)} {
  const DefaultFloats floats;
  if (query.paths.empty()) fail(std::errc::invalid_argument, "a query needs at least one path");
  if (has_grid(query)) setup_.grid = values_of_grid(query.grid);
  refuse_ranks_as_runs(files, query.paths);
  if (query.progress) query.progress(0, query.paths.size());
  for (const std::string& pattern : query.from_path)
    std::ranges::move(fields_of_paths(pattern, query.paths), std::back_inserter(setup_.path_fields));
  const Names named = named_columns(query, setup_.plan);
  if (is_among(named, glob_column) && query.globs.size() == query.paths.size())
    setup_.path_fields.push_back(Pinned::value(glob_column, without_shared_names(query.globs)));
  if (query.parts) setup_.parts = parts_of_runs(query, setup_.path_fields);
  for (std::size_t position = 0; position < query.paths.size(); ++position) {
    if (!query.parts || !setup_.parts[position].empty()) positions_.push_back(position);
  }
  setup_.may_be_parts = pools_unknown_paths(query, setup_.plan);
  if (!query.join.path.empty()) setup_.joiner.emplace(files, query);
  if (query.flatten && !query.per_run.empty())
    fail(std::errc::invalid_argument,
         "Query::flatten does not go with Query::per_run, whose reducers take whole tensors");
  setup_.is_named = [wanted = Selector(named)](const std::string& name) { return wanted.selects(name); };
  setup_.judges_paths = !setup_.plan.incomplete && judges_paths(files, query);
  if (!setup_.judges_paths) setup_.likely_columns = likely_columns(query, setup_.plan, named);
  setup_.names_state = is_among(named, state_column);
  setup_.paths_share_a_name = std::ranges::all_of(query.paths, [&](const std::string& path) {
    return last_name_of_column(path) == last_name_of_column(query.paths.front());
  });
  ParameterCache parameters;
  if (first == 0) first = path_at(0);
  first_ = std::make_shared<PathRows>(setup_, first, files, parameters);
  setup_.label = first_->choose_label();
  setup_.units = first_->units();
  if (first != 0 && !setup_.units.empty()) {
    setup_.units.clear();
    setup_.units = PathRows(setup_, 0, files, parameters).units();
    first_ = std::make_shared<PathRows>(setup_, first, files, parameters);
  }
  if (query.per_run.empty()) weight_ = first_->weight();
}

std::size_t Scan::path_at(std::size_t job) const {
  return positions_[setup_.plan.backward ? positions_.size() - 1 - job : job];
}

Job Scan::job_of(const std::shared_ptr<PathRows>& rows, const std::function<Consume(Batch&)>& prepare) {
  rows->bind();
  const auto of_step = [this, rows, &prepare](std::size_t step) -> Consume {
    const GatheredWarnings gathered;
    Batch batch = rows->batch(setup_.plan.backward ? rows->batches() - 1 - step : step);
    RunSteps steps = rows->steps_of_runs(batch);
    Consume use = prepare(batch);
    batch.warnings.merge(gathered.found);
    if (setup_.judges_paths) reaches_[batch.path] = std::move(rows->findings().reach);
    return [this, found = step == 0 ? std::optional(rows->findings()) : std::nullopt, path = batch.path,
            use = std::move(use), warnings = std::move(batch.warnings), dropped = batch.burn_in,
            rounds = std::move(batch.rounds), left_out = std::move(batch.left_out), steps = std::move(steps)] {
      if (found) take_in(*found, query_.paths[path]);
      rounds_.go_on(rounds);
      compare_steps(steps);
      if (left_out.rows() != 0) left_out_.push_back(left_out);
      warnings_.merge(warnings);
      burn_in_.merge(dropped);
      return use() || !has_found_all_names();
    };
  };
  return {rows->batches(), of_step, rows->bytes_held()};
}

// Which runs are incomplete is known only once all are read. Each path is one small batch, so what is made of it waits
// until then, and only that of an incomplete one is made anew.
void Scan::judge_and_consume(const std::function<Job(std::size_t, std::size_t)>& open,
                             const std::function<void(std::size_t)>& progress) {
  std::vector<Consume> waiting;
  const auto open_to_wait = [&](std::size_t job, std::size_t worker) {
    Job opened = open(job, worker);
    opened.prepare = [&waiting, prepare = std::move(opened.prepare)](std::size_t step) -> Consume {
      return [&waiting, use = prepare(step)] {
        waiting.push_back(use);
        return true;
      };
    };
    return opened;
  };
  reaches_.resize(query_.paths.size());
  run_in_order(positions_.size(), open_to_wait, progress);
  setup_.judges_paths = false;
  const IncompletePaths& incomplete =
      setup_.plan.incomplete.emplace(incomplete_paths(files_, query_, std::exchange(reaches_, {})));
  for (std::size_t job = 0; job < waiting.size(); ++job) {
    if (incomplete.contains(path_at(job))) waiting[job] = open(job, 0).prepare(0);
    if (!std::exchange(waiting[job], nullptr)()) return;
  }
}

void Scan::run(const std::function<Consume(Batch&)>& prepare) {
  const DefaultFloats floats;
  std::vector<std::optional<Opener>> openers(max_threads());
  const auto open = [&](std::size_t job, std::size_t worker) {
    if (job == 0 && first_) return job_of(std::exchange(first_, nullptr), prepare);
    std::optional<Opener>& slot = openers.at(worker);
    Opener& opener = slot ? *slot : slot.emplace(Opener{files_.for_another_thread(GatheredWarnings::add), {}});
    const GatheredWarnings gathered;
    const auto rows = std::make_shared<PathRows>(setup_, path_at(job), opener.files, opener.parameters);
    Job opened = job_of(rows, prepare);
    rows->findings().warnings.merge(gathered.found);
    return opened;
  };
  const auto progress = [&](std::size_t done) {
    if (query_.progress) query_.progress(done, positions_.size());
  };
  if (setup_.judges_paths) {
    judge_and_consume(open, progress);
  } else {
    run_in_order(positions_.size(), open, progress);
  }
  progress(positions_.size());
  check_names_were_found();
  if (setup_.may_be_parts && spans_.size() == positions_.size()) refuse_chain_of_parts(spans_, query_);
  if (setup_.plan.is_quiet) return;
  if (setup_.joiner) {
    Names paths;
    for (std::size_t job = 0; job < paths_read_; ++job) paths.push_back(query_.paths[path_at(job)]);
    setup_.joiner->warn_of_unmatched(paths, warnings_);
  }
  report(warnings_, files_);
  if (const Names pooled = settings_.names(); !pooled.empty()) {
    remark(files_, query_,
           fmt::format("the runs of a group also differ in {0}, and its mean and error go across that; to keep them "
                       "apart, add {0} to StatsQuery::by",
                       fmt::join(pooled, ",")));
  }
  if (abandoned_rows_ != 0)
    remark(files_, query_, fmt::format("{} rows are left out, as later ones repeat their steps", abandoned_rows_));
  if (drops_first_rows(query_)) remark(files_, query_, burn_in_.summary());
}

Table Scan::first_path_alone(const std::string& label) {
  if (!setup_.label.empty()) setup_.label = label;
  setup_.plan.whole_paths = true;
  first_->bind();
  return first_->batch(0).table;
}

void Scan::take_in(const PathFindings& found, const std::string& path) {
  ++paths_read_;
  settings_.add(found.settings);
  abandoned_rows_ += found.abandoned_rows;
  if (!found.span || (!spans_.empty() && spans_.back().first == found.span->first)) setup_.may_be_parts = false;
  if (found.span) spans_.push_back(*found.span);
  rounds_ = {};
  if (!is_weighted_) is_weighted_ = found.is_weighted;
  if (*is_weighted_ != found.is_weighted) {
    fail(std::errc::invalid_argument,
         "only one of {} and {} declares a weight; name it with Query::weight, or give that 1 to weigh nothing",
         query_.paths.front(), path);
  }
  warnings_.merge(found.warnings);
  for (const std::string& name : found.lacked) {
    lacked_[name] = {lacked_[name].paths + 1, found.columns};
    warnings_.add(fmt::format("'{}' is missing", name), path);
  }
  for (const auto& [wanted, is_exact] : found.globs) {
    if (globs_.try_emplace(wanted, is_exact).first->second == is_exact) continue;
    warnings_.add(fmt::format(
        "'{}' is a column in some paths, and a glob in the others; for that column alone, put \\ before each wildcard",
        wanted));
  }
  for (const ParameterPlace& place : found.parameters) {
    const ParameterPlace& first = parameters_.try_emplace(place.name, place).first->second;
    if (place.height == first.height) continue;
    warnings_.add(fmt::format("'{}' is {} for the first path, but is at another level", place.name, first.path), path);
  }
  for (const Pinned& column : found.with_units) check_units(column, path);
}

void Scan::compare_steps(const RunSteps& steps) {
  if (alignment_.steps_differ()) return;
  for (const auto& [group, own] : steps.runs) alignment_.add_run({group}, own);
  if (!alignment_.steps_differ()) return;
  warnings_.add(fmt::format(
      "the runs have few values of '{0}' in common, so many groups lack some runs; Query::grid '{0}=FROM:TO:STEP' "
      "interpolates them onto common ones",
      steps.column));
}

void Scan::check_units(const Pinned& column, const std::string& path) {
  const Meta& meta = column.meta();
  const auto& [first, first_path] = units_.try_emplace(column.name, meta, path).first->second;
  std::optional<std::string> why = why_incomparable(first, meta);
  if (!why && has_unit(first) && has_unit(meta) && first["unit"] != meta["unit"]) {
    why = fmt::format("its unit is {} in one and {} in the other; to convert them, begin with a path that has it",
                      first["unit"].as<std::string>(), meta["unit"].as<std::string>());
  }
  if (!why) return;
  if (setup_.plan.pools) {
    fail(Errc::wrong_type, "'{}' of {} cannot be taken together with that of {}: {}", column.name, first_path, path,
         *why);
  }
  warnings_.add(fmt::format("'{}' does not compare with that of {}, as {},", column.name, first_path, *why), path);
}

bool Scan::has_found_all_names() const {
  return std::ranges::all_of(query_.with, [&](const std::string& name) { return parameters_.contains(name); }) &&
         std::ranges::none_of(lacked_, [&](const auto& name) { return name.second.paths == paths_read_; });
}

void Scan::check_names_were_found() const {
  for (const std::string& name : query_.with) {
    if (!parameters_.contains(name)) fail_no_parameters(name, query_.paths.front());
  }
  for (const auto& [name, lacked] : lacked_) {
    if (lacked.paths != paths_read_) continue;
    try {
      fail_no_column(name, lacked.columns, query_.where);
    } catch (const Error& error) {
      const Names usual = query_.with.empty() ? first_usual_parameters(files_, query_.paths) : Names();
      if (usual.empty()) throw;
      throw Error(error.code(), error.action(), error.path(),
                  fmt::format("{}; Query::with {} adds each run's parameters", error.reason(), usual.front()));
    }
  }
}

}  // namespace datafs::detail
