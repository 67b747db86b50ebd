// Numbers as a person reads them.
#pragma once

#include "datafs/table/table.hpp"

namespace datafs {

/// With six digits, but a large whole number keeps all of its own.
std::string rounded_text(double x);
/// With as many more digits as it takes to tell it from a number that differs by `step`.
std::string rounded_text(double x, double step);
/// Such as "1.234 ± 0.056". The error has two digits, and the value ends where that does.
std::string text_with_error(double x, double error);
/// The power of ten of the first digit, once a finite number is rounded to so many. That of 0.0996 is -1 for two.
int decade_after_rounding(double x, int digits);

/// For each column, the one that shares its cell, or an empty name. It is the first that there is of `kinds`: for
/// "err", `x/err` of `x/mean` or `x`, and `err` of `mean`.
std::vector<std::string> error_columns(const Table& table, const std::vector<std::string>& kinds);

}  // namespace datafs
