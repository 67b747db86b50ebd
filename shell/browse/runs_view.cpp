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

std::string in_list(const std::string& name) { return name.find(',') != std::string::npos ? '`' + name + '`' : name; }

std::size_t count_groups(const Table& table, const std::vector<std::string>& keys) {
  std::vector<Array> columns;
  columns.reserve(keys.size());
  for (const std::string& key : keys) columns.push_back(table.column(key));
  std::set<std::vector<std::string>> groups;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    std::vector<std::string> texts;
    texts.reserve(columns.size());
    for (const Array& column : columns) texts.push_back(element_text(column, row));
    groups.insert(std::move(texts));
  }
  return groups.size();
}

constexpr const char* pattern_key = "name pattern";

std::string lowered_last_name(const std::string& name) {
  std::string last = Path(name).filename();
  std::ranges::transform(last, last.begin(), [](unsigned char c) { return std::tolower(c); });
  return last;
}

bool only_numbers_runs(const Pinned& parameter) {
  const std::string name = lowered_last_name(parameter.name);
  const bool is_usual =
      std::ranges::count(std::array<std::string_view, 4>{"run", "replica", "chain", "rep"}, name) != 0;
  return parameter.outline().dtype != DType::string && (is_usual || name.ends_with("seed"));
}

// As `out_dir` or `timestamp`.
bool sounds_like_bookkeeping(const std::string& parameter) {
  const std::string name = lowered_last_name(parameter);
  return std::ranges::any_of(
      std::array{"dir", "path", "file", "stamp", "date", "start_time", "host", "pid", "_id", "run_name"},
      [&](const char* end) { return name.ends_with(end); });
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
  for (const std::string& name : std::span(runs.parameters).first(runs.differing)) {
    if (only_numbers_runs(runs.table.source(runs.table.position(name)))) seeds_.push_back(name);
  }
  groups_ = call.has("group") ? call.values("group") : usual_groups();
  std::erase(groups_, "");
}

bool RunsView::tells_all_apart(std::vector<std::string> keys) const {
  keys.insert(keys.end(), seeds_.begin(), seeds_.end());
  return count_groups(keyed_, keys) == keyed_.rows();
}

// So that runs are averaged only if they differ in nothing but their seed.
std::vector<std::string> RunsView::usual_groups() const {
  std::vector<std::string> keys;
  const auto add_if_it_splits = [&](const std::string& key) {
    const std::size_t before = count_groups(keyed_, keys);
    keys.push_back(key);
    if (count_groups(keyed_, keys) == before) keys.pop_back();
  };
  const auto is_each_run_s_own = [&](const std::string& key) { return count_groups(keyed_, {key}) == keyed_.rows(); };
  const std::string& folder = keyed_.source(folder_place).name;
  add_if_it_splits(is_each_run_s_own(folder) ? pattern_key : folder);
  for (const std::string& name : std::span(runs_.parameters).first(runs_.differing)) {
    const bool is_bookkeeping = !seeds_.empty() && sounds_like_bookkeeping(name);
    if (std::ranges::count(seeds_, name) == 0 && !is_bookkeeping) add_if_it_splits(name);
  }
  // Then only the names can tell, as in `fast_1.csv` and `slow_1.csv`.
  if (seeds_.empty() || !tells_all_apart(keys)) add_if_it_splits(pattern_key);
  return keys;
}

std::string RunsView::doubt() const {
  const bool is_sweep = std::ranges::count(runs_.parameters, call_.value("x")) != 0;
  if (call_.has("group") || seeds_.empty() || is_sweep || tells_all_apart(groups_)) return "";
  return fmt::format("Runs with the same {} are averaged. They may differ in something that is no parameter here.",
                     seeds_.front());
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
  for (const std::string& name : runs_.with) call.options["with"].push_back(in_list(name));
  const std::string& source = keyed_.source(source_place).name;
  if (std::ranges::count(groups_, source) != 0) return call;

  const bool is_sweep =
      std::ranges::count(runs_.parameters, call.value("x")) != 0 || call.has("over") || call.has("derive");
  for (const std::string& key : groups_) {
    if (std::ranges::count(runs_.parameters, key) != 0 && key != call.value("x"))
      call.options["by"].push_back(in_list(key));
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
