#include "shell/browse/runs_view.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "datafs/io/format.hpp"
#include "shell/aligned.hpp"
#include "shell/browse/operands.hpp"
#include "shell/queries.hpp"

namespace datafs::shell {
namespace {

void copy_options(const Call& from, Call& to, std::initializer_list<const char*> options) {
  for (const char* option : options) {
    if (from.has(option)) to.options[option] = from.values(option);
  }
}

void copy_options_of_rows(const Call& from, Call& to) {
  copy_options(from, to, {"burn-in", "weight", "where", "calc", "total", "runs", "index", "restarts", "grid"});
}

bool is_empty_column(const Array& column) {
  for (std::size_t row = 0; row < column.rows(); ++row) {
    const bool is_blank = column.dtype() == DType::string && column.text(row).empty();
    if (!column.is_missing(row) && !is_blank) return false;
  }
  return true;
}

// Such as `lr0.1_s*.zip`.
std::string pattern_of(std::string_view run) {
  const auto [begin, end] = own_part(run);
  return escaped_glob(run.substr(0, begin)) + (begin != end ? "*" : "") + escaped_glob(run.substr(end));
}

}  // namespace

RunsView::RunsView(std::string folder, const Runs& runs, const Call& call, Files& files, RunGlobs& globs)
    : folder_(std::move(folder)),
      runs_(runs),
      call_(call),
      files_(files),
      globs_(globs),
      values_(runs, call),
      shown_(runs_view(runs.table, query_of(listing(), {}))) {
  const auto set_of = [&](const char* option) {
    const std::vector<std::string> names = call.values(option);
    return std::set<std::string, std::less<>>(names.begin(), names.end());
  };
  const auto picked = set_of("pick");
  auto dropped = set_of("drop");
  const View<std::string> all(runs.table.column(Runs::source_place));
  for (std::size_t row = 0; row < all.rows(); ++row) {
    if (!runs.has_table[row]) dropped.emplace(all[row]);
  }
  for (const std::string_view run : View<std::string>(shown_.column(Runs::source_place)))
    is_chosen_.push_back((picked.empty() || picked.contains(run)) && !dropped.contains(run));
  groups_ = call.has("group") ? call.values("group") : usual_keys(runs, call.list("runs"));
  std::erase(groups_, "");
}

Call RunsView::values_query(const Runs& runs, const Call& call) {
  Call query;
  const std::vector<std::string> texts = RunValues(runs, call).texts_beside_last_values();
  if (texts.empty()) return query;
  query.options["per-run"] = texts;
  copy_options_of_rows(call, query);
  return query;
}

bool RunsView::groups_by(const std::string& key) const { return std::ranges::count(groups_, key) != 0; }

bool RunsView::keeps_runs_apart() const { return groups_by(runs_.name_at(Runs::source_place)); }

// Until one has, the runs are ranked as they stand.
bool RunsView::has_none_finished() const {
  const View<std::string> states(shown_.column(Runs::state_place));
  const View<std::string> problems(shown_.column(Runs::problem_place));
  for (std::size_t row = 0; row < states.rows(); ++row) {
    const bool has_finished = states[row].empty() ? problems[row] != Runs::incomplete : states[row] == "finished";
    if (is_chosen_[row] && has_finished) return false;
  }
  return true;
}

std::string RunsView::doubt() const {
  if (call_.has("group")) return "";
  return keeps_runs_apart() ? unlike_runs_message : describe_retries(runs_, call_.list("runs"));
}

Call RunsView::listing() const {
  Call call = values_query(runs_, call_);
  call.options.erase("where");
  call.operands = {folder_};
  call.options["table"] = {runs_.chosen_table};
  if (call_.has("with")) call.options["with"] = call_.values("with");
  if (call_.has("runs-where")) call.options["where"] = call_.values("runs-where");
  if (call_.has("runs-sort")) call.options["sort"] = call_.values("runs-sort");
  return call;
}

bool RunsView::listing_gives_its_values() const {
  const Call values = values_query(runs_, call_);
  const auto is_given = [&](const char* option) { return values.has(option); };
  return std::ranges::none_of(std::array{"where", "calc", "total", "restarts", "grid"}, is_given);
}

// With `*` wherever that matches just these. It puts them in the order in which the glob finds them.
std::string RunsView::glob_of(std::vector<std::string>& runs) const {
  const auto matches_only = [&](const std::string& glob, std::size_t count) {
    if (count == 1) return false;
    if (!globs_.counts.contains(glob))
      globs_.counts.emplace(glob, files_.glob(escaped_glob(folder_) + '/' + glob).size());
    return globs_.counts.at(glob) == count;
  };
  const std::string& first = runs.front();
  const std::string folder = first.substr(0, first.rfind('/') + 1);
  const std::string extension = first.substr(stem_of(first).size());
  const auto is_beside_first = [&](const std::string& run) {
    return run.substr(0, run.rfind('/') + 1) == folder && run.ends_with(extension);
  };
  const std::string whole = escaped_glob(folder) + '*' + extension;
  if (std::ranges::all_of(runs, is_beside_first) && matches_only(whole, runs.size())) return whole;

  std::vector<std::string> globs;
  for (const std::vector<std::string>& alike : partitioned(std::exchange(runs, {}), pattern_of)) {
    runs.insert(runs.end(), alike.begin(), alike.end());
    const std::string& one = alike.front();
    const auto [begin, end] = own_part(one);
    const std::size_t after = one.size() - end;
    std::vector<std::string> parts;
    parts.reserve(alike.size());
    for (const std::string& run : alike) parts.push_back(escaped_glob(run.substr(begin, run.size() - after - begin)));
    globs.push_back(matches_only(pattern_of(one), alike.size())
                        ? pattern_of(one)
                        : escaped_glob(one.substr(0, begin)) + any_of_globs(parts) + escaped_glob(one.substr(end)));
  }
  return any_of_globs(globs);
}

std::vector<std::string> RunsView::globs_of(Among among) const {
  std::set<std::string_view> chosen;
  const View<std::string> shown(shown_.column(Runs::source_place));
  const View<std::string> problems(shown_.column(Runs::problem_place));
  for (std::size_t row = 0; row < shown.rows(); ++row) {
    const Among own = problems[row] == Runs::incomplete ? Among::incomplete : Among::complete;
    if (is_chosen_[row] && (among == Among::chosen || among == own)) chosen.insert(shown[row]);
  }
  // In the folder's own order, so that sorting the table changes no colour.
  std::vector<std::string> runs;
  std::map<std::string_view, std::string> folders;
  std::unordered_map<std::string_view, std::string_view> paths;
  const View<std::string> all_runs(runs_.table.column(Runs::source_place));
  for (std::size_t row = 0; row < all_runs.rows(); ++row) {
    if (among == Among::all ? runs_.has_table[row] : chosen.contains(all_runs[row])) runs.emplace_back(all_runs[row]);
    paths[all_runs[row]] = runs_.paths[row];
    if (groups_by(runs_.name_at(Runs::folder_place))) folders[all_runs[row]] = runs_.shared_folders[row];
  }
  const auto condition_of = [&](std::string_view run) {
    return (folders.empty() ? "" : folders.at(run)) + '\n' + (groups_by(pattern_key) ? pattern_of(run) : "");
  };
  const std::string inner = runs_.chosen_table.empty() ? "" : '/' + escaped_glob(runs_.chosen_table);
  std::vector<std::string> all;
  for (std::vector<std::string>& condition : partitioned(runs, condition_of)) {
    all.push_back(fmt::format("{}/{}{}", escaped_glob(folder_), glob_of(condition), inner));
    for (std::string& run : condition) run = paths.at(run);
    globs_.paths[all.back()] = std::move(condition);
  }
  return all;
}

std::vector<std::string> RunsView::keys_for(std::size_t globs) const {
  std::vector<std::string> keys;
  if (keeps_runs_apart()) {
    keys.push_back(runs_.name_at(Runs::source_place));
  } else if (globs > 1) {
    keys.emplace_back(glob_column);
  }
  for (const std::string& key : groups_) {
    if (std::ranges::count(runs_.parameters, key) != 0) keys.push_back(quote_name(key));
  }
  return keys;
}

std::string RunsView::run_of(std::string path) const {
  if (path.starts_with(folder_ + '/')) path.erase(0, folder_.size() + 1);
  if (path.ends_with('/' + runs_.chosen_table)) path.resize(path.size() - runs_.chosen_table.size() - 1);
  return path;
}

Call RunsView::of_runs(Among among) const {
  Call call;
  call.operands = globs_of(among);
  if (call.operands.empty()) throw UsageError("No run is chosen.");
  for (const std::string& name : runs_.with) call.options["with"].push_back(quote_name(name));
  return call;
}

std::string RunsView::better() const {
  if (call_.has("better") || values_.shown().empty()) return call_.value("better");
  return std::array{"", "max", "min"}.at(static_cast<std::size_t>(values_.shown().front().better));
}

Call RunsView::ranking() const {
  Call call = of_runs(better().empty() ? runs_with_values() : Among::chosen);
  if (values_.shown().empty()) throw UsageError("The runs have no column of numbers to be ranked by.");
  copy_options_of_rows(call_, call);
  call.options["per-run"] = values_.texts();
  if (takes_unfinished()) call.options["unfinished"] = {""};
  std::vector<std::string>& keys = call.options["by"] = keys_for(call.operands.size());
  if (keys.empty()) keys.emplace_back(glob_column);
  if (better().empty()) {
    call.options["stat"] = {"mean,err,count"};
    call.options["sort"] = keys;
  } else {
    call.options["better"] = {better()};
    call.options["pool"] = {"*"};
    if (const auto incomplete = globs_of(Among::incomplete); !incomplete.empty() && !takes_unfinished())
      call.options["incomplete"] = incomplete;
    copy_options(call_, call, {"baseline", "paired", "pair-by"});
  }
  return call;
}

// Whether each run gives one point, in place of a curve.
bool RunsView::draws_values() const {
  if (call_.has("over") || call_.has("derive")) return false;
  const std::string x = call_.value("x"), kind = call_.value("kind");
  const auto is_x = [&](const RunValue& value) { return value.formula.name == x; };
  return std::ranges::count(runs_.parameters, x) != 0 || std::ranges::any_of(values_.shown(), is_x) ||
         (call_.has("per-run") && x.empty() && (kind == "bar" || kind == "histogram"));
}

Call RunsView::plotting() const {
  Call call = of_runs(draws_values() ? runs_with_values() : Among::chosen);
  if (std::ranges::count(is_chosen_, true) != std::ranges::count(runs_.has_table, true))
    call.options["only"] = std::exchange(call.operands, globs_of(Among::all));
  OptionTexts asked = call_.options;
  for (const char* own : {"mean", "by", "with", "per-run", "unfinished", "columns", "only"}) asked.erase(own);
  call.options.merge(asked);
  for (const std::string& name : call_.list("columns")) {
    const std::string column = values_.column_of(name);
    call.options["columns"].push_back(quote_name(draws_values() ? values_.name_of(column) : column));
  }
  if (draws_values()) {
    call.options["per-run"] = values_.texts();
    if (!values_.shown().empty())
      call.options.try_emplace("columns", std::vector{quote_name(values_.shown().front().formula.name)});
    if (takes_unfinished()) call.options["unfinished"] = {""};
  }
  const bool is_sweep = call.has("over") || call.has("derive");
  if (draws_values() || is_sweep || keeps_runs_apart()) call.options.erase("carry");
  if (keeps_runs_apart() && !draws_values()) return call;

  // With `--mean`, each glob is a series already.
  std::vector<std::string> keys = keys_for(is_sweep ? call.operands.size() : 1);
  std::erase(keys, quote_name(call.value("x")));
  if (!keys.empty()) call.options["by"] = keys;
  if (is_sweep) call.options.try_emplace("over", std::vector<std::string>{"source"});
  if (!is_sweep && !keeps_runs_apart()) call.options["mean"] = {""};
  return call;
}

// A few parameters come before the values, and the others after them, so that the values are in view.
std::vector<std::string> RunsView::shown_columns() const {
  constexpr std::size_t most_before_values = 3;
  const auto is_parameter = [&](const std::string& name) { return std::ranges::count(runs_.parameters, name) != 0; };
  std::vector<std::string> differing(runs_.parameters.begin(),
                                     runs_.parameters.begin() + static_cast<std::ptrdiff_t>(runs_.differing));
  std::erase_if(differing, is_bookkeeping_name);
  std::stable_partition(differing.begin(), differing.end(), [&](const std::string& name) { return groups_by(name); });
  differing.resize(std::min(differing.size(), most_before_values));

  std::vector<std::string> names = {runs_.name_at(Runs::source_place)};
  std::set<std::string> seen = {names.front()};
  const auto add = [&](const std::string& name) {
    if (runs_.table.contains(name) && seen.insert(name).second && !is_empty_column(runs_.table.column(name)))
      names.push_back(name);
  };
  add(runs_.name_at(Runs::state_place));
  add(runs_.name_at(Runs::problem_place));
  std::ranges::for_each(differing, add);
  for (const RunValue& value : values_.shown()) add(value.formula.name);
  for (const RunValue& value : values_.shown()) add(value.column);
  for (const std::string& name : runs_.table.names()) {
    if (name != runs_.name_at(Runs::folder_place) && !is_parameter(name)) add(name);
  }
  add(runs_.name_at(Runs::folder_place));
  std::ranges::for_each(runs_.parameters, add);
  return names;
}

Meta RunsView::describe() const {
  constexpr std::size_t most_columns = 60;
  const auto printed = [](const std::vector<std::string>& texts) {
    Meta::List list;
    for (const std::string& text : texts) list.emplace_back(is_utf8(text) ? text : printable(text));
    return list;
  };
  const std::vector<std::string> names = shown_columns();
  Meta::List fields;
  std::vector<std::vector<std::string>> texts(shown_.rows());
  for (const std::string& name : std::span(names).first(std::min(names.size(), most_columns))) {
    const Array column = shown_.column(name);
    fields.emplace_back(Meta::Object{
        {"name", name}, {"text", column.dtype() == DType::string}, {"sortable", !is_complex(column.dtype())}});
    for (std::size_t row = 0; row < column.rows(); ++row)
      texts[row].push_back(column.is_missing(row) ? "" : short_text(column, row));
  }
  Meta::List cells, problems, states;
  std::ranges::transform(texts, std::back_inserter(cells), printed);
  for (const auto& [run, kind, reason] : runs_.problems) problems.emplace_back(printed({run, kind, reason}));
  for (const std::string_view state : View<std::string>(shown_.column(Runs::state_place))) states.emplace_back(state);
  std::vector<std::string> tableless;
  for (std::size_t row = 0; row < runs_.table.rows(); ++row) {
    if (!runs_.has_table[row]) tableless.emplace_back(runs_.table.column(Runs::source_place).text(row));
  }
  std::vector<std::string> keys = {runs_.name_at(Runs::source_place), runs_.name_at(Runs::folder_place), pattern_key};
  keys.insert(keys.end(), runs_.parameters.begin(), runs_.parameters.end());
  return Meta::Object{{"fields", std::move(fields)},
                      {"allFields", names.size()},
                      {"cells", std::move(cells)},
                      {"states", std::move(states)},
                      {"problems", std::move(problems)},
                      {"tableless", printed(tableless)},
                      {"chosen", Meta::List(is_chosen_.begin(), is_chosen_.end())},
                      {"total", runs_.table.rows()},
                      {"keys", keys},
                      {"groups", groups_},
                      {"values", values_.describe()},
                      {"rank", values_.shown().empty() ? "" : printable(values_.shown().front().column)},
                      {"better", better()},
                      {"noneFinished", has_none_finished()},
                      {"tables", printed(runs_.tables)},
                      {"table", printable(runs_.chosen_table)}};
}

}  // namespace datafs::shell
