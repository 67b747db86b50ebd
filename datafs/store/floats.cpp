#include "datafs/store/floats.hpp"

#include "datafs/base/default_floats.hpp"

#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "datafs itself must be compiled without -ffast-math, since a missing value is NaN"
#endif

namespace datafs::detail {
namespace {

template <class To, class From>
bool convert_by_default(const From& from, To& to) {
  const DefaultFloats floats;
  const volatile From pinned = from;  // or the compiler could move the conversion outside
  const volatile To converted = static_cast<To>(pinned);
  to = converted;
  return is_finite(to);
}

}  // namespace

bool convert_extreme(const double& from, float& to) { return convert_by_default(from, to); }
bool convert_extreme(const float& from, double& to) { return convert_by_default(from, to); }

}  // namespace datafs::detail
