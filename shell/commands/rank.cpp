#include "datafs/table/rank.hpp"

#include <charconv>

#include "shell/commands/commands.hpp"
#include "shell/queries.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {
namespace {

// A column's own name may end in a colon and a number, too.
Objective objective_of(std::string text, Objective::Goal goal, const Table& table) {
  if (!table.contains(text)) std::erase(text, '`');
  const std::size_t colon = text.rfind(':');
  if (table.contains(text) || colon == std::string::npos) return {text, goal};
  double weight = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(&text[colon + 1], end, weight).ptr != end || !(weight > 0))
    throw UsageError(fmt::format("'{}' is no column, and its weight is no number above 0", text));
  return {text.substr(0, colon), goal, weight};
}

Table with_units_in_names(const Table& table) {
  std::vector<Pinned> values;
  for (std::size_t c = 0; c < table.columns(); ++c) {
    const Meta& unit = table.source(c).meta()["unit"];
    const std::string& name = table.source(c).name;
    const std::string longer = unit.is<std::string>() ? fmt::format("{} ({})", name, unit.as<std::string>()) : name;
    values.push_back(Pinned::value(table.contains(longer) ? name : longer, table.column(c)));
  }
  return Table::of_values(std::move(values));
}

Table ranked_table(const Call& call, Query query) {
  using Goal = Objective::Goal;
  RankOptions options{.require = call.values("require"),
                      .by = call.list("by"),
                      .top = call.count("top", 0),
                      .pareto = call.has("pareto"),
                      .warn = [&](const std::string& message) { call.files().warn(message); }};
  if (call.has("top") && options.top == 0) throw UsageError("--top takes a number from 1 up");
  query.aligned = true;
  const std::vector<std::string> columns = std::exchange(query.columns, {});
  const std::vector<SortKey> sort = std::exchange(query.sort, {});
  const Table rows = query_table(call.files(), query);
  for (const auto& [option, goal] : {std::pair("max", Goal::max), {"min", Goal::min}, {"objective", Goal::hinted}}) {
    for (const std::string& text : call.values(option)) options.objectives.push_back(objective_of(text, goal, rows));
  }
  Table ranked = doing("rank", call.operands.front(), [&] { return rank(rows, options); });
  if (!sort.empty()) ranked = ranked.sort(sort);
  return columns.empty() ? ranked : ranked.select(columns);
}

}  // namespace

int run_rank(const Call& call) {
  const bool is_for_the_eye = output_is_terminal() && !call.has("format") && !call.has("output");
  return print_made(call, [&](const Query& query) {
    return is_for_the_eye ? with_units_in_names(ranked_table(call, query)) : ranked_table(call, query);
  });
}

}  // namespace datafs::shell
