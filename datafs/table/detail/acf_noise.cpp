#include "datafs/table/detail/acf_noise.hpp"

#include <algorithm>
#include <cmath>

#include "datafs/model/detail/roles.hpp"

namespace datafs::detail {
namespace {

// At every lag from 0: straight between the points, and beyond the last falling by the factor that it has so far.
std::vector<double> acf_at_all_lags(std::span<const double> lags, std::span<const double> values) {
  constexpr double negligible = 1e-3;
  constexpr std::size_t longest_tail = 20;
  std::vector<double> rho = {1};
  for (std::size_t i = 0; i < lags.size(); ++i) {
    const double from = rho.back(), steps = lags[i] + 1 - static_cast<double>(rho.size());
    for (std::size_t step = 1; step <= static_cast<std::size_t>(steps); ++step)
      rho.push_back(std::lerp(from, values[i], static_cast<double>(step) / steps));
  }
  const double factor = std::pow(std::max(rho.back(), 0.0), 1 / lags.back());
  for (const std::size_t most = longest_tail * rho.size(); rho.back() > negligible && rho.size() < most;)
    rho.push_back(rho.back() * factor);
  return rho;
}

}  // namespace

bool has_columns_of_acf(const Schema& schema, const std::string& column) {
  const std::string stat(directory_of_column(column));
  const auto has = [&](const char* part) { return schema.find(stat + part) != nullptr; };
  const Field* lag = schema.find(lag_column);
  return column == stat + "/mean" && lag != nullptr && is_integer(lag->type) && has("/err") && has("/count") &&
         !has("/sd");
}

bool may_be_acf(std::span<const double> lags, std::span<const double> values) {
  constexpr double greatest_lag = 1e7;
  for (std::size_t row = 0; row < lags.size(); ++row) {
    const bool is_possible = lags[row] == 0 ? values[row] == 1 : lags[row] > 0 && std::abs(values[row]) <= 1;
    if (!is_possible || lags[row] > greatest_lag) return false;
  }
  return true;
}

// Far sources act much as their neighbours do, so one stands for several.
void for_each_source_of_acf_noise(std::span<const double> lags, std::span<const double> values,
                                  const std::function<void(std::size_t, std::span<const double>)>& each) {
  constexpr std::size_t taken_singly = 256;
  for (std::size_t first = 0, end = 1; first < lags.size(); first = end++) {
    while (end < lags.size() && lags[end] > lags[end - 1]) ++end;
    const std::vector<double> all =
        acf_at_all_lags(lags.subspan(first, end - first), values.subspan(first, end - first));
    const auto rho = [&](std::size_t lag) { return lag < all.size() ? all[lag] : 0; };
    std::vector<double> moves(end - first);
    for (std::size_t m = 1; m < all.size() + static_cast<std::size_t>(lags[end - 1]);) {
      const std::size_t stands_for = 1 + m / taken_singly;
      const double size = std::sqrt(static_cast<double>(stands_for));
      for (std::size_t i = 0; i < moves.size(); ++i) {
        const auto k = static_cast<std::size_t>(lags[first + i]);
        moves[i] = size * (rho(m + k) + rho(std::max(m, k) - std::min(m, k)) - 2 * rho(k) * rho(m));
      }
      each(first, moves);
      m += stands_for;
    }
  }
}

}  // namespace datafs::detail
