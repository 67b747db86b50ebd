#include "datafs/base/default_floats.hpp"

namespace datafs::detail {

namespace {

thread_local constinit unsigned depth = 0;

}  // namespace

DefaultFloats::DefaultFloats() {
  if (depth++ != 0) return;
  std::fegetenv(&before_);
  std::fesetenv(FE_DFL_ENV);
}

DefaultFloats::~DefaultFloats() {
  if (--depth == 0) std::fesetenv(&before_);
}

}  // namespace datafs::detail
