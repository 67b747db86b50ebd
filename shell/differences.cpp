#include "shell/differences.hpp"

#include <cmath>

namespace datafs::shell {
namespace {

// It ends where two digits of the interval's reach do.
std::string difference_text(double x, double reach) {
  constexpr int most_places = 8;
  if (!(reach > 0) || reach >= 1e9) return fmt::format("{:+.4g}", x);
  const int places = 1 - static_cast<int>(std::floor(std::log10(reach)));
  return places > most_places ? fmt::format("{:+.4g}", x) : fmt::format("{:+.{}f}", x, std::max(places, 0));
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

}  // namespace datafs::shell
