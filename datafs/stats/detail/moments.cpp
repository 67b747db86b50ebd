#include "datafs/stats/detail/moments.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "datafs/stats/detail/parallel.hpp"

namespace datafs::detail {
namespace {

constexpr double nan = std::numeric_limits<double>::quiet_NaN();

// The order of merging depends on the count alone.
template <class Leaf>
Moments pairwise(std::size_t begin, std::size_t end, const Leaf& leaf) {
  if (end - begin <= 1) return begin == end ? Moments() : leaf(begin);
  const std::size_t middle = begin + (end - begin) / 2;
  const Moments first = pairwise(begin, middle, leaf);
  return merge(first, pairwise(middle, end, leaf));
}

template <class T>
Moments of_block(std::span<const T> x) {
  if constexpr (std::is_floating_point_v<T>) {
    return block_moments(x.data(), x.size());
  } else {
    // Integers past 2^53, such as nanosecond clocks, would lose their spread in a double: measure from one of them.
    __extension__ using Wide = __int128;
    const double origin = sizeof(T) == 8 ? static_cast<double>(x.front()) : 0;
    std::array<double, moments_block> shifted;
    if (std::abs(origin) < 0x1p52) {
      std::ranges::transform(x, shifted.begin(), [](T v) { return static_cast<double>(v); });
      return block_moments(shifted.data(), x.size());
    }
    const auto whole = static_cast<Wide>(origin);
    std::ranges::transform(x, shifted.begin(), [&](T v) { return static_cast<double>(v - whole); });
    Moments m = block_moments(shifted.data(), x.size());
    m.offset += m.centre;
    m.centre = origin;
    m.sum = static_cast<double>(std::accumulate(x.begin(), x.end(), Wide{0}));
    return m;
  }
}

template <class T>
Moments of_blocks(std::span<const T> x) {
  return pairwise(0, (x.size() + moments_block - 1) / moments_block, [&](std::size_t i) {
    return of_block(x.subspan(i * moments_block, std::min(moments_block, x.size() - i * moments_block)));
  });
}

// The kernel's two passes, over rows that fit the cache, with each row added to its own group.
template <class T>
void scatter(std::span<const T> x, const std::uint32_t* group_of_row, std::vector<Moments>& totals) {
  using Pair = double __attribute__((vector_size(16)));
  std::vector<Pair> first(totals.size());   // sum and count
  std::vector<Pair> second(totals.size());  // deviations and their squares
  std::vector<double> centres(totals.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (!is_nan(x[i])) first[group_of_row[i]] += Pair{x[i], 1};
  }
  for (std::size_t g = 0; g < totals.size(); ++g) centres[g] = first[g][0] / first[g][1];
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double deviation = x[i] - centres[group_of_row[i]];
    if (!is_nan(x[i])) second[group_of_row[i]] += Pair{deviation, deviation * deviation};
  }
  for (std::size_t g = 0; g < totals.size(); ++g) {
    if (first[g][1] == 0) continue;
    Moments m{.count = first[g][1], .sum = first[g][0], .centre = centres[g]};
    add_deviations(m, second[g][0], second[g][1]);
    totals[g] = merge(totals[g], m);
  }
}

}  // namespace

double Moments::mean() const {
  if (count == 0) return nan;
  // Where the numbers lie close together their deviations are exact, and the corrected centre is the better mean.
  return is_finite(squares) && squares <= 1e-6 * count * centre * centre ? centre + offset : sum / count;
}

double Moments::variance(double lost) const { return count > lost ? squares / (count - lost) : nan; }

Moments merge(const Moments& a, const Moments& b) {
  if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
  const double count = a.count + b.count;
  const double gap = (b.centre - a.centre) + (b.offset - a.offset);
  return {count, a.sum + b.sum, a.centre, a.offset + gap * (b.count / count),
          a.squares + b.squares + gap * gap * (a.count * b.count / count)};
}

std::vector<Moments> moments_by_group(const Array& array, const GroupOfRows& group_of, std::size_t groups) {
  const std::size_t chunk = std::max(moments_block, std::min(32 * groups, 4 * most_scattered_groups));
  const std::size_t chunks = (array.rows() + chunk - 1) / chunk;
  std::vector<std::vector<Moments>> parts(std::min<std::size_t>(array.rows() >> 18, 63) + 1,
                                          std::vector<Moments>(groups));
  parallel_for(parts.size(), [&](std::size_t p) {
    std::vector<std::uint32_t> group_of_row(chunk);
    for (std::size_t c = chunks * p / parts.size(); c < chunks * (p + 1) / parts.size(); ++c) {
      const std::size_t begin = c * chunk;
      const std::size_t size = std::min(chunk, array.rows() - begin);
      group_of(begin, {group_of_row.data(), size});
      if (array.dtype() == DType::float32) {
        scatter(array.numbers<float>().subspan(begin, size), group_of_row.data(), parts[p]);
      } else {
        scatter(array.numbers<double>().subspan(begin, size), group_of_row.data(), parts[p]);
      }
    }
  });
  std::vector<Moments> totals(groups);
  for (std::size_t g = 0; g < groups; ++g)
    totals[g] = pairwise(0, parts.size(), [&](std::size_t p) { return parts[p][g]; });
  return totals;
}

Moments moments_of(const Array& array) {
  return visit(array.dtype(), [&]<class T>(std::type_identity<T>) -> Moments {
    if constexpr (std::is_arithmetic_v<T>) {
      constexpr std::size_t chunk = 256 * moments_block;
      const std::span<const T> x = array.numbers<T>();
      if (x.size() <= 2 * chunk) return of_blocks(x);
      std::vector<Moments> parts((x.size() + chunk - 1) / chunk);
      parallel_for(parts.size(), [&](std::size_t i) {
        parts[i] = of_blocks(x.subspan(i * chunk, std::min(chunk, x.size() - i * chunk)));
      });
      return pairwise(0, parts.size(), [&](std::size_t i) { return parts[i]; });
    } else {
      fail(Errc::wrong_type, "{} has no real mean", to_string(array.dtype()));
    }
  });
}

}  // namespace datafs::detail
