// Numbers as a person reads them.
#pragma once

#include <string>

#include "datafs/base/cxx20.hpp"

namespace datafs {

/// With six digits, but a large whole number keeps all of its own.
std::string rounded_text(double x);
/// Such as "1.234 ± 0.056". The error has two digits, and the value ends where that does.
std::string text_with_error(double x, double error);

}  // namespace datafs
