#include "datafs/stats/detail/student.hpp"

#include <algorithm>
#include <cmath>
#include <unsupported/Eigen/SpecialFunctions>

namespace datafs::detail {
namespace {

double incomplete_beta(double a, double b, double x) {
  using One = Eigen::Array<double, 1, 1>;
  return Eigen::betainc(One(a), One(b), One(x)).eval()(0);
}

}  // namespace

MeanDifference welch_difference(const Summary& a, const Summary& b) {
  const double error = std::hypot(a.sem, b.sem);
  const auto term = [&](const Summary& one) {
    return std::pow(one.sem / error, 4) / static_cast<double>(one.count - 1);
  };
  return {a.mean - b.mean, error, 1 / (term(a) + term(b))};
}

// Each form keeps the digits that the other would round away.
double student_p(double t, double freedom) {
  const double square = t * t;
  if (square < 1) return 1 - incomplete_beta(0.5, freedom / 2, square / (freedom + square));
  return incomplete_beta(freedom / 2, 0.5, freedom / (freedom + square));
}

double student_t(double p, double freedom) {
  double low = 0, high = 1;
  while (student_p(high, freedom) > p) high *= 2;
  for (int digit = 0; digit < std::numeric_limits<double>::digits; ++digit) {
    const double middle = (low + high) / 2;
    (student_p(middle, freedom) > p ? low : high) = middle;
  }
  return high;
}

void correct_by_holm(std::span<double> p) {
  std::vector<double*> rising;
  for (double& one : p) {
    if (!std::isnan(one)) rising.push_back(&one);
  }
  std::ranges::sort(rising, {}, [](const double* one) { return *one; });
  double greatest = 0;
  for (std::size_t i = 0; i < rising.size(); ++i) {
    greatest = std::max(greatest, *rising[i] * static_cast<double>(rising.size() - i));
    *rising[i] = std::min(greatest, 1.0);
  }
}

}  // namespace datafs::detail
