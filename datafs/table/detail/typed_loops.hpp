// Plain loops over numbers of one type. They do what most expressions need, many times faster than a loop over items.
#pragma once

#include <algorithm>

#include "datafs/stats/detail/moments.hpp"
#include "datafs/table/detail/spool.hpp"

namespace datafs::detail {

/// Whether all are real, and each is a scalar or has the one shape. Rows may be missing only where they are no tensors.
inline bool are_plain(std::span<const Array> x) {
  const Array* model = nullptr;
  for (const Array& one : x) {
    if (!is_real(one.dtype()) || (one.is_scalar() ? one.is_missing(0) : one.has_missing_rows() && !one.cell().empty()))
      return false;
    if (one.is_scalar()) continue;
    if (model != nullptr && (model->rows() != one.rows() || model->cell() != one.cell())) return false;
    model = &one;
  }
  return true;
}

inline bool has_missing(const Array& x) {
  if (!is_float(x.dtype())) return x.has_missing_rows();
  const Moments moments = moments_of(x);
  return moments.count != static_cast<double>(x.size()) || is_nan(moments.sum);
}

/// `each` of the first and the last of one or two plain arguments, as `T`. With `keeps_missing`, a result that has no
/// NaN is missing in the rows in which an argument is.
template <class T, class Each>
Array plain_loop(std::span<const Array> x, Each each, bool keeps_missing = true) {
  using Result = decltype(each(T(), T()));
  const View<T> first(converted_in_parts(x.front(), dtype_of<T>));
  const View<T> last(x.size() == 1 ? Array(first) : converted_in_parts(x.back(), dtype_of<T>));
  const Array& model = first.is_scalar() ? last : first;
  LargeArray result(dtype_of<Result>, model.shape());
  Result* const __restrict out = result.data<Result>();
  const T* const a = first.data();
  const T* const b = last.data();
  const std::size_t size = model.size();
  if (first.is_scalar()) {
    for (std::size_t i = 0; i < size; ++i) out[i] = each(a[0], b[i]);
  } else if (last.is_scalar()) {
    for (std::size_t i = 0; i < size; ++i) out[i] = each(a[i], b[0]);
  } else {
    for (std::size_t i = 0; i < size; ++i) out[i] = each(a[i], b[i]);
  }
  if (std::is_floating_point_v<Result> || !keeps_missing || std::ranges::none_of(x, has_missing)) return result.array();
  const auto is_missing = [](const View<T>& side, std::size_t i) {
    return !side.is_scalar() && (is_nan(side[i]) || side.gaps().has(i));
  };
  RowMarker gaps;
  gaps.reserve(size);
  for (std::size_t i = 0; i < size; ++i) {
    if (!is_missing(first, i) && !is_missing(last, i)) continue;
    out[i] = Result();
    gaps.mark_bits(i, 1);
  }
  return result.array().with_gaps(gaps.pin());
}

/// The least and the greatest of whole numbers, if int64 holds them all and their negatives.
inline std::optional<std::pair<std::int64_t, std::int64_t>> integer_bounds(const Array& x) {
  if (x.empty()) return std::pair(1, 1);
  const Array wide = x.dtype() == DType::uint64 ? x : converted_in_parts(x, DType::int64);
  const auto bounds = block_bounds(wide.numbers<std::int64_t>().data(), wide.size());
  const std::int64_t least = x.dtype() == DType::uint64 ? 0 : -std::numeric_limits<std::int64_t>::max();
  return bounds.first >= least ? std::optional(bounds) : std::nullopt;
}

}  // namespace datafs::detail
