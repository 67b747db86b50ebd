// Whether numbers from different places mean the same.
#include <algorithm>
#include <array>
#include <charconv>
#include <unordered_set>

#include "datafs/table/detail/columns.hpp"

namespace datafs::detail {
namespace {

// numpy's names, and the usual ones. Its `m`, `M`, `D` and `W` are times only where the metadata `time` says so.
bool has_time_unit(const Meta& meta) {
  constexpr std::array<std::string_view, 8> usual = {"fs", "ps", "ns", "us", "ms", "s", "min", "h"};
  return meta["unit"].is<std::string>() &&
         (meta.contains("time") || std::ranges::count(usual, meta["unit"].as<std::string>()) != 0);
}

// The double that is written as this float is.
double as_written(float x) {
  const std::string text = fmt::format("{}", x);
  double wide = x;
  std::from_chars(text.data(), text.data() + text.size(), wide);
  return wide;
}

}  // namespace

std::optional<std::string> why_incomparable(const Meta& a, const Meta& b) {
  if (has_time_unit(a) && has_time_unit(b) && a["unit"] != b["unit"])
    return fmt::format("its time unit is {} in one and {} in another", a["unit"].as<std::string>(),
                       b["unit"].as<std::string>());
  if (a["edges"].is<Meta::List>() && b["edges"].is<Meta::List>() && a["edges"] != b["edges"])
    return "its bins have different edges";
  return std::nullopt;
}

void unify_float_keys(std::vector<Array>& parts) {
  const auto any_is = [&](DType dtype) { return std::ranges::count(parts, dtype, &Array::dtype) != 0; };
  if (!any_is(DType::float32) || !any_is(DType::float64)) return;
  std::unordered_set<double> doubles;  // one of them may be a float32 that was widened
  for (const Array& part : parts) {
    if (part.dtype() == DType::float64)
      std::ranges::remove_copy_if(part.numbers<double>(), std::inserter(doubles, doubles.end()), is_nan<double>);
  }
  for (Array& part : parts) {
    if (part.dtype() != DType::float32) continue;
    std::vector<double> wide(part.size());
    std::ranges::transform(part.numbers<float>(), wide.begin(),
                           [&](float x) { return doubles.contains(x) ? x : as_written(x); });
    part = Array(std::move(wide)).reshaped(part.shape());
  }
}

}  // namespace datafs::detail
