// Tables and plots. Each view first becomes the command that gives it, and then runs as that command does.
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "datafs/io/fields.hpp"
#include "shell/browse/explorer.hpp"
#include "shell/browse/operands.hpp"

namespace datafs::shell {
namespace {

constexpr std::size_t most_rows = 500;
constexpr std::size_t most_fields = 300;

double coordinate(const Call& call, const std::string& option) {
  return parse_json_or_text(call.value(option)).as<double>();
}

// The columns that can be keys.
Meta::List plain_names(const Table& table) {
  Meta::List names;
  for (std::size_t c = 0; c < table.columns() && names.size() < most_fields; ++c) {
    if (table.source(c).outline().shape.size() < 2) names.emplace_back(shown(table.source(c).name));
  }
  return names;
}

// A filter that works on this table.
std::string example_filter(const Table& table) {
  for (std::size_t c = 0; c < table.columns(); ++c) {
    const Pinned& column = table.source(c);
    if (!is_real(column.outline().dtype) || column.outline().shape.size() > 1) continue;
    return shown(as_term(column.name) + " >= 0");
  }
  return "";
}

// As 0.0001, 0.001 and 0.01 do, most of which a linear axis would put at one end.
bool spreads_by_factors(const Runs& runs, const std::string& name) {
  constexpr double least_span = 20, least_above_median = 4;
  if (std::ranges::count(runs.parameters, name) == 0) return false;
  const Array column = runs.table.column(name);
  if (!is_real(column.dtype()) || !column.cell().empty()) return false;
  const View<double> numbers = runs.table.column<double>(name);
  std::set<double> distinct;
  for (std::size_t row = 0; row < numbers.size(); ++row) {
    if (!numbers.is_missing(row) && std::isfinite(numbers[row])) distinct.insert(numbers[row]);
  }
  const std::vector<double> values(distinct.begin(), distinct.end());
  return values.size() > 2 && values.front() > 0 && values.back() >= least_span * values.front() &&
         values.back() >= least_above_median * values[(values.size() - 1) / 2];
}

// The curves beside a ranking are those of its column, which leaves them room. The option `linear-x` keeps an axis
// from becoming logarithmic.
void add_usual_looks(Call& command, const Runs& runs, const Call& call) {
  const std::string x = call.value("x"), kind = call.value("kind");
  if (!kind.empty() && kind != "line" && kind != "errorbar") return;
  if (std::vector<std::string> axes = call.list("log"); !call.has("linear-x") && spreads_by_factors(runs, x)) {
    std::erase(axes, "x");
    axes.insert(axes.begin(), "x");
    command.options["log"] = {list_of_names(axes)};
  }
  const RunValues values(runs, call);
  if (values.shown().empty() || command.has("columns") || command.has("derive")) return;
  const RunValue& ranked = values.shown().front();
  const bool is_a_column = std::ranges::count(runs.measures, ranked.column, &Runs::Measure::name) != 0;
  if (is_a_column && ranked.column != x && ranked.better != CompareQuery::Better::hinted)
    command.options["columns"] = {quote_name(ranked.column)};
}

}  // namespace

RunsView Explorer::runs_view_of(const Call& call) {
  const std::string folder = asked_paths(call).front();
  const auto key_with = [&](const std::vector<std::string>& table) {
    return fmt::format("{} {} {}", folder, table, call.values("with"));
  };
  // The page goes on to name the table that was chosen for it, which is no reason to read the runs again.
  const bool is_as_chosen = runs_reader_key_ == key_with({}) && !runs_.value.tables.empty() &&
                            call.values("table") == std::vector{runs_.value.chosen_table};
  const std::string reader_key = is_as_chosen ? runs_reader_key_ : key_with(call.values("table"));
  if (reader_key != runs_reader_key_ || !runs_reader_) {
    RunsOptions options{.with = parameter_names(call)};
    if (call.has("table")) options.table = call.value("table");
    if (std::ranges::count(Path(call.value("table")).names(), "..") != 0 || call.value("table").starts_with('/'))
      throw UsageError("a table is within each run");
    runs_reader_.emplace(folder, options);
    runs_reader_key_ = reader_key;
    runs_ = {};
  }
  RunsReader& reader = *runs_reader_;
  const Runs& runs = kept(runs_, version(call) + reader_key, [&] {
    run_globs_.counts.clear();
    return reader.read(files_);
  });
  unfinished_runs_.clear();
  const View<std::string> names(runs.table.column(Runs::source_place));
  const View<std::string> states(runs.table.column(Runs::state_place));
  for (std::size_t row = 0; row < names.rows(); ++row) {
    if (states[row] == "running" || states[row] == "dead")
      unfinished_runs_.push_back(fmt::format("{}/{}", folder, names[row]));
  }
  Call values = RunsView::values_query(runs, call);
  if (call.has("where")) {  // the last of the rows that it leaves are not the table's last
    values.options["per-run"] = RunValues(runs, call).texts();
    values.options["where"] = call.values("where");
  }
  const Runs& with_values = kept(runs_with_values_, fmt::format("{} {}", runs_.key, values.options), [&] {
    try {
      Files quiet = files_.for_another_thread([](const std::string& /*message*/) {});
      return with_values_per_run(quiet, runs, query_of(values, {}));
    } catch (const Error&) {
      return runs;  // the ranking says why
    }
  });
  return {folder, with_values, call, files_, run_globs_};
}

// They are looked for above each path too, where only the fence around a folder keeps them within the root.
std::vector<std::string> Explorer::parameter_names(const Call& call) const {
  std::vector<std::string> names = call.list("with");
  const auto leads_out = [](const std::string& name) {
    return name.starts_with('/') || std::ranges::count(Path(name).names(), "..") != 0;
  };
  if (std::ranges::any_of(names, leads_out) || (!names.empty() && !split_path(root_).is_folder))
    throw UsageError("the option `with` takes a name within the folder that is being browsed");
  return names;
}

Call Explorer::command_of(const Call& call) {
  Call command;
  if (call.value("view") == "runs") {
    command = runs_view_of(call).plotting();
    add_usual_looks(command, runs_.value, call);
  } else {
    command = on_its_level(call);
    const std::vector<std::string> paths = asked_paths(command);
    command.options.erase("only");  // it would name other files
    for (const std::string& path : paths) command.operands.push_back(glob_of(path));
    command = with_means_of_runs(call, std::move(command));
  }
  // These would name other files, or are settled by the server's own command line.
  for (const char* option : {"join", "on", "join-stat", "interpolate", "output", "force", "format", "width", "height"})
    command.options.erase(option);
  for (const Option& option : reading_options()) command.options.erase(option.names.substr(2));
  command.options.insert(reading_options_.begin(), reading_options_.end());
  return command;
}

std::vector<Condition> Explorer::conditions_of(const Call& call, const Call& command) {
  const bool is_of_runs = call.value("view") == "runs";
  return kept(conditions_, fmt::format("{} {} {}", version(call), is_of_runs, command.operands), [&] {
    std::vector<Condition> conditions;
    conditions.reserve(command.operands.size());
    for (const std::string& operand : command.operands)
      conditions.push_back({operand, is_of_runs ? as_paths_of_runs({operand}) : matches_of(operand)});
    return conditions;
  });
}

std::vector<std::string> Explorer::as_paths_of_runs(const std::vector<std::string>& globs) const {
  std::vector<std::string> paths;
  for (const std::string& glob : globs) std::ranges::copy(run_globs_.paths.at(glob), std::back_inserter(paths));
  return paths;
}

Query Explorer::query_of_view(const Call& command, const std::vector<Condition>& conditions) {
  Query query = query_of(command, {});
  for (const Condition& condition : conditions) {
    query.paths.insert(query.paths.end(), condition.paths.begin(), condition.paths.end());
    query.globs.resize(query.paths.size(), condition.operand);
  }
  query.with_source = query.paths != std::vector{command.operands.front()};
  query.with = parameter_names(command);
  query.only = as_paths_of_runs(query.only);
  return query;
}

// The columns that the view has if none are chosen.
Table Explorer::offered_columns(const Call& call) {
  Call unchosen;
  unchosen.options = call.options;
  unchosen.options.erase("columns");
  const Call command = command_of(unchosen);
  Query query = query_of_view(command, conditions_of(call, command));
  query.sort.clear();
  query.parts = false;
  if (!call.has("hide")) query.paths.resize(1);  // which is quicker, and enough for a menu
  return query_outline(files_, query);
}

const Table& Explorer::table(const Call& call) {
  return kept(table_, key(call, {}), [&] {
    Call command = command_of(call);
    std::optional<Table> offered;
    if (is_summary(call) || call.has("columns") || call.has("hide")) offered = offered_columns(call);
    if (call.has("hide") && !call.has("columns"))
      command.options["columns"] = {list_of_names(columns_left(*offered, command))};
    const Query query = query_of_view(command, conditions_of(call, command));
    const Table made =
        (is_summary(call) ? query_stats(files_, query, stats_query_of(command)) : query_table(files_, query))
            .loaded_for_slices();
    const Table& whole = offered ? *offered : made;
    std::vector<std::string> all = columns_to_choose(whole, command);
    std::ranges::transform(all, all.begin(), shown);
    Meta::List keys = plain_names(whole);
    if (is_summary(call) && !call.has("level")) {
      const std::vector<std::string>& counters = subject(call).keys;
      keys.insert(keys.begin(), counters.begin(), counters.end());
    }
    table_facts_ = Meta::Object{{"command", shown(command_line(is_summary(call) ? "stats" : "cat", command))},
                                {"example", example_filter(whole)},
                                {"names", std::move(keys)},
                                {"columns", all},
                                {"hidden", call.list("hide")}};
    return made;
  });
}

PlotRequest Explorer::request_of(const Call& call, const Call& command) {
  const std::vector<Condition> conditions = conditions_of(call, command);
  return {command, query_of_view(command, conditions), stats_query_of(command), conditions};
}

// It has the columns of all the paths, whichever of them are drawn and however.
const Table& Explorer::head_of_plot(const Call& call, const Call& command, const PlotRequest& request) {
  std::vector<std::string> elements = request.options().columns;
  std::erase_if(elements, [](const std::string& name) { return !name.ends_with(']'); });
  const std::string rows = key(call, {"columns", "log", "linear-x", "smooth", "x-range", "y-range"});
  return kept(head_, fmt::format("{} {} {}", rows, elements, command.values("per-run")), [&] {
    PlotOptions of_all = request.options();
    of_all.columns.insert(of_all.columns.begin(), "*");  // a glob is looked for in every path
    return query_plot_head(files_, request.query(), of_all);
  });
}

// A zoom changes the ends of x, so it reads the rows again and keeps the points that are then in sight.
const Plot& Explorer::picture(const Call& call) {
  constexpr std::size_t resolution = 4096;  // for any window, so that a change of its size reads nothing
  return kept(picture_, key(call, {}), [&] { return request_of(call, command_of(call)).picture(files_, resolution); });
}

// Cells are text, since JavaScript's numbers do not hold all of ours.
Meta Explorer::rows(const Call& call) {
  const Table& whole = table(call);
  const std::size_t first = std::min(call.count("first", 0), whole.rows());
  const Table part = whole.slice(first, first + std::min(call.count("count", 100), most_rows));
  Meta::List fields;
  std::vector<Meta::List> cells(part.rows());
  std::size_t all_fields = 0;
  for (std::size_t c = 0; c < part.columns(); ++c) {
    const Array column = part.column(c);
    all_fields += column.cell_size();
    for (std::size_t e = 0; e < column.cell_size() && fields.size() < most_fields; ++e) {
      fields.emplace_back(Meta::Object{{"name", shown(element_name(part.source(c).name, column.cell(), e))},
                                       {"text", column.dtype() == DType::string},
                                       {"sortable", column.cell().empty() && !is_complex(column.dtype())}});
      for (std::size_t row = 0; row < part.rows(); ++row)
        cells[row].emplace_back(element_text(column, row * column.cell_size() + e));
    }
  }
  Meta::Object answer = {{"total", whole.rows()},
                         {"first", first},
                         {"fields", std::move(fields)},
                         {"allFields", all_fields},
                         {"cells", cells}};
  answer.insert(answer.end(), table_facts_.items().begin(), table_facts_.items().end());
  return answer;
}

Meta Explorer::runs(const Call& call) {
  const RunsView view = runs_view_of(call);
  Meta answer = view.describe();
  if (const std::string doubt = view.doubt(); !doubt.empty()) warnings_.push_back(doubt);
  Meta::List globs;
  for (const std::string& glob : view.globs())
    globs.emplace_back(shown(glob.substr(std::min(escaped_glob(root_).size() + 1, glob.size()))));
  answer.set("by", fmt::format("{}", fmt::join(view.keys_for(globs.size()), ",")));
  answer.set("globs", std::move(globs));
  answer.set("with", runs_.value.with);
  Call listing = view.listing();
  listing.options.insert(reading_options_.begin(), reading_options_.end());
  answer.set("command",
             view.listing_gives_its_values() && !call.has("where") ? shown(command_line("runs", listing)) : "");
  answer.set("example", example_filter(runs_.value.table));
  return answer;
}

Meta Explorer::plot(const Call& call) {
  const std::string svg =
      to_svg(picture(call), {.width = call.count("width", SvgOptions().width), .room = call.count("height", 0)});
  Meta answer = kept(picture_facts_, key(call, {}), [&]() -> Meta {
    const Call command = command_of(call);
    const PlotRequest request = request_of(call, command);
    const Table& head = head_of_plot(call, command, request);
    PlotOptions of_all = request.options();
    of_all.roles = {request.query().runs, request.query().index};
    Meta::List columns;
    for (const auto& [name, is_drawn] : plottable_columns(head, of_all))
      columns.emplace_back(Meta::Object{{"name", shown(name)}, {"drawn", is_drawn}});
    const bool is_by_row = std::ranges::any_of(picture_.value.panels,
                                               [](const Panel& panel) { return panel.square && !panel.heat.empty(); });
    return Meta::Object{{"columns", std::move(columns)},
                        {"names", plain_names(head)},
                        {"rows", is_by_row ? query_table(files_, request.query()).rows() : 0},
                        {"byRow", is_by_row},
                        {"logX", std::ranges::count(command.list("log"), "x") != 0},
                        {"example", example_filter(head)},
                        {"command", shown(command_line("plot", command))}};
  });
  answer.set("svg", svg);
  return answer;
}

// Of the picture that the page is showing, though the data may have moved on.
Meta Explorer::probe_answer(const Call& call) {
  const auto options_in = [](const std::string& key) { return key.substr(key.find(' ') + 1); };
  const Plot& shown_now = options_in(key(call, {})) == options_in(picture_.key) ? picture_.value : picture(call);
  const std::size_t panel = call.count("panel", 0);
  return panel < shown_now.panels.size()
             ? probe(shown_now.panels[panel], coordinate(call, "at-x"), coordinate(call, "at-y"))
             : std::vector<std::string>();
}

// A node that is shown as it is keeps what a table would lose: its files, its scalars and its metadata.
Pinned Explorer::node_to_download(const Call& call, const Format& format) {
  const std::string path = first_path(call);
  const Pinned node = files_.open(path);
  const std::vector<std::string> own = subject(call).columns;
  const bool wants_one_value = format.extension == ".npy";
  const auto leaves_it_whole = [](const auto& option) {
    return option.first == "path" || option.first == "form" || option.first == "view";
  };
  const bool is_whole = node.kind != Kind::file && asked_paths(call) == std::vector{path} && !is_summary(call) &&
                        std::ranges::all_of(call.options, leaves_it_whole);
  if (is_whole && (own.empty() || wants_one_value || call.value("view") != "table"))
    return format.text ? files_.open(path, OpenAs::table) : node;
  const Table& rows = table(call);
  if (wants_one_value && own.size() == 1 && !is_summary(call))
    return Pinned::value(node.name, rows.column(own.front()));
  Pinned made = rows.to_directory();
  return node.kind == Kind::value && made.children.size() == 1 ? made.children.front() : made;
}

Explorer::Download Explorer::download(const Call& call) {
  std::unique_lock lock = begin_question();
  const std::string view = call.value("view");
  const bool is_plot = view == "plot" || view == "runs";
  if (call.value("form").empty()) {
    const std::string path = first_path(call);
    if (!files_.split(path).inner.empty()) version(call);
    return {Path(path).filename(), files_.open_file(path)};
  }
  version(call);
  const std::string path = first_path(call);
  const std::string stem = files_.open(path).name;
  const Format* format = find_format(call.value("form"));
  if (format == nullptr || !format->is_written())
    throw UsageError(fmt::format("there is no form '{}'", call.value("form")));
  if (call.value("of") == "ranking")
    return {"ranking" + format->extension, write_to_scratch(*format, ranked(call).comparison.table.to_directory())};
  if (format->extension == ".svg") return {stem + ".svg", InputFile(stem, to_svg(picture(call)))};
  Pinned node;
  std::string name = stem;
  if (holds_fields(format->extension)) {
    if (call.has("where") || call.has("sort") || call.has("burn-in") || asked_paths(call) != std::vector{path})
      throw UsageError("a field is taken from one path as it is stored, so without a filter, an order or a burn-in");
    const auto row = call.has("row") ? std::optional(call.count("row", 0)) : std::nullopt;
    node = row_of_fields(open_fields(files_, call.has("level") ? first_path(on_its_level(call)) : path), row);
  } else if (is_plot) {
    node = drawn_table(request_of(call, command_of(call)).picture(files_, 0)).to_directory();
    name += "-plot";
  } else {
    node = node_to_download(call, *format);
    if (is_summary(call)) name += "-stats";
  }
  lock.unlock();
  return {name + format->extension, write_to_scratch(*format, std::move(node))};
}

}  // namespace datafs::shell
