#include "datafs/query/options.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace datafs {

using namespace detail;

namespace {

std::string_view without_outer_blanks(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

// The first `mark` that is within neither backticks nor a pair of brackets.
std::size_t find_unquoted(std::string_view text, char mark) {
  bool is_quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '`') is_quoted = !is_quoted;
    if (is_quoted) continue;
    if (text[at] == mark) return at;
    if (text[at] != '[') continue;
    const std::size_t end = text.find_first_of("[]`", at + 1);
    if (end != std::string_view::npos && text[end] == ']') at = end;
  }
  return std::string_view::npos;
}

std::string without_backticks(std::string_view item) {
  std::string name;
  bool is_quoted = false;
  for (std::size_t at = 0; at < item.size(); ++at) {
    if (item[at] != '`') {
      name += item[at];
    } else if (is_quoted && item.substr(at).starts_with("``")) {
      name += item[++at];
    } else {
      is_quoted = !is_quoted;
    }
  }
  return name;
}

// The items keep their backticks. `what` is the subject of the error.
std::vector<std::string> list_items(const std::vector<std::string>& lists, std::string_view what) {
  std::vector<std::string> items;
  for (std::string_view rest : lists) {
    for (std::size_t comma = 0; comma != std::string_view::npos; rest.remove_prefix(comma + 1)) {
      comma = find_unquoted(rest, ',');
      items.emplace_back(without_outer_blanks(rest.substr(0, comma)));
      if (items.back().empty()) fail(std::errc::invalid_argument, "{} has an empty name in it", what);
    }
  }
  return items;
}

std::vector<std::string> list_names(const std::vector<std::string>& lists, std::string_view what) {
  std::vector<std::string> names = list_items(lists, what);
  std::ranges::transform(names, names.begin(), without_backticks);
  return names;
}

template <class Number>
std::optional<Number> whole_text_as(const std::string& text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

// Of the same option, with a part of what it was given.
OptionValue option_part(const OptionValue& value, std::string text) { return {value.name, {std::move(text)}}; }

template <class T>
T parse_choice(const OptionValue& value, const std::vector<std::pair<std::string, T>>& choices) {
  std::vector<std::string> words;
  words.reserve(choices.size());
  for (const auto& choice : choices) words.push_back(choice.first);
  return choices[value.choice(words)].second;
}

char parse_separator(const OptionValue& value) {
  static const std::map<std::string, char> words = {{"tab", '\t'},  {"\\t", '\t'},      {"space", ' '},
                                                    {"comma", ','}, {"semicolon", ';'}, {"none", '\n'}};
  const std::string& text = value.text();
  if (words.contains(text)) return words.at(text);
  if (text.size() != 1 || text == "\"" || text == "\r") value.refuse("one ASCII character, tab, space or none");
  return text.front();
}

std::vector<Reducer> parse_reducers(const OptionValue& value) {
  const std::vector<std::string> names = value.names();
  return {names.begin(), names.end()};
}

std::vector<Query::Calculation> parse_calculations(const OptionValue& value) {
  std::vector<Query::Calculation> calculations;
  for (const std::string& text : value.texts) {
    const std::size_t equals = find_unquoted(text, '=');
    std::string name = without_backticks(without_outer_blanks(std::string_view(text).substr(0, equals)));
    if (equals == std::string::npos || name.empty() || text[equals + 1] == '=')
      option_part(value, text).refuse("NAME=EXPR");
    calculations.push_back({std::move(name), text.substr(equals + 1)});
  }
  return calculations;
}

std::vector<std::pair<std::string, double>> parse_numbers(const OptionValue& value) {
  std::vector<std::pair<std::string, double>> numbers;
  for (const auto& [name, text] : parse_calculations({value.name, list_items(value.texts, "--" + value.name)}))
    numbers.emplace_back(name, option_part(value, std::string(without_outer_blanks(text))).number());
  return numbers;
}

std::string parse_conditions(const OptionValue& value) {
  return value.texts.size() == 1 ? value.text() : fmt::format("({})", fmt::join(value.texts, ") and ("));
}

// A minus within backticks is part of the name.
std::vector<SortKey> parse_sort_keys(const OptionValue& value) {
  std::vector<SortKey> keys;
  for (const std::string& item : list_items(value.texts, "--" + value.name)) {
    const bool descending = item.starts_with('-');
    keys.emplace_back(without_backticks(item).substr(descending ? 1 : 0), descending);
  }
  return keys;
}

Query::BurnIn parse_burn_in(const OptionValue& value) {
  if (value.text() == "auto") return {.automatic = true};
  const auto rows = whole_text_as<std::size_t>(value.text());
  if (!rows) value.refuse("auto or a number of rows");
  return {.rows = *rows};
}

Query::Grid parse_grid(const OptionValue& value) {
  const std::string& text = value.text();
  const std::size_t equals = text.rfind('='), first = text.find(':', equals), last = text.rfind(':');
  const auto number = [&](std::size_t before, std::size_t end) {
    const auto parsed = whole_text_as<double>(text.substr(before + 1, end - before - 1));
    if (!parsed) value.refuse("COLUMN=FROM:TO:STEP");
    return *parsed;
  };
  const std::string column = without_backticks(without_outer_blanks(std::string_view(text).substr(0, equals)));
  if (column.empty() || first == std::string::npos || first == last) value.refuse("COLUMN=FROM:TO:STEP");
  return {column, number(equals, first), number(first, last), number(last, text.size())};
}

Band parse_band(const OptionValue& value) {
  return parse_choice<Band>(value, {{"auto", Band::automatic},
                                    {"err", Band::err},
                                    {"sem", Band::sem},
                                    {"sd", Band::sd},
                                    {"mcse", Band::mcse},
                                    {"none", Band::none}});
}

void apply_log_axes(ParsedOptions& to, const OptionValue& value) {
  const std::vector<std::pair<std::string, Axis*>> axes = {
      {"x", &to.plot.x_axis}, {"y", &to.plot.y_axis}, {"right", &to.plot.right_axis}};
  for (const std::string& name : value.names()) parse_choice(option_part(value, name), axes)->log = true;
}

void apply_range(Axis& axis, const OptionValue& value) {
  const std::string& range = value.text();
  const std::size_t colon = range.find(':');
  if (colon == std::string::npos) value.refuse("LOW:HIGH");
  if (colon != 0) axis.min = option_part(value, range.substr(0, colon)).number();
  if (colon + 1 != range.size()) axis.max = option_part(value, range.substr(colon + 1)).number();
}

void apply_references(ParsedOptions& to, const OptionValue& value) {
  for (const std::string& text : value.texts) {
    const std::size_t colon = text.find(':');
    to.plot.references.push_back({.at = option_part(value, text.substr(0, colon)).number(),
                                  .label = colon == std::string::npos ? text : text.substr(colon + 1),
                                  .vertical = value.name == "vline"});
  }
}

// Each is `[COLUMN=]EXPR[:LABEL]`.
void apply_formula_curves(ParsedOptions& to, const OptionValue& value) {
  for (std::string text : value.texts) {
    FormulaCurve& curve = to.plot.formulas.emplace_back();
    if (const std::size_t colon = text.find(':'); colon != std::string::npos) {
      curve.label = text.substr(colon + 1);
      text.resize(colon);
    }
    const std::size_t equals = text.find_first_of("=<>!(");
    if (equals != std::string::npos && text[equals] == '=' && text[equals + 1] != '=') {
      curve.column = without_backticks(without_outer_blanks(std::string_view(text).substr(0, equals)));
      text.erase(0, equals + 1);
    }
    curve.expression = text;
  }
}

void check_option_pairs(const OptionTexts& given) {
  const auto check = [](bool is_wrong, std::string_view message) {
    if (is_wrong) fail(std::errc::invalid_argument, "{}", message);
  };
  check(given.contains("map") && given.contains("no-map"), "--map and --no-map exclude each other");
  check(given.contains("panels") && given.contains("together"), "--panels and --together exclude each other");
  check(given.contains("on") && !given.contains("join"), "--on needs --join");
  check(given.contains("join-stat") && !given.contains("join"), "--join-stat needs --join");
  check((given.contains("start") || given.contains("error")) && !given.contains("model"),
        "--start and --error need --model");
  check(given.contains("interpolate") && !given.contains("on"),
        "--interpolate needs --join and --on, whose last key it goes along");
  check(given.contains("incomplete") && !given.contains("per-run"), "--incomplete needs --per-run");
  check(given.contains("mean") && (given.contains("over") || given.contains("derive")),
        "--mean goes with neither --over nor --derive, which average already");
  check(given.contains("carry") && !given.contains("by") && !given.contains("mean"),
        "--carry needs --by, whose last key it goes along, or in a plot --mean");
}

}  // namespace

std::vector<std::string> split_names(std::string_view list) {
  return list_names({std::string(list)}, fmt::format("the list '{}'", list));
}

std::string quote_name(const std::string& name) {
  const bool is_plain = name.find_first_of(",`[") == std::string::npos && without_outer_blanks(name) == name;
  return is_plain && !name.empty() && !name.starts_with('-') ? name : in_backticks(name);
}

std::string in_backticks(const std::string& name) {
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + '`';
}

std::vector<std::string> OptionValue::names() const { return list_names(texts, "--" + name); }

std::size_t OptionValue::count() const {
  const auto parsed = whole_text_as<std::size_t>(text());
  if (!parsed) refuse("a whole number from 0 up");
  return *parsed;
}

double OptionValue::number() const {
  const auto parsed = whole_text_as<double>(text());
  if (!parsed || !std::isfinite(*parsed)) refuse("a number");
  return *parsed;
}

std::size_t OptionValue::choice(const std::vector<std::string>& choices) const {
  const auto found = std::ranges::find(choices, text());
  if (found == choices.end())
    refuse(fmt::format("{} or {}", fmt::join(choices.begin(), choices.end() - 1, ", "), choices.back()));
  return static_cast<std::size_t>(found - choices.begin());
}

void OptionValue::refuse(std::string_view wanted) const {
  fail(std::errc::invalid_argument, "--{} takes {}, not '{}'", name, wanted, text());
}

const std::vector<QueryOption>& query_options() {
  using Group = QueryOption::Group;
  using Form = QueryOption::Form;
  using To = ParsedOptions&;
  using Value = const OptionValue&;
  static const std::vector<QueryOption> options = {
      {"separator", Group::reading, Form::one, "CHAR", "Of delimited text: a character, tab, space or none",
       [](To to, Value value) { to.load.text.separator = parse_separator(value); }},
      {"decimal", Group::reading, Form::one, "MARK", "The decimal mark, . or ,",
       [](To to, Value value) {
         to.load.text.decimal = ".,"[value.choice({".", ","})];
       }},
      {"header", Group::reading, Form::one, "yes|no", "Whether the first row has the names",
       [](To to, Value value) {
         to.load.text.header = value.choice({"yes", "no"}) == 0;
       }},
      {"skip", Group::reading, Form::one, "N", "Lines above the table",
       [](To to, Value value) { to.load.text.skip = value.count(); }},
      {"encoding", Group::reading, Form::one, "NAME", "Such as latin1 or shift_jis",
       [](To to, Value value) { to.load.text.encoding = value.text(); }},
      {"ragged", Group::reading, Form::flag, "", "Rows may leave out their last fields",
       [](To to, Value) { to.load.text.ragged = true; }},
      {"text", Group::reading, Form::flag, "", "Every field is text",
       [](To to, Value) { to.load.text.all_text = true; }},
      {"no-guard", Group::reading, Form::flag, "", "In CSV, neither add nor remove the ' before formulas",
       [](To to, Value) { to.load.text.guard_formulas = false; }},
      {"map", Group::reading, Form::flag, "", "Map large files, which must then not be overwritten",
       [](To to, Value) { to.load.map = true; }},
      {"no-map", Group::reading, Form::flag, "", "Do not even map a value that cannot fit in memory",
       [](To to, Value) { to.load.map = false; }},

      {"columns", Group::table, Form::names, "A,B", "Only these: names, directories of columns, or globs",
       [](To to, Value value) { to.query.columns = to.plot.columns = value.names(); }},
      {"with", Group::table, Form::names, "NAME", "Add each run's scalars from this directory, table or JSON file",
       [](To to, Value value) { to.query.with = value.names(); }},
      {"from-path", Group::table, Form::many, "PATTERN", "Add columns from each path's text, as by T{T}_s{seed}",
       [](To to, Value value) { to.query.from_path = value.texts; }},
      {"join", Group::table, Form::one, "PATH", "Add the columns of its row that has equal keys",
       [](To to, Value value) { to.query.join.path = value.text(); }},
      {"on", Group::table, Form::names, "A,B", "The keys to join on; by default all the names in common",
       [](To to, Value value) { to.query.join.on = value.names(); }},
      {"join-stat", Group::table, Form::names, "A,B", "Reduce the joined rows that share their keys",
       [](To to, Value value) { to.query.join.reducers = parse_reducers(value); }},
      {"total", Group::table, Form::names, "A,B", "One row for each step: sum these over the ranks, average the others",
       [](To to, Value value) { to.query.total = value.names(); }},
      {"interpolate", Group::table, Form::flag, "", "Interpolate the joined table along the last key of --on",
       [](To to, Value) { to.query.join.interpolates = true; }},
      {"calc", Group::table, Form::formulas, "NAME=EXPR", "Add a column; may be repeated",
       [](To to, Value value) { to.query.calc = parse_calculations(value); }},
      {"where", Group::table, Form::many, "EXPR", "Only the rows for which it is true",
       [](To to, Value value) { to.query.where = parse_conditions(value); }},
      {"grid", Group::table, Form::one, "A=FROM:TO:STEP", "Interpolate each run onto these values of the column A",
       [](To to, Value value) { to.query.grid = parse_grid(value); }},
      {"per-run", Group::table, Form::formulas, "NAME=EXPR",
       "One value for each run, such as best=max(acc), in place of its rows; may be repeated",
       [](To to, Value value) { to.query.per_run = parse_calculations(value); }},
      {"unfinished", Group::table, Form::flag, "",
       "Also take the per-run values and summaries of runs that have not finished",
       [](To to, Value) { to.query.unfinished = true; }},
      {"sort", Group::table, Form::names, "A,-B", "Sort the result; a minus reverses",
       [](To to, Value value) { to.query.sort = parse_sort_keys(value); }},
      {"runs", Group::table, Form::names, "A,B",
       "What tells runs in one path apart; by default columns such as run and seed",
       [](To to, Value value) { to.query.runs = value.names(); }},
      {"index", Group::table, Form::names, "A,B", "The columns that count a run's rows, outermost first",
       [](To to, Value value) { to.query.index = value.names(); }},
      {"restarts", Group::table, Form::one, "later|keep",
       "Of steps that a restart repeats, the later rows count, or all",
       [](To to, Value value) {
         to.query.restarts = static_cast<Query::Restarts>(1 + value.choice({"later", "keep"}));
       }},
      {"parts", Group::table, Form::flag, "", "The paths are the parts of one run, or of one for each --from-path",
       [](To to, Value) { to.query.parts = true; }},
      {"burn-in", Group::table, Form::one, "auto|N", "Drop each run's first rows",
       [](To to, Value value) { to.query.burn_in = parse_burn_in(value); }},
      {"short", Group::table, Form::one, "HOW", "What to do with short columns: pad (default), repeat or cut",
       [](To to, Value value) {
         to.query.short_columns = static_cast<ShortColumns>(value.choice({"pad", "repeat", "cut"}));
       }},
      {"flatten", Group::table, Form::flag, "", "Make each tensor one long column",
       [](To to, Value) { to.query.flatten = true; }},

      {"by", Group::grouping, Form::names, "A,B", "A row or a series for each group; `source` is the path",
       [](To to, Value value) { to.stats.by = to.compare.by = to.plot.by = to.fit.by = value.names(); }},
      {"over", Group::grouping, Form::names, "A,B",
       "The independent unit, such as source: average within each, then go across them",
       [](To to, Value value) { to.stats.over = value.names(); }},
      {"weight", Group::grouping, Form::one, "EXPR", "Weigh the rows, as by dt; 1 sets a declared weight aside",
       [](To to, Value value) { to.query.weight = value.text(); }},
      {"derive", Group::grouping, Form::formulas, "NAME=EXPR",
       "One value for each group, with its jackknife error; may be repeated",
       [](To to, Value value) { to.stats.derive = parse_calculations(value); }},

      {"baseline", Group::compare, Form::one, "EXPR", "The group in which it is true; by default the best",
       [](To to, Value value) { to.compare.baseline = value.text(); }},
      {"better", Group::compare, Form::one, "max|min", "Which way the first value is better",
       [](To to, Value value) {
         to.compare.better = static_cast<CompareQuery::Better>(1 + value.choice({"max", "min"}));
       }},
      {"pool", Group::compare, Form::names, "A,B", "Parameters, or globs, that do not keep runs apart",
       [](To to, Value value) { to.compare.pool = value.names(); }},
      {"paired", Group::compare, Form::flag, "", "Compare each run with the baseline's of the same seed",
       [](To to, Value) { to.compare.paired = true; }},
      {"pair-by", Group::compare, Form::names, "A,B", "The same, with these columns in place of the seed",
       [](To to, Value value) { to.compare.pair_by = value.names(); }},
      {"incomplete", Group::compare, Form::many, "GLOB", "With --per-run, count these of the paths as unfinished",
       [](To to, Value value) { to.compare.incomplete = value.texts; }},
      {"shares", Group::compare, Form::flag, "", "In place of the groups, each parameter's share of the variance",
       [](To to, Value) { to.compare.shares = true; }},

      {"stat", Group::stats, Form::names, "A,B", "Reducers, such as mean, err, sd, sem, count, median, p95",
       [](To to, Value value) { to.stats.reducers = parse_reducers(value); }},
      {"carry", Group::grouping, Form::flag, "", "Runs that stopped early go on with each column's last value",
       [](To to, Value) { to.stats.carry = true; }},

      {"model", Group::fit, Form::one, "Y=EXPR", "Fit this; its names that are no columns are the parameters",
       [](To to, Value value) { to.fit.model = to.plot.model.model = value.text(); }},
      {"start", Group::fit, Form::numbers, "A=1,B=2",
       "Where the parameters start; by default at 1, and then as the data suggest",
       [](To to, Value value) { to.fit.start = to.plot.model.start = parse_numbers(value); }},
      {"error", Group::fit, Form::one, "EXPR|none", "The error of Y, which weighs the rows; by default Y/err or Y_err",
       [](To to, Value value) { to.fit.error = to.plot.model.error = value.text(); }},

      {"kind", Group::plot, Form::one, "KIND", "line, path, errorbar, scatter, histogram, bar, stacked or heat",
       [](To to, Value value) { to.plot.kind = static_cast<PlotKind>(value.choice(plot_kind_names())); }},
      {"x", Group::plot, Form::one, "A", "The column along the x axis",
       [](To to, Value value) { to.plot.x = value.text(); }},
      {"mean", Group::plot, Form::flag, "", "Average over runs: one series for each PATH or glob",
       [](To to, Value) { to.plot.mean = true; }},
      {"band", Group::plot, Form::one, "WHAT", "auto (default), err, sem, sd, mcse or none",
       [](To to, Value value) { to.plot.band = parse_band(value); }},
      {"right", Group::plot, Form::names, "A,B", "Columns that go by the right axis",
       [](To to, Value value) { to.plot.right = value.names(); }},
      {"log", Group::plot, Form::names, "AXES", "Any of x, y and right", apply_log_axes},
      {"x-range", Group::plot, Form::range, "LOW:HIGH", "Fixed ends; either may be left out",
       [](To to, Value value) { apply_range(to.plot.x_axis, value); }},
      {"y-range", Group::plot, Form::range, "LOW:HIGH", "The same of y",
       [](To to, Value value) { apply_range(to.plot.y_axis, value); }},
      {"right-range", Group::plot, Form::range, "LOW:HIGH", "The same of the right axis, or a heat map's colours",
       [](To to, Value value) { apply_range(to.plot.right_axis, value); }},
      {"hline", Group::plot, Form::many, "Y[:LABEL]", "A reference line; may be repeated", apply_references},
      {"vline", Group::plot, Form::many, "X[:LABEL]", "An upright one", apply_references},
      {"best", Group::plot, Form::one, "min|max", "Join only the points that improve on those before",
       [](To to, Value value) {
         to.plot.best = static_cast<Best>(value.choice({"none", "min", "max"}));
       }},
      {"curve", Group::plot, Form::many, "[A=]EXPR[:LABEL]",
       "An exact result, as a formula of x, in the panel of A; may be repeated", apply_formula_curves},
      {"smooth", Group::plot, Form::one, "N|WEIGHT",
       "Average lines over N points, or exponentially with a weight below 1",
       [](To to, Value value) { to.plot.smooth = value.number(); }},
      {"no-fit", Group::plot, Form::flag, "", "A scatter plot without its fitted line",
       [](To to, Value) { to.plot.fit = false; }},
      {"no-notes", Group::plot, Form::flag, "", "Without the remarks above the panels",
       [](To to, Value) { to.plot.notes = false; }},
      {"panels", Group::plot, Form::flag, "", "A panel for each column", [](To to, Value) { to.plot.separate = true; }},
      {"together", Group::plot, Form::flag, "", "One panel for all the columns, however unlike",
       [](To to, Value) { to.plot.together = true; }},
      {"bins", Group::plot, Form::one, "N", "Of a histogram", [](To to, Value value) { to.plot.bins = value.count(); }},
      {"row", Group::plot, Form::one, "N", "Of a tensor, the row to show (the last)",
       [](To to, Value value) { to.plot.row = value.count(); }},
      {"title", Group::plot, Form::one, "TEXT", "Above the plot",
       [](To to, Value value) { to.plot.title = value.text(); }},
      {"xlabel", Group::plot, Form::one, "TEXT", "Of the x axis",
       [](To to, Value value) { to.plot.x_axis.label = value.text(); }},
      {"ylabel", Group::plot, Form::many, "TEXT", "Of the y axis; repeat it for each panel",
       [](To to, Value value) { to.plot.y_labels = value.texts; }},
      {"legend", Group::plot, Form::names, "A,B", "Names for the series, in their order",
       [](To to, Value value) { to.plot.legend = value.names(); }},
      {"only", Group::plot, Form::many, "GLOB", "Draw only these of the paths, in the colours that they have among all",
       [](To to, Value value) { to.query.only = value.texts; }},
  };
  return options;
}

ParsedOptions parse_options(const OptionTexts& given) {
  check_option_pairs(given);
  ParsedOptions parsed;
  for (const QueryOption& option : query_options()) {
    const auto found = given.find(option.name);
    if (found != given.end() && !found->second.empty()) option.apply(parsed, {option.name, found->second});
  }
  return parsed;
}

}  // namespace datafs
