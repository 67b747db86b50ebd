// Whether numbers from different places mean the same.
#include <tsl/robin_set.h>

#include <algorithm>
#include <charconv>

#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/units.hpp"

namespace datafs::detail {
namespace {

// The double that is written as this float is.
double as_written(float x) {
  const std::string text = fmt::format("{}", x);
  double wide = x;
  std::from_chars(text.data(), text.data() + text.size(), wide);
  return wide;
}

}  // namespace

std::optional<std::string> why_incomparable(const Meta& a, const Meta& b) {
  if (auto why = why_unconvertible(b, a)) return why;
  if (a["edges"].is<Meta::List>() && b["edges"].is<Meta::List>() && a["edges"] != b["edges"])
    return "its bins have different edges";
  return std::nullopt;
}

void unify_float_keys(std::vector<Array>& parts) {
  const auto any_is = [&](DType dtype) { return std::ranges::count(parts, dtype, &Array::dtype) != 0; };
  if (!any_is(DType::float32) || !any_is(DType::float64)) return;
  tsl::robin_set<float> widened;  // the doubles that may have been a float32
  for (const Array& part : parts) {
    if (part.dtype() != DType::float64) continue;
    for (const double x : part.numbers<double>()) {
      if (float narrow = 0; convert_float(x, narrow) && narrow == x) widened.insert(narrow);
    }
  }
  for (Array& part : parts) {
    if (part.dtype() != DType::float32) continue;
    std::vector<double> wide(part.size());
    std::ranges::transform(part.numbers<float>(), wide.begin(),
                           [&](float x) { return widened.contains(x) ? x : as_written(x); });
    part = Array(std::move(wide)).reshaped(part.shape());
  }
}

}  // namespace datafs::detail
