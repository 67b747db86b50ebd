#include <algorithm>
#include <numeric>

#include "datafs/base/default_floats.hpp"
#include "datafs/stats/detail/parallel.hpp"
#include "datafs/stats/reducer.hpp"
#include "datafs/table/compare.hpp"

namespace datafs {
namespace {

// Equal values share the mean of their ranks.
std::vector<double> ranks_of(const std::vector<double>& x) {
  std::vector<std::size_t> order(x.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return x[i]; });
  std::vector<double> ranks(x.size());
  for (std::size_t begin = 0, end = 0; begin < x.size(); begin = end) {
    while (end < x.size() && x[order[end]] == x[order[begin]]) ++end;
    for (std::size_t i = begin; i < end; ++i) ranks[order[i]] = static_cast<double>(begin + end);
  }
  return ranks;
}

double correlation(const View<double>& a, const View<double>& b, Correlation method) {
  std::vector<double> x;
  std::vector<double> y;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (detail::is_nan(a[i]) || detail::is_nan(b[i])) continue;
    x.push_back(a[i]);
    y.push_back(b[i]);
  }
  if (method == Correlation::spearman) {
    x = ranks_of(x);
    y = ranks_of(y);
  }
  const Summary of_x = summarize(x);
  const Summary of_y = summarize(y);
  if (!(of_x.sd > 0 && of_y.sd > 0)) return std::numeric_limits<double>::quiet_NaN();
  if (x == y) return 1;
  long double sum = 0;
  for (std::size_t i = 0; i < x.size(); ++i) sum += (x[i] - of_x.mean) / of_x.sd * ((y[i] - of_y.mean) / of_y.sd);
  return std::clamp(static_cast<double>(sum) / static_cast<double>(x.size() - 1), -1.0, 1.0);
}

}  // namespace

Table correlate(const Table& table, Correlation method) {
  const detail::DefaultFloats floats;
  std::vector<std::string> names;
  std::vector<View<double>> columns;
  for (std::size_t c = 0; c < table.columns(); ++c) {
    const Outline outline = table.source(c).outline();
    if (!is_real(outline.dtype) || outline.shape.size() > 1) continue;
    names.push_back(table.source(c).name);
    columns.emplace_back(table.column(c).astype(DType::float64));
  }
  std::vector<std::vector<double>> matrix(names.size(), std::vector<double>(names.size()));
  detail::parallel_for(names.size(), [&](std::size_t i) {
    for (std::size_t j = i; j < names.size(); ++j)
      matrix[i][j] = matrix[j][i] = correlation(columns[i], columns[j], method);
  });
  std::string label = "name";
  while (std::ranges::count(names, label) != 0) label.insert(0, "_");
  Row result = {{label, names}};
  for (std::size_t i = 0; i < names.size(); ++i) result.emplace_back(names[i], matrix[i]);
  return Table(result);
}

}  // namespace datafs
