// How the points of an autocorrelation curve err together.
#pragma once

#include <functional>
#include <span>

#include "datafs/model/schema.hpp"

namespace datafs::detail {

inline constexpr const char* lag_column = "lag";

/// Whether the columns are those that `query_acf` gives, and `column` is a curve among them.
bool has_columns_of_acf(const Schema& schema, const std::string& column);
/// Whether the numbers can be those of such curves.
bool may_be_acf(std::span<const double> lags, std::span<const double> values);

/// By Bartlett's formula, the points' errors are sums over independent sources of one size, and source m moves the
/// point at lag k by ρ(m + k) + ρ(m − k) − 2ρ(k)ρ(m). This calls `each` with that for every source, and with the first
/// row of its curve. Another curve begins where the lag does not rise.
void for_each_source_of_acf_noise(std::span<const double> lags, std::span<const double> values,
                                  const std::function<void(std::size_t first, std::span<const double> moves)>& each);

}  // namespace datafs::detail
