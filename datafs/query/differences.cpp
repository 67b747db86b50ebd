#include "datafs/query/differences.hpp"

#include <algorithm>
#include <cmath>

namespace datafs {
namespace {

// It ends where two digits of the interval's reach do.
std::string difference_text(double x, double reach) {
  constexpr int most_places = 8;
  if (!(reach > 0) || reach >= 1e9) return fmt::format("{:+.4g}", x);
  const int places = 1 - static_cast<int>(std::floor(std::log10(reach)));
  return places > most_places ? fmt::format("{:+.4g}", x) : fmt::format("{:+.{}f}", x, std::max(places, 0));
}

// In place of the columns `diff`, `low`, `high` and `p` of a value.
std::vector<Pinned> difference_columns(const Comparison& comparison, const std::string& value) {
  const auto [differences, intervals, chances, has_intervals] = rounded_differences(comparison, value);
  const std::string own = comparison.values.size() > 1 ? value + '/' : "";
  const auto named = [&](const char* part, const std::vector<std::string>& texts) {
    return Pinned::value(comparison.table.contains(own + part) ? own + part + ' ' : own + part, texts);
  };
  if (!has_intervals) return {named("diff", differences)};
  return {named("diff", differences), named("95% interval", intervals), named("p", chances)};
}

}  // namespace

RoundedDifferences rounded_differences(const Comparison& comparison, const std::string& value) {
  const auto column = [&](const char* part) { return comparison.table.column<double>(value + '/' + part); };
  const View<double> diff = column("diff"), low = column("low"), high = column("high"), p = column("p");
  std::vector<std::string> differences(diff.size()), intervals(diff.size()), chances(diff.size());
  bool has_intervals = false;
  for (std::size_t row = 0; row < diff.size(); ++row) {
    const double reach = high[row] - diff[row];
    if (!std::isnan(diff[row])) differences[row] = difference_text(diff[row], reach);
    if (std::isnan(p[row])) continue;
    intervals[row] = difference_text(low[row], reach) + " … " + difference_text(high[row], reach);
    chances[row] = fmt::format("{:.2g}", p[row]);
    has_intervals = true;
  }
  differences[comparison.baseline] = "baseline";
  return {differences, intervals, chances, has_intervals};
}

Table table_at_a_glance(const Comparison& comparison) {
  const Table& table = comparison.table;
  std::vector<Pinned> columns;
  for (std::size_t c = 0; c < table.columns(); ++c) {
    const std::string& name = table.source(c).name;
    const auto value =
        std::ranges::find_if(comparison.values, [&](const std::string& one) { return name == one + "/diff"; });
    if (value == comparison.values.end()) {
      columns.emplace_back(Pinned::value(name, table.column(c))).shared_meta = table.source(c).shared_meta;
      continue;
    }
    std::ranges::move(difference_columns(comparison, *value), std::back_inserter(columns));
    c = table.position(*value + "/p");
  }
  return Table::of_values(std::move(columns));
}

}  // namespace datafs
