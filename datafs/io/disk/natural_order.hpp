#pragma once

#include <string>

namespace datafs::detail {

/// Names in order of their bytes, but numbers in them by value: T2.15, T2.5, T10. A version such as 1.2.10 is several
/// whole numbers.
bool comes_naturally_before(const std::string& a, const std::string& b);

}  // namespace datafs::detail
