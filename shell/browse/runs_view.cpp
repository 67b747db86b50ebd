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

bool only_numbers_runs(std::string name) {
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  const std::string last = Path(name).filename();
  return name.find("seed") != std::string::npos ||
         std::ranges::count(std::array<std::string_view, 5>{"run", "replica", "chain", "rep", "id"}, last) != 0;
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
  groups_ = call.has("group") ? call.values("group") : usual_groups();
  std::erase(groups_, "");
}

// So that runs are averaged only if they differ in nothing but their seed.
std::vector<std::string> RunsView::usual_groups() const {
  std::vector<std::string> candidates = {runs_.table.source(folder_place).name};
  std::ranges::remove_copy_if(std::span(runs_.parameters).first(runs_.differing), std::back_inserter(candidates),
                              only_numbers_runs);
  std::vector<std::string> keys;
  std::size_t groups = 1;
  for (const std::string& candidate : candidates) {
    keys.push_back(candidate);
    const std::size_t finer = count_groups(runs_.table, keys);
    if (std::exchange(groups, finer) == finer) keys.pop_back();
  }
  // Without parameters only the names can tell, as in `fast_1.csv` and `slow_1.csv`.
  const View<std::string> names(runs_.table.column(source_place));
  std::set<std::string> patterns;
  for (const std::string_view name : runs_.parameters.empty() ? names : View<std::string>()) {
    const std::string_view stem = stem_of(name);
    patterns.emplace(stem.substr(0, stem.find_last_not_of("0123456789") + 1));
  }
  return patterns.size() > groups ? std::vector{runs_.table.source(source_place).name} : keys;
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

// With `*` if that matches just these.
std::string RunsView::glob_in(Files& files, const std::string& folder, const std::vector<std::string>& names) const {
  const std::string first = names.front();
  std::string extension = first.substr(stem_of(first).size());
  if (!std::ranges::all_of(names, [&](const std::string& name) { return name.ends_with(extension); }))
    extension.clear();
  const std::string start = folder.empty() ? "" : escaped_glob(folder) + '/';
  const std::vector<DirEntry> entries = files.list(Path(folder_) / folder);
  const auto is_matched = [&](const DirEntry& entry) { return matches('*' + extension, entry.name); };
  if (names.size() > 1 && std::ranges::count_if(entries, is_matched) == std::ssize(names))
    return start + '*' + extension;
  std::vector<std::string> stems;
  stems.reserve(names.size());
  for (const std::string& name : names) stems.push_back(escaped_glob(name.substr(0, name.size() - extension.size())));
  return start + any_of_globs(stems) + extension;
}

Call RunsView::plotting(Files& files) const {
  std::set<std::string_view> chosen;
  const View<std::string> shown(shown_.column(source_place));
  for (std::size_t row = 0; row < shown.rows(); ++row) {
    if (is_chosen_[row]) chosen.insert(shown[row]);
  }
  if (chosen.empty()) throw UsageError("No run is chosen.");
  // In the folder's own order, so that sorting the table changes no colour.
  std::vector<std::string> folders;
  std::map<std::string, std::vector<std::string>> names;
  for (const std::string_view run : View<std::string>(runs_.table.column(source_place))) {
    if (!chosen.contains(run)) continue;
    const std::string folder = Path(run).parent_path().string();
    if (!names.contains(folder)) folders.push_back(folder);
    names[folder].push_back(Path(run).filename());
  }
  std::vector<std::string> globs;
  globs.reserve(folders.size());
  for (const std::string& folder : folders) globs.push_back(glob_in(files, folder, names[folder]));

  std::vector<std::string> keys = groups_;
  const bool by_folder = std::erase(keys, runs_.table.source(folder_place).name) != 0;
  const bool each_alone = std::erase(keys, runs_.table.source(source_place).name) != 0;
  Call call;
  call.options = call_.options;
  for (const std::string& glob : by_folder ? globs : std::vector{any_of_globs(globs)})
    call.operands.push_back(fmt::format("{}/{}{}{}", escaped_glob(folder_), glob, runs_.chosen_table.empty() ? "" : "/",
                                        escaped_glob(runs_.chosen_table)));
  for (const char* own : {"mean", "by", "with"}) call.options.erase(own);
  if (!runs_.with.empty()) std::ranges::transform(runs_.with, std::back_inserter(call.options["with"]), in_list);
  if (!each_alone) call.options["mean"] = {""};
  if (!each_alone && !keys.empty()) std::ranges::transform(keys, std::back_inserter(call.options["by"]), in_list);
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
  std::vector<std::string> keys = {runs_.table.source(source_place).name, runs_.table.source(folder_place).name};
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
