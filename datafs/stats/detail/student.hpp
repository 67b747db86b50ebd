// Student's t, and the tests that stand on it.
#pragma once

#include <span>

#include "datafs/stats/reducer.hpp"

namespace datafs::detail {

/// A difference of means, its standard error, and the degrees of freedom of that.
struct MeanDifference {
  double value = 0, error = 0, freedom = 0;
};

/// `a` − `b`, by Welch. Each needs two values or more, and one of them a spread.
MeanDifference welch_difference(const Summary& a, const Summary& b);
/// The chance that |t| is as large or larger.
double student_p(double t, double freedom);
/// The |t| that has this chance.
double student_t(double p, double freedom);
/// Holm's correction. What is NaN is no comparison, and stays.
void correct_by_holm(std::span<double> p);

}  // namespace datafs::detail
