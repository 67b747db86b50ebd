#pragma once

#include "datafs/base/error.hpp"

namespace datafs::detail {

/// Runs a program's own code, and makes an `Error` of whatever else it throws but `std::bad_alloc`.
template <class Work>
auto throwing_only_errors(Work work) try {
  return work();
} catch (const Error&) {
  throw;
} catch (const std::bad_alloc&) {
  throw;
} catch (const std::exception& error) {
  fail(Errc::malformed, "{}", error.what());
}

}  // namespace datafs::detail
