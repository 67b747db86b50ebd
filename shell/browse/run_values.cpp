#include "shell/browse/run_values.hpp"

#include <algorithm>

#include "shell/browse/operands.hpp"

namespace datafs::shell {
namespace {

using Better = CompareQuery::Better;

constexpr std::string_view last_choice = "last";

}  // namespace

std::string RunValue::text() const {
  const bool is_plain = formula.name.find_first_of("=`[") == std::string::npos;
  return (is_plain ? formula.name : in_backticks(formula.name)) + '=' + formula.expression;
}

RunValues::RunValues(const Runs& runs, const Call& call) : measures_(runs.measures) {
  constexpr std::size_t most_columns = 100, usual_values = 3;
  measures_.resize(std::min(measures_.size(), most_columns));
  for (const Runs::Measure& measure : measures_) std::ranges::move(choices_of(measure), std::back_inserter(choices_));
  for (const Query::Calculation& formula : parse_options({{"per-run", call.values("per-run")}}).query.per_run) {
    const auto choice =
        std::ranges::find(choices_, formula.expression, [](const RunValue& one) { return one.formula.expression; });
    const bool is_of_a_column =
        choice != choices_.end() && std::ranges::count(chosen_, choice->column, &RunValue::column) == 0;
    chosen_.push_back(is_of_a_column ? *choice : RunValue{formula.name, formula.expression});
    chosen_.back().formula = formula;
  }
  show(call.value("rank"));
  for (const RunValue& value : chosen_) show(value.column);
  if (shown_.empty() && !measures_.empty()) show(measures_.front().name);
  for (const std::string& name : call.list("columns")) show(column_of(name));
  for (const Runs::Measure& measure : measures_) {
    if (shown_.size() < usual_values && !measure.is_progress) show(measure.name);
  }
}

// A column that is better one way has its best at that end. Any other may have it at either.
std::vector<RunValue> RunValues::choices_of(const Runs::Measure& measure) const {
  constexpr std::size_t most_judges = 6;
  const std::string& column = measure.name;
  const auto of_reducer = [&](std::string_view how, const char* reducer, Better suggested) {
    return RunValue{column,
                    std::string(how),
                    {fmt::format("{} {}", how, column), fmt::format("{}({})", reducer, as_term(column))},
                    measure.better == Better::hinted ? suggested : measure.better};
  };
  std::vector<RunValue> all = {of_reducer(last_choice, "last", Better::hinted), of_reducer("least", "min", Better::min),
                               of_reducer("greatest", "max", Better::max), of_reducer("mean", "mean", Better::hinted)};
  for (const Runs::Measure& judge : std::span(measures_).first(std::min(measures_.size(), most_judges))) {
    const auto add = [&](const char* end, const char* reducer) {
      const std::string how = fmt::format("at the {} {}", end, judge.name);
      all.push_back({column,
                     how,
                     {fmt::format("{} {}", column, how),
                      fmt::format("{}({}, {})", reducer, as_term(column), as_term(judge.name))},
                     measure.better});
    };
    if (judge.name == column || judge.is_progress) continue;
    if (judge.better != Better::max) add("least", "at_min");
    if (judge.better != Better::min) add("greatest", "at_max");
  }
  return all;
}

void RunValues::show(const std::string& column) {
  for (const std::vector<RunValue>* values : {&shown_, &chosen_, &choices_}) {
    const auto found = std::ranges::find(*values, column, &RunValue::column);
    if (found == values->end()) continue;
    if (values != &shown_) shown_.push_back(*found);
    return;
  }
}

std::vector<std::string> RunValues::texts() const {
  std::vector<std::string> all;
  std::ranges::transform(shown_, std::back_inserter(all), &RunValue::text);
  return all;
}

std::vector<std::string> RunValues::texts_beside_last_values() const {
  std::vector<std::string> all;
  for (const RunValue& value : shown_) {
    if (value.how != last_choice) all.push_back(value.text());
  }
  return all;
}

// A plot calls the column `sse/mean` by the name `sse`.
std::string RunValues::column_of(const std::string& name) const {
  for (const std::vector<RunValue>* values : {&chosen_, &choices_}) {
    for (const RunValue& value : *values) {
      if (value.formula.name == name || value.column == name) return value.column;
    }
  }
  return std::ranges::count(measures_, name + "/mean", &Runs::Measure::name) != 0 ? name + "/mean" : name;
}

std::string RunValues::name_of(const std::string& column) const {
  const auto found = std::ranges::find(shown_, column, &RunValue::column);
  return found == shown_.end() ? column : found->formula.name;
}

Meta::List RunValues::describe() const {
  Meta::List columns;
  const auto add = [&](const std::string& column) {
    const auto chosen = std::ranges::find(chosen_, column, &RunValue::column);
    const std::string now = chosen == chosen_.end() ? "" : chosen->text();
    Meta::List choices;
    for (const RunValue& choice : choices_) {
      if (choice.column != column) continue;
      const bool is_chosen = chosen != chosen_.end() && chosen->how == choice.how;
      choices.emplace_back(Meta::List{is_chosen ? now : choice.text(), choice.how});
    }
    if (choices.empty()) choices.emplace_back(Meta::List{now, chosen->how});
    columns.emplace_back(Meta::Object{{"column", column}, {"chosen", now}, {"choices", std::move(choices)}});
  };
  for (const Runs::Measure& measure : measures_) {
    if (is_utf8(measure.name)) add(measure.name);
  }
  for (const RunValue& value : chosen_) {
    if (std::ranges::count(measures_, value.column, &Runs::Measure::name) == 0) add(value.column);
  }
  return columns;
}

}  // namespace datafs::shell
