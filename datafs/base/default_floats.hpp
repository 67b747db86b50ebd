#pragma once

#include <cfenv>

namespace datafs::detail {

/// While it lives, the thread computes as IEEE 754 does by default: no traps, no flush to zero, rounding to nearest.
/// The caller's settings and exception flags come back afterwards, and threads started meanwhile inherit the default.
/// Every public function that computes with floats begins with one; those within another cost nothing.
class DefaultFloats {
 public:
  DefaultFloats();
  DefaultFloats(const DefaultFloats&) = delete;
  DefaultFloats& operator=(const DefaultFloats&) = delete;
  ~DefaultFloats();

 private:
  std::fenv_t before_{};
};

}  // namespace datafs::detail
