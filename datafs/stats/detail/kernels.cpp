// Compiled once for each instruction set, of which the best is chosen at run time. Only Highway's headers are used,
// since its library measures the clock as it loads, which adds milliseconds to the start of every program.
#include <algorithm>
#include <array>

#include "datafs/stats/detail/moments.hpp"
#include "datafs/stats/detail/series.hpp"

// Vectors of unknown size cannot be kept in arrays; such machines use their fixed-size set.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV | HWY_SSSE3 | HWY_SSE4)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "datafs/stats/detail/kernels.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace datafs::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Element i always adds to lane i % 16, whatever the vector width, so every machine gives the same bits.
constexpr std::size_t lanes = 16;
using Tag = hn::CappedTag<double, 8>;
using Vector = hn::Vec<Tag>;
constexpr std::size_t width = hn::MaxLanes(Tag());
constexpr std::size_t vectors = lanes / width;

HWY_INLINE Vector load(const double* x) { return hn::LoadU(Tag(), x); }
HWY_INLINE Vector load(const float* x) { return hn::PromoteTo(Tag(), hn::LoadU(hn::Rebind<float, Tag>(), x)); }

struct Sum {
  HWY_INLINE Sum() {
    for (Vector& part : parts) part = hn::Zero(Tag());
  }
  HWY_INLINE void add(std::size_t k, Vector x) { parts[k] = hn::Add(parts[k], x); }
  HWY_INLINE double total() const {
    std::array<double, lanes> x;
    for (std::size_t k = 0; k < vectors; ++k) hn::StoreU(parts[k], Tag(), &x[k * width]);
    const auto quarter = [&](std::size_t i) { return (x[i] + x[i + 8]) + (x[i + 4] + x[i + 12]); };
    return (quarter(0) + quarter(2)) + (quarter(1) + quarter(3));
  }
  Vector parts[vectors];  // std::array would drop the vector's attributes
};

// Two passes: the sum gives a centre, and the deviations from it give the spread and the centre's own error.
template <class T>
HWY_INLINE Moments two_passes(const T* x, std::size_t size) {
  const std::size_t whole = size / lanes * lanes;
  std::array<T, lanes> tail;
  tail.fill(std::numeric_limits<T>::quiet_NaN());
  std::copy(x + whole, x + size, tail.begin());
  const std::size_t padded = whole == size ? size : whole + lanes;

  Sum sum;
  Sum count;
  for (std::size_t i = 0; i < padded; i += lanes) {
    const T* group = i < whole ? x + i : tail.data();
#pragma GCC unroll 16
    for (std::size_t k = 0; k < vectors; ++k) {
      const Vector v = load(group + k * width);
      sum.add(k, hn::IfThenElseZero(hn::Eq(v, v), v));
      count.add(k, hn::IfThenElseZero(hn::Eq(v, v), hn::Set(Tag(), 1)));
    }
  }
  Moments m{.count = count.total(), .sum = sum.total()};
  if (m.count == 0) return m;
  m.centre = m.sum / m.count;

  Sum deviations;
  Sum squares;
  const Vector centre = hn::Set(Tag(), m.centre);
  for (std::size_t i = 0; i < padded; i += lanes) {
    const T* group = i < whole ? x + i : tail.data();
    // Memory would idle during this pass, so it fetches the next block.
    hwy::Prefetch(x + i + moments_block);
    hwy::Prefetch(x + i + moments_block + lanes / 2);
#pragma GCC unroll 16
    for (std::size_t k = 0; k < vectors; ++k) {
      const Vector v = load(group + k * width);
      const Vector deviation = hn::IfThenElseZero(hn::Eq(v, v), hn::Sub(v, centre));
      deviations.add(k, deviation);
      squares.add(k, hn::Mul(deviation, deviation));
    }
  }
  add_deviations(m, deviations.total(), squares.total());
  return m;
}

std::pair<std::int64_t, std::int64_t> bounds(const std::int64_t* x, std::size_t size) {
  std::int64_t low = x[0];
  std::int64_t high = low;
  for (std::size_t i = 0; i < size; ++i) {  // the compiler makes vectors of this, where the instruction set has them
    low = std::min(low, x[i]);
    high = std::max(high, x[i]);
  }
  return {low, high};
}

template <class AnyTag>
HWY_INLINE void update_lanes(AnyTag tag, const double* x, const std::array<double*, 5>& fields, std::size_t i) {
  const auto [counts, sums, centres, offsets, squares] = fields;
  const auto v = hn::LoadU(tag, x + i);
  const hn::RebindToUnsigned<AnyTag> words;
  const auto has_failed = hn::Eq(hn::BitCast(words, hn::Abs(v)), hn::Set(words, FloatBits<double>::failed));
  const auto is_there = hn::Or(hn::Eq(v, v), hn::RebindMask(tag, has_failed));
  const auto before = hn::LoadU(tag, counts + i);
  const auto count = hn::Add(before, hn::IfThenElseZero(is_there, hn::Set(tag, 1)));
  const auto centre = hn::IfThenElse(hn::Eq(before, hn::Zero(tag)), v, hn::LoadU(tag, centres + i));
  const auto offset = hn::LoadU(tag, offsets + i);
  const auto deviation = hn::Sub(hn::Sub(v, centre), offset);
  const auto step = hn::IfThenElseZero(is_there, hn::Div(deviation, count));
  const auto square = hn::IfThenElseZero(is_there, hn::Mul(deviation, hn::Sub(deviation, step)));
  hn::StoreU(count, tag, counts + i);
  hn::StoreU(hn::Add(hn::LoadU(tag, sums + i), hn::IfThenElseZero(is_there, v)), tag, sums + i);
  hn::StoreU(centre, tag, centres + i);
  hn::StoreU(hn::Add(offset, step), tag, offsets + i);
  hn::StoreU(hn::Add(hn::LoadU(tag, squares + i), square), tag, squares + i);
}

void update(const double* x, std::size_t size, const std::array<double*, 5>& given) {
  const std::array<double*, 5> fields = given;
  std::size_t i = 0;
  for (; i + width <= size; i += width) update_lanes(Tag(), x, fields, i);
  for (; i < size; ++i) update_lanes(hn::CappedTag<double, 1>(), x, fields, i);
}

// The products at two neighbouring lags add up to one product with the sum of two neighbours. A lane is such a pair of
// lags, so the sums that begin at even and at odd rows lie apart.
constexpr std::size_t pairs_at_once = 8;
struct Neighbours {
  static constexpr std::size_t padding = 2 * pairs_at_once;
  alignas(64) std::array<double, moments_block + lanes + padding> deviations;
  alignas(64) std::array<std::array<double, moments_block / 2 + padding>, 2> sums;
};

// Four rows in turn have sums of their own, so that no addition waits for the last.
HWY_INLINE std::array<double, pairs_at_once> pair_sums(const Neighbours& x, std::size_t size, std::size_t first_lag) {
  constexpr std::size_t rows = 4;
  std::array<double, pairs_at_once> totals;
  for (std::size_t k = 0; k < pairs_at_once; k += width) {
    Vector sums[rows] = {hn::Zero(Tag()), hn::Zero(Tag()), hn::Zero(Tag()), hn::Zero(Tag())};
    for (std::size_t i = 0, at = first_lag / 2 + k; i + first_lag < size; i += rows, at += rows / 2) {
#pragma GCC unroll 4
      for (std::size_t r = 0; r < rows; ++r)
        sums[r] = hn::Add(sums[r], hn::Mul(hn::Set(Tag(), x.deviations[i + r]), load(&x.sums[r % 2][at + r / 2])));
    }
    hn::StoreU(hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])), Tag(), &totals[k]);
  }
  return totals;
}

// Zeros follow the last.
HWY_INLINE Vector deviations_at(const double* x, std::size_t at, std::size_t size, double mean) {
  if (at + width <= size) return hn::Sub(load(x + at), hn::Set(Tag(), mean));
  std::array<double, width> rest{};
  for (std::size_t k = 0; k < width; ++k) rest[k] = at + k < size ? x[at + k] - mean : 0;
  return load(rest.data());
}

std::optional<double> initial_sequence(const double* x, std::size_t size, double mean, std::size_t most_lags) {
  Neighbours near;
  const std::size_t padded = (size + lanes - 1) / lanes * lanes;
  Sum squares;
  for (std::size_t i = 0; i < padded; i += lanes) {
#pragma GCC unroll 16
    for (std::size_t k = 0; k < vectors; ++k) {
      const std::size_t at = i + k * width;
      const Vector deviation = deviations_at(x, at, size, mean);
      hn::Store(deviation, Tag(), &near.deviations[at]);
      squares.add(k, hn::Mul(deviation, deviation));
    }
  }
  std::fill_n(&near.deviations[padded], Neighbours::padding, 0);
  for (std::size_t m = 0; m < padded / 2; ++m) {
    near.sums[0][m] = near.deviations[2 * m] + near.deviations[2 * m + 1];
    near.sums[1][m] = near.deviations[2 * m + 1] + near.deviations[2 * m + 2];
  }
  for (auto& sums : near.sums) std::fill_n(&sums[padded / 2], Neighbours::padding, 0);

  InitialSequence sequence(squares.total());
  for (std::size_t lag = 0; lag < size; lag += 2 * pairs_at_once) {
    if (lag >= most_lags) return std::nullopt;
    for (const double pair : pair_sums(near, size, lag)) {
      if (!sequence.add_pair(pair)) return sequence.sum();
    }
  }
  return sequence.sum();
}

Moments of_doubles(const double* x, std::size_t size) { return two_passes(x, size); }
Moments of_floats(const float* x, std::size_t size) { return two_passes(x, size); }

}  // namespace datafs::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_TARGET == HWY_AVX2
namespace with_avx2 = datafs::detail::HWY_NAMESPACE;
#elif HWY_TARGET == HWY_AVX3
namespace with_avx512 = datafs::detail::HWY_NAMESPACE;
#endif

#if HWY_ONCE
namespace datafs::detail {

#if (HWY_TARGETS & HWY_AVX2) && (HWY_TARGETS & HWY_AVX3)
namespace {

template <class Function>
Function best_of(Function plain, Function avx2, Function avx512) {
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw"))
    return avx512;
  const bool has_avx2 =
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
  return has_avx2 ? avx2 : plain;
}

}  // namespace
#define DATAFS_BEST(function) best_of(HWY_STATIC_DISPATCH(function), with_avx2::function, with_avx512::function)
#else
#define DATAFS_BEST(function) HWY_STATIC_DISPATCH(function)
#endif

std::optional<double> block_initial_sequence(std::span<const double> x, double mean, std::size_t most_lags) {
  return DATAFS_BEST(initial_sequence)(x.data(), x.size(), mean, most_lags);
}

void block_update(const double* x, std::size_t size, const std::array<double*, 5>& fields) {
  DATAFS_BEST(update)(x, size, fields);
}

std::pair<std::int64_t, std::int64_t> block_bounds(const std::int64_t* x, std::size_t size) {
  return DATAFS_BEST(bounds)(x, size);
}

Moments block_moments(const double* x, std::size_t size) { return DATAFS_BEST(of_doubles)(x, size); }
Moments block_moments(const float* x, std::size_t size) { return DATAFS_BEST(of_floats)(x, size); }

}  // namespace datafs::detail
#endif
