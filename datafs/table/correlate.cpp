#include <algorithm>
#include <numeric>

#include "datafs/base/default_floats.hpp"
#include "datafs/stats/detail/large_array.hpp"
#include "datafs/stats/detail/moments.hpp"
#include "datafs/stats/detail/parallel.hpp"
#include "datafs/table/compare.hpp"
#include "datafs/table/detail/batches.hpp"

namespace datafs {
namespace {

using detail::Moments;

// Equal values share the mean of their ranks.
View<double> ranks_of(const View<double>& x) {
  struct Placed {
    double value;
    std::size_t row;
  };
  detail::LargeArray pairs(DType::uint8, {x.size() * sizeof(Placed)}), ranks(DType::float64, {x.size()});
  const std::span<Placed> sorted = pairs.as<Placed>();
  for (std::size_t row = 0; row < x.size(); ++row) sorted[row] = {x[row], row};
  std::ranges::sort(sorted, {}, &Placed::value);
  for (std::size_t begin = 0, end = 0; begin < x.size(); begin = end) {
    while (end < x.size() && sorted[end].value == sorted[begin].value) ++end;
    for (std::size_t i = begin; i < end; ++i) ranks.data<double>()[sorted[i].row] = static_cast<double>(begin + end);
  }
  return View<double>(ranks.array());
}

// Of two columns, over the rows that both have.
struct PairMoments {
  Moments x, y;
  double products = 0;      // of their deviations
  bool has_failed = false;  // in any row of either

  void merge(const PairMoments& more) {
    has_failed = has_failed || more.has_failed;
    double between = 0;
    if (x.count != 0 && more.x.count != 0) {
      const auto gap = [](const Moments& a, const Moments& b) { return (b.centre - a.centre) + (b.offset - a.offset); };
      between = gap(x, more.x) * gap(y, more.y) * (x.count * more.x.count / (x.count + more.x.count));
    }
    products = products + more.products + between;
    x = detail::merge(x, more.x);
    y = detail::merge(y, more.y);
  }
};

// Neither has NaN. Equal columns give exactly their squares, and so a correlation of 1.
PairMoments moments_of_pair(const View<double>& a, const View<double>& b, const Moments& x, const Moments& y) {
  if (a == b) return {x, y, x.squares};
  std::array<double, 8> sums{};
  for (std::size_t i = 0; i < a.size(); ++i) sums[i % sums.size()] += (a[i] - x.centre) * (b[i] - y.centre);
  return {x, y, std::reduce(sums.begin(), sums.end()) - x.count * x.offset * y.offset};
}

PairMoments moments_of_shared_rows(const View<double>& a, const View<double>& b, Correlation method) {
  const auto in_shared_rows = [&](const View<double>& own) {
    detail::LargeArray kept(DType::float64, {own.size()});
    std::size_t size = 0;
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (!std::isunordered(a[i], b[i])) kept.data<double>()[size++] = own[i];
    }
    const View<double> values(kept.array().slice(0, size));
    return method == Correlation::spearman ? ranks_of(values) : values;
  };
  const View<double> first = in_shared_rows(a), second = in_shared_rows(b);
  return moments_of_pair(first, second, detail::moments_of(first), detail::moments_of(second));
}

// For each column, with itself and those before it.
using Triangle = std::vector<std::vector<PairMoments>>;

Triangle moments_of_pairs(const Table& table, Correlation method) {
  std::vector<View<double>> columns;
  std::vector<Moments> own;
  std::vector<bool> has_failed;
  for (std::size_t c = 0; c < table.columns(); ++c) {
    const View<double>& column = columns.emplace_back(detail::converted_in_parts(table.column(c), DType::float64));
    own.push_back(detail::moments_of(column));
    has_failed.push_back(detail::count_failed(column) != 0);
  }
  const auto is_whole = [&](std::size_t c) { return own[c].count == static_cast<double>(table.rows()); };
  // The ranks of a whole column serve for each pair of such, and keep the order for the others.
  for (std::size_t c = 0; c < columns.size() && method == Correlation::spearman; ++c) {
    if (is_whole(c) && !has_failed[c]) own[c] = detail::moments_of(columns[c] = ranks_of(columns[c]));
  }
  Triangle pairs(columns.size());
  detail::parallel_for(columns.size(), [&](std::size_t i) {
    for (std::size_t j = 0; j <= i; ++j) {
      if (has_failed[i] || has_failed[j]) {
        pairs[i].push_back({.has_failed = true});
        continue;
      }
      const bool takes_all = is_whole(i) && is_whole(j);
      pairs[i].push_back(takes_all ? moments_of_pair(columns[i], columns[j], own[i], own[j])
                                   : moments_of_shared_rows(columns[i], columns[j], method));
    }
  });
  return pairs;
}

// Ranks need all the rows at once.
Triangle moments_of_all_pairs(const Table& table, Correlation method) {
  if (method == Correlation::spearman) return moments_of_pairs(table, method);
  Triangle all;
  const auto prepare = [&](const Table& batch, bool is_first) -> detail::Consume {
    return [&all, is_first, more = moments_of_pairs(batch, method)] {
      if (is_first) all = more;
      for (std::size_t i = 0; i < all.size() && !is_first; ++i) {
        for (std::size_t j = 0; j <= i; ++j) all[i][j].merge(more[i][j]);
      }
      return true;
    };
  };
  detail::for_each_batch(table, prepare, true);
  return all;
}

double correlation_of(const PairMoments& pair) {
  const auto varies = [](const Moments& m) { return m.squares > 0 && detail::is_finite(m.squares); };
  if (pair.has_failed || !varies(pair.x) || !varies(pair.y)) return std::numeric_limits<double>::quiet_NaN();
  const bool are_alike = pair.x.squares == pair.y.squares;
  const double scale = are_alike ? pair.x.squares : std::sqrt(pair.x.squares) * std::sqrt(pair.y.squares);
  return std::clamp(pair.products / scale, -1.0, 1.0);
}

}  // namespace

Table correlate(const Table& table, Correlation method) {
  const detail::DefaultFloats floats;
  std::vector<std::string> names;
  for (std::size_t c = 0; c < table.columns(); ++c) {
    const Outline outline = table.source(c).outline();
    if (!is_real(outline.dtype) || outline.shape.size() > 1) continue;
    names.push_back(table.source(c).name);
  }
  const Triangle pairs = moments_of_all_pairs(table.select(names), method);
  std::vector<std::vector<double>> matrix(names.size(), std::vector<double>(names.size()));
  for (std::size_t i = 0; i < names.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) matrix[i][j] = matrix[j][i] = correlation_of(pairs[i][j]);
  }
  std::string label = "name";
  while (std::ranges::count(names, label) != 0) label.insert(0, "_");
  Row result = {{label, names}};
  for (std::size_t i = 0; i < names.size(); ++i) result.emplace_back(names[i], matrix[i]);
  return Table(result);
}

}  // namespace datafs
