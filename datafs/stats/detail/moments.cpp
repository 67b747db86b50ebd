#include "datafs/stats/detail/moments.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "datafs/stats/detail/parallel.hpp"
#include "datafs/stats/detail/streamed.hpp"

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
    const Moments m = block_moments(x.data(), x.size());
    if (m.count == static_cast<double>(x.size())) return m;
    const auto failures = static_cast<double>(std::ranges::count_if(x, [](T v) { return is_failed(v); }));
    return failures == 0 ? m : Moments{m.count + failures, failed_number<double>, 0, 0, failed_number<double>};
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

}  // namespace

double Moments::mean() const {
  if (count == 0) return nan;
  if (has_failed()) return failed_number<double>;
  // Where the numbers lie close together their deviations are exact, and the corrected centre is the better mean.
  return is_finite(squares) && squares <= 1e-6 * count * centre * centre ? centre + offset : sum / count;
}

double Moments::variance(double lost) const {
  if (has_failed()) return failed_number<double>;
  return count > lost ? squares / (count - lost) : nan;
}

Moments WeightedMoments::effective() const {
  if (squared_weights == moments.count) return moments;
  const double scale = moments.count / squared_weights;
  return {moments.count * scale, moments.sum * scale, moments.centre, moments.offset, moments.squares * scale};
}

Moments merge(const Moments& a, const Moments& b) {
  if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
  const double count = a.count + b.count;
  const double gap = (b.centre - a.centre) + (b.offset - a.offset);
  return {count, a.sum + b.sum, a.centre, a.offset + gap * (b.count / count),
          a.squares + b.squares + gap * gap * (a.count * b.count / count)};
}

// Deviations are taken from each group's first number. Where that proves to lie far out, so that digits would be lost,
// they are taken again from the mean.
std::vector<Moments> moments_by_group(std::span<const double> x, std::span<const std::uint32_t> group_of_row,
                                      std::size_t groups) {
  using Pair = double __attribute__((vector_size(16)));
  struct alignas(32) Sums {
    Pair deviations = {};  // and their squares
    double centre = nan;
    std::size_t count = 0;
  };
  std::vector<Sums> sums(groups);
  for (std::size_t i = 0, without_centre = groups; i < x.size() && without_centre != 0; ++i) {
    if (double& centre = sums[group_of_row[i]].centre; is_nan(centre) && is_finite(x[i])) {
      centre = x[i];
      --without_centre;
    }
  }
  for (Sums& own : sums) own.centre = is_nan(own.centre) ? 0 : own.centre;
  std::vector<Moments> all(groups);
  for (bool is_first_pass = true;; is_first_pass = false) {
    for_each_streamed(x, [x = x.data(), group = group_of_row.data(), sums = sums.data()](std::size_t i) {
      if (std::isnan(x[i]) && !is_failed(x[i])) [[unlikely]]
        return;
      Sums& own = sums[group[i]];
      const double deviation = x[i] - own.centre;
      own.deviations += Pair{deviation, deviation * deviation};
      ++own.count;
    });
    bool is_accurate = true;
    for (std::size_t g = 0; g < groups; ++g) {
      const auto [deviations, centre, count] = sums[g];
      if (count == 0) continue;
      Moments& m = all[g] = {.count = static_cast<double>(count), .centre = centre};
      m.sum = m.count * centre + deviations[0];
      add_deviations(m, deviations[0], is_finite(deviations[0]) ? deviations[1] : nan);
      const bool lies_far_out = deviations[1] > 64 * m.squares;
      is_accurate = is_accurate && !lies_far_out;
      sums[g] = {.centre = lies_far_out ? centre + m.offset : centre};
    }
    if (is_accurate || !is_first_pass) return all;
  }
}

Moments moments_of_integer(long double x) {
  const auto nearest = static_cast<double>(x);
  return {.count = 1, .sum = nearest, .centre = nearest, .offset = static_cast<double>(x - nearest)};
}

void MomentsOfGroups::resize(std::size_t groups) {
  for (Growing<double>* field : {&count_, &sum_, &centre_, &offset_, &squares_}) field->add_zeros_up_to(groups);
}

void MomentsOfGroups::update(std::size_t first, std::span<const double> x) {
  if (x.empty()) return;
  block_update(x.data(), x.size(), {&count_[first], &sum_[first], &centre_[first], &offset_[first], &squares_[first]});
}

void MomentsOfGroups::merge(std::size_t group, const Moments& more) {
  const Moments both = detail::merge((*this)[group], more);
  count_[group] = both.count;
  sum_[group] = both.sum;
  centre_[group] = both.centre;
  offset_[group] = both.offset;
  squares_[group] = both.squares;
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
