#include "shell/pictures.hpp"

#include <algorithm>
#include <charconv>
#include <set>

namespace datafs::shell {
namespace {

double parse_real(const std::string& option, std::string_view text) {
  double x = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), x);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(x))
    throw UsageError(fmt::format("--{} needs a number, not '{}'", option, text));
  return x;
}

Axis axis_of(const Call& call, const std::string& name) {
  const std::vector<std::string> logs = call.list("log");
  Axis axis{.log = std::ranges::count(logs, name) != 0};
  const std::string option = name + "-range";
  if (!call.has(option)) return axis;
  const std::string range = call.value(option);
  const std::size_t colon = range.find(':');
  if (colon == std::string::npos) throw UsageError(fmt::format("--{} takes LOW:HIGH, not '{}'", option, range));
  if (colon != 0) axis.min = parse_real(option, range.substr(0, colon));
  if (colon + 1 != range.size()) axis.max = parse_real(option, range.substr(colon + 1));
  return axis;
}

// `[COLUMN=]EXPR[:LABEL]`
FormulaCurve parse_formula_curve(std::string text) {
  FormulaCurve curve;
  if (const std::size_t colon = text.find(':'); colon != std::string::npos) {
    curve.label = text.substr(colon + 1);
    text.resize(colon);
  }
  const std::size_t equals = text.find_first_of("=<>!(");
  if (equals != std::string::npos && text[equals] == '=' && text[equals + 1] != '=') {
    curve.column = text.substr(0, equals);
    curve.column.erase(curve.column.find_last_not_of(' ') + 1);
    text.erase(0, equals + 1);
  }
  curve.expression = text;
  return curve;
}

// For the legend, without escapes too, if they still differ then.
std::vector<std::string> without_long_choices(const std::vector<std::string>& operands) {
  constexpr std::size_t longest = 16;
  std::vector<std::string> names = operands;
  for (std::string& name : names) {
    const std::size_t open = name.find('{');
    const std::size_t close = name.rfind('}');
    if (close != std::string::npos && open < close && close - open > longest)
      name.replace(open + 1, close - open - 1, "…");
    for (std::size_t at = 0; (at = name.find('[', at)) != std::string::npos; ++at) {
      if (at + 2 < name.size() && name[at + 2] == ']') name.replace(at, 3, 1, name[at + 1]);
    }
  }
  return std::set(names.begin(), names.end()).size() == names.size() ? names : operands;
}

PlotOptions plot_options_of(const Call& call) {
  for (const std::string& name : call.list("log")) {
    if (name != "x" && name != "y" && name != "right")
      throw UsageError(fmt::format("--log takes x, y or right, not '{}'", name));
  }
  PlotOptions options{.kind = static_cast<PlotKind>(call.choice("kind", plot_kind_names())),
                      .x = call.value("x"),
                      .columns = call.list("columns"),
                      .by = call.list("by"),
                      .mean = call.has("mean"),
                      .band = static_cast<Band>(call.choice("band", {"auto", "sem", "sd", "none", "mcse"})),
                      .right = call.list("right"),
                      .best = static_cast<Best>(call.choice("best", {"none", "min", "max"})),
                      .x_axis = axis_of(call, "x"),
                      .y_axis = axis_of(call, "y"),
                      .right_axis = axis_of(call, "right"),
                      .bins = call.count("bins", 0),
                      .title = call.value("title")};
  options.x_axis.label = call.value("xlabel");
  options.y_labels = call.values("ylabel");
  options.legend = call.list("legend");
  options.fit = !call.has("no-fit");
  options.notes = !call.has("no-notes");
  options.separate = call.has("panels");
  if (call.has("smooth")) options.smooth = parse_real("smooth", call.value("smooth"));
  for (const std::string& text : call.values("curve")) options.formulas.push_back(parse_formula_curve(text));
  if (call.has("row")) options.row = call.count("row", 0);
  for (const std::string option : {"hline", "vline"}) {
    for (const std::string& text : call.values(option)) {
      const std::size_t colon = text.find(':');
      options.references.push_back({parse_real(option, text.substr(0, colon)),
                                    colon == std::string::npos ? text : text.substr(colon + 1), option == "vline"});
    }
  }
  return options;
}

}  // namespace

PlotRequest::PlotRequest(const Call& call, Query query, StatsQuery stats, std::vector<Condition> conditions)
    : query_(std::move(query)),
      stats_(std::move(stats)),
      options_(plot_options_of(call)),
      conditions_(std::move(conditions)) {
  if (options_.mean && is_sweep())
    throw UsageError("--mean goes with neither --over nor --derive, which average already");
}

Plot PlotRequest::picture(Files& files, std::size_t resolution) const {
  PlotOptions options = options_;
  options.resolution = resolution;
  if (!options.mean || conditions_.size() < 2) return query_plot(files, query_, options, stats_);
  std::vector<std::string> operands;
  operands.reserve(conditions_.size());
  for (const Condition& condition : conditions_) operands.push_back(condition.operand);
  operands = without_long_choices(operands);
  Query query = query_;
  query.paths.clear();
  std::vector<std::string> names;
  for (std::size_t c = 0; c < conditions_.size(); ++c) {
    query.paths.insert(query.paths.end(), conditions_[c].paths.begin(), conditions_[c].paths.end());
    names.resize(query.paths.size(), operands[c]);
  }
  return query_plot(files, query, options, stats_, names);
}

}  // namespace datafs::shell
