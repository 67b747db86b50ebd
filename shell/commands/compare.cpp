// compare, and how a terminal shows it.
#include <fmt/ranges.h>

#include <cmath>

#include "datafs/query/differences.hpp"
#include "shell/aligned.hpp"
#include "shell/commands/commands.hpp"
#include "shell/queries.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {
namespace {

// A paper gets the rounded differences, and a figure the means with their errors.
Table table_for_output(const Comparison& comparison, const Call& call) {
  const std::optional<TableFormat> format = format_of(call);
  const bool is_typeset =
      is_typeset_file(call.value("output")) || (format && std::holds_alternative<TypesetOptions>(*format));
  if (is_typeset && !call.has("full")) return table_at_a_glance(comparison);
  if (!call.value("output").ends_with(".svg")) return comparison.table;
  const Table keys = comparison.table.select(comparison.keys);
  std::vector<std::string> groups(keys.rows());
  for (std::size_t c = 0; c < keys.columns(); ++c) {
    const Array key = keys.column(c);
    for (std::size_t row = 0; row < groups.size(); ++row) groups[row] += (c == 0 ? "" : ", ") + short_text(key, row);
  }
  Table means({{fmt::format("{}", fmt::join(comparison.keys, ", ")), groups}});
  for (const std::string& value : comparison.values) {
    for (const char* part : {"/mean", "/err"})
      means = means.with_column(value + part, comparison.table.column(value + part));
  }
  return means;
}

void print_shares(const Table& shares, const std::string& value) {
  constexpr double least_shared = 0.005;
  const View<std::string> names = shares.column<std::string>("parameter");
  const View<double> share = shares.column<double>(value + "/share");
  if (std::isnan(share.back())) return;
  std::vector<std::string> parts;
  for (std::size_t row = 0; row < share.size(); ++row) {
    if (row + 2 == share.size() && share[row] < least_shared) continue;
    parts.push_back(std::isnan(share[row]) ? fmt::format("{} unknown", names[row])
                                           : fmt::format("{} {:.0f}%", names[row], 100 * share[row]));
  }
  print(fmt::format("Variance of {} in {} runs: {}\n", value, shares.column<std::int64_t>(value + "/count").front(),
                    fmt::join(parts, ", ")));
}

void print_legend(const Comparison& comparison, const CompareQuery& compare) {
  print("\n");
  if (comparison.better != CompareQuery::Better::hinted) {
    print(fmt::format("{} {} is better. ", comparison.better == CompareQuery::Better::max ? "Higher" : "Lower",
                      comparison.values.front()));
  }
  print(fmt::format("p is {}, with Holm's correction.\n",
                    compare.paired || !compare.pair_by.empty() ? "of a paired t-test" : "Welch's"));
  for (const std::string& value : comparison.values) print_shares(comparison.shares, value);
}

}  // namespace

int run_compare(const Call& call) {
  const CompareQuery compare = call.parsed().compare;
  const auto compared = [&](const Query& query) { return query_compare(call.files(), query, compare); };
  if (!output_is_terminal() || call.has("output") || call.has("format") || compare.shares) {
    return print_made(call, [&](const Query& query) {
      return compare.shares ? compared(query).table : table_for_output(compared(query), call);
    });
  }
  const Comparison comparison = compared(query_of(call));
  print_table(call.has("full") ? comparison.table : table_at_a_glance(comparison), std::nullopt, call.has("full"));
  print_legend(comparison, compare);
  return done;
}

}  // namespace datafs::shell
