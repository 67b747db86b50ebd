#include "shell/browse/runs_view.hpp"

#include <algorithm>
#include <set>

#include "datafs/io/format.hpp"
#include "shell/aligned.hpp"
#include "shell/browse/operands.hpp"
#include "shell/queries.hpp"

namespace datafs::shell {
namespace {

// The positions of the first columns of `Runs::table`.
constexpr std::size_t source_place = 0;
constexpr std::size_t folder_place = 1;

std::size_t count_groups(const Table& table, const std::vector<std::string>& keys) {
  std::vector<Array> columns;
  columns.reserve(keys.size());
  for (const std::string& key : keys) columns.push_back(table.column(key));
  std::set<std::vector<std::optional<std::string>>> groups;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    std::vector<std::optional<std::string>> texts;
    texts.reserve(columns.size());
    for (const Array& column : columns)
      texts.push_back(column.is_missing(row) ? std::nullopt : std::optional(element_text(column, row)));
    groups.insert(std::move(texts));
  }
  return groups.size();
}

constexpr const char* pattern_key = "name pattern";

// A parameter called `source`, or text such as a protein's `chain`, names a condition.
bool is_seed_by_convention(const Pinned& parameter) {
  return conventional_role(parameter.name) == Role::run && !is_source_name(parameter.name) &&
         parameter.outline().dtype != DType::string;
}

// In the order of their first runs.
std::vector<std::vector<std::string>> partitioned(const std::vector<std::string>& runs,
                                                  const std::function<std::string(std::string_view)>& key) {
  std::vector<std::vector<std::string>> parts;
  std::map<std::string, std::size_t> places;
  for (const std::string& run : runs) {
    const auto [place, is_new] = places.try_emplace(key(run), parts.size());
    (is_new ? parts.emplace_back() : parts[place->second]).push_back(run);
  }
  return parts;
}

// Such as `lr0.1_s*.zip`.
std::string pattern_of(std::string_view run) {
  const auto [begin, end] = own_part(run);
  return escaped_glob(run.substr(0, begin)) + (begin != end ? "*" : "") + escaped_glob(run.substr(end));
}

}  // namespace

RunsView::RunsView(std::string folder, const Runs& runs, const Call& call)
    : folder_(std::move(folder)), runs_(runs), call_(call), shown_(runs_view(runs.table, query_of(listing(), {}))) {
  const auto set_of = [&](const char* option) {
    const std::vector<std::string> names = call.values(option);
    return std::set<std::string, std::less<>>(names.begin(), names.end());
  };
  const auto picked = set_of("pick");
  auto dropped = set_of("drop");
  const View<std::string> all(runs.table.column(source_place));
  for (std::size_t row = 0; row < all.rows(); ++row) {
    if (!runs.has_table[row]) dropped.emplace(all[row]);
  }
  for (const std::string_view run : View<std::string>(shown_.column(source_place)))
    is_chosen_.push_back((picked.empty() || picked.contains(run)) && !dropped.contains(run));
  std::vector<std::string> patterns;
  std::ranges::transform(all, std::back_inserter(patterns), pattern_of);
  keyed_ = runs.table.with_column(pattern_key, patterns);
  groups_ = call.has("group") ? call.values("group") : usual_groups();
  std::erase(groups_, "");
}

// Runs are averaged unasked only if they differ in their seed, and in nothing else that is known of them.
std::vector<std::string> RunsView::usual_groups() const {
  const Table readable = keyed_.filter([&](std::size_t row) { return runs_.has_table[row]; });
  const auto tell_all_apart = [&](const std::vector<std::string>& names) {
    return count_groups(readable, names) == readable.rows();
  };
  std::vector<std::string> keys;
  const auto add_if_it_splits = [&](const std::string& key) {
    const std::size_t before = count_groups(readable, keys);
    keys.push_back(key);
    if (count_groups(readable, keys) == before) keys.pop_back();
  };
  // Where each run has a folder to itself, the folder is only its name.
  const std::string& folder = keyed_.source(folder_place).name;
  if (!tell_all_apart({folder})) add_if_it_splits(folder);

  const std::vector<std::string> named_seeds = call_.list("runs");
  std::vector<std::string> seeds;
  for (const std::string& name : std::span(runs_.parameters).first(runs_.differing)) {
    const bool is_seed = named_seeds.empty() ? is_seed_by_convention(keyed_.source(keyed_.position(name)))
                                             : std::ranges::count(named_seeds, name) != 0;
    if (is_seed) {
      seeds.push_back(name);
    } else if (runs_.changed.contains(name) && !is_bookkeeping_name(name)) {
      keys.push_back(name);
    } else if (!is_bookkeeping_name(name)) {
      add_if_it_splits(name);
    }
  }
  std::vector<std::string> known = keys;
  known.insert(known.end(), seeds.begin(), seeds.end());
  if (!tell_all_apart(known)) keys.push_back(keyed_.source(source_place).name);
  return keys;
}

bool RunsView::keeps_runs_apart() const { return std::ranges::count(groups_, keyed_.source(source_place).name) != 0; }

std::string RunsView::doubt() const {
  if (call_.has("group") || !keeps_runs_apart()) return "";
  return "No runs are averaged, since some differ in neither a parameter nor a seed. Group by says which are alike.";
}

Call RunsView::listing() const {
  Call call;
  call.operands = {folder_};
  call.options["table"] = {runs_.chosen_table};
  if (call_.has("with")) call.options["with"] = call_.values("with");
  if (call_.has("runs-where")) call.options["where"] = call_.values("runs-where");
  if (call_.has("runs-sort")) call.options["sort"] = call_.values("runs-sort");
  return call;
}

// With `*` wherever that matches just these.
std::string RunsView::glob_of(Files& files, const std::vector<std::string>& runs) const {
  const auto matches_only = [&](const std::string& glob, std::size_t count) {
    return count > 1 && files.glob(escaped_glob(folder_) + '/' + glob).size() == count;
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
  for (const std::vector<std::string>& alike : partitioned(runs, pattern_of)) {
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

std::vector<std::string> RunsView::globs(Files& files, bool grouped) const {
  std::set<std::string_view> chosen;
  const View<std::string> shown(shown_.column(source_place));
  for (std::size_t row = 0; row < shown.rows(); ++row) {
    if (is_chosen_[row]) chosen.insert(shown[row]);
  }
  // In the folder's own order, so that sorting the table changes no colour.
  std::vector<std::string> runs;
  for (const std::string_view run : View<std::string>(keyed_.column(source_place))) {
    if (chosen.contains(run)) runs.emplace_back(run);
  }
  const bool by_pattern = grouped && std::ranges::count(groups_, pattern_key) != 0;
  const bool by_folder = grouped && std::ranges::count(groups_, keyed_.source(folder_place).name) != 0;
  const auto condition_of = [&](std::string_view run) {
    return (by_folder ? Path(run).parent_path().string() : "") + '\n' + (by_pattern ? pattern_of(run) : "");
  };
  const std::string inner = runs_.chosen_table.empty() ? "" : '/' + escaped_glob(runs_.chosen_table);
  std::vector<std::string> all;
  for (const std::vector<std::string>& condition : partitioned(runs, condition_of))
    all.push_back(fmt::format("{}/{}{}", escaped_glob(folder_), glob_of(files, condition), inner));
  return all;
}

// Along a parameter, each run gives one point, and the errors are those between runs.
Call RunsView::plotting(Files& files) const {
  Call call;
  call.operands = globs(files, true);
  if (call.operands.empty()) throw UsageError("No run is chosen.");
  call.options = call_.options;
  for (const char* own : {"mean", "by", "with"}) call.options.erase(own);
  for (const std::string& name : runs_.with) call.options["with"].push_back(quote_name(name));
  if (keeps_runs_apart()) {
    call.options.erase("carry");
    return call;
  }

  const bool is_along_parameter = std::ranges::count(runs_.parameters, call.value("x")) != 0;
  const bool is_sweep = (is_along_parameter && !call.has("per-run")) || call.has("over") || call.has("derive");
  if (is_along_parameter || is_sweep) call.options.erase("carry");
  for (const std::string& key : groups_) {
    if (std::ranges::count(runs_.parameters, key) != 0 && key != call.value("x"))
      call.options["by"].push_back(quote_name(key));
  }
  if (is_sweep && call.operands.size() > 1)
    throw UsageError(
        "Along a parameter, runs can be grouped only by parameters. Untick the folder or the name pattern under Group "
        "by.");
  if (is_sweep) call.options.try_emplace("over", std::vector<std::string>{"source"});
  if (!is_sweep) call.options["mean"] = {""};
  return call;
}

Meta RunsView::describe() const {
  constexpr std::size_t most_columns = 60;
  const auto printed = [](const std::vector<std::string>& texts) {
    Meta::List list;
    for (const std::string& text : texts) list.emplace_back(is_utf8(text) ? text : printable(text));
    return list;
  };
  // Of a great many columns, those that tell least go.
  std::vector<std::string> names = shown_.names();
  for (std::size_t p = runs_.parameters.size(); p > runs_.differing && names.size() > most_columns; --p)
    std::erase(names, runs_.parameters[p - 1]);
  names.resize(std::min(names.size(), most_columns));
  Meta::List fields;
  std::vector<std::vector<std::string>> texts(shown_.rows());
  for (const std::string& name : names) {
    const Array column = shown_.column(name);
    fields.emplace_back(Meta::Object{
        {"name", name}, {"text", column.dtype() == DType::string}, {"sortable", !is_complex(column.dtype())}});
    for (std::size_t row = 0; row < column.rows(); ++row) texts[row].push_back(short_text(column, row));
  }
  Meta::List cells;
  std::ranges::transform(texts, std::back_inserter(cells), printed);
  std::vector<std::string> keys = {runs_.table.source(source_place).name, runs_.table.source(folder_place).name,
                                   pattern_key};
  keys.insert(keys.end(), runs_.parameters.begin(), runs_.parameters.end());
  return Meta::Object{{"fields", std::move(fields)},
                      {"allFields", shown_.columns()},
                      {"cells", std::move(cells)},
                      {"chosen", Meta::List(is_chosen_.begin(), is_chosen_.end())},
                      {"total", runs_.table.rows()},
                      {"keys", keys},
                      {"groups", groups_},
                      {"tables", printed(runs_.tables)},
                      {"table", printable(runs_.chosen_table)}};
}

}  // namespace datafs::shell
