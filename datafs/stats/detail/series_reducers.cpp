#include "datafs/stats/detail/series_reducers.hpp"

#include <algorithm>
#include <numeric>

#include "datafs/stats/detail/errors.hpp"
#include "datafs/stats/detail/large_array.hpp"

namespace datafs::detail {
namespace {

bool is_counter(Sample& s) { return is_integer(s.dtype()) && counts_rows(s.series()); }

// Series that take turns, row by row, look independent to `tau`. The scatter of long batches shows that they are not.
std::string find_hidden_correlation(Sample& s) {
  constexpr std::size_t batches = 64, least_batch = 16;
  constexpr double beyond_chance = 3;
  const std::size_t length = s.count() / batches;
  if (length < least_batch) return "";
  double squares = 0;
  for (std::size_t b = 0; b < batches; ++b) {
    double sum = 0;
    for (const double x : s.values().subspan(b * length, length)) sum += x - s.moments().centre;
    squares += std::pow(sum - s.moments().offset * static_cast<double>(length), 2);
  }
  const double tau = squares / static_cast<double>(length * (batches - 1)) / s.moments().variance(1);
  if (!(tau > beyond_chance * std::max(s.tau(), 1.0)) || is_counter(s)) return "";
  return fmt::format("tau {:.3g}, but {:.3g} by the scatter of {} batches", s.tau(), tau, batches);
}

std::string find_too_short(Sample& s) {
  const auto count = static_cast<double>(s.count());
  const bool is_series = s.series().longest_run() > 1 && s.moments().variance(1) > 0;
  if (!is_series) return "";
  if (count >= least_taus * std::max(s.tau(), 1.0)) return find_hidden_correlation(s);
  if (is_counter(s)) return "";
  const std::size_t runs = s.series().runs.size();
  return fmt::format("{} values{}, tau {:.3g}", count, runs > 1 ? fmt::format(" in {} runs", runs) : "", s.tau());
}

std::string find_unsettled(Sample& s) {
  const RunSeries& series = s.series();
  const auto unsettled = std::ranges::count_if(series.runs, [&](RowRange run) {
    const std::size_t size = run.end - run.begin;
    return size > 1 && transient_length(series.of(run)) >= size / 2 - size / 20;
  });
  if (unsettled == 0 || is_counter(s)) return "";
  if (!is_finite(s.moments().sum)) return "it has an infinite value";
  return series.runs.size() == 1 ? fmt::format("{} values", s.count())
                                 : fmt::format("{} of {} runs", unsettled, series.runs.size());
}

std::vector<std::size_t> later_run_starts(const RunSeries& series) {
  std::vector<std::size_t> starts;
  for (const RowRange run : series.runs) {
    if (run.begin != 0) starts.push_back(run.begin);
  }
  return starts;
}

// How far each value moves the weighted mean. The plain mean of those has the same error.
Sample weighted_deviations(Sample& s) {
  const std::span<const double> x = s.values(), w = s.weights();
  const double mean = s.weighted_moments().mean();
  const double usual_weight = std::reduce(w.begin(), w.end()) / static_cast<double>(w.size());
  LargeArray moves(DType::float64, {x.size()});
  for (std::size_t i = 0; i < x.size(); ++i) moves.data<double>()[i] = w[i] / usual_weight * (x[i] - mean);
  return Sample(moves.array(), later_run_starts(s.series()));
}

}  // namespace

const Caveat too_short_for_tau = {
    "an error is likely too small, as its series drifts, is too short for its tau (50 times is enough), or is several "
    "that disagree or take turns",
    find_too_short};
const Caveat never_settles = {"a series has not settled within its first half, which is the most that a burn-in drops",
                              find_unsettled};

double error_of_mean(Sample& s) {
  if (is_complex(s.dtype())) {
    Sample real(complex_part(s.present(), false), later_run_starts(s.series()));
    Sample imaginary(complex_part(s.present(), true), later_run_starts(s.series()));
    return std::hypot(error_of_mean(real), error_of_mean(imaginary));
  }
  const Moments& all = s.moments();
  const bool is_plain = s.is_one_run() && all.count > 1 && is_finite(all.squares);
  if (is_plain) return error_of_one_run(s.values(), all);
  RunErrors runs;
  for (const RowRange run : s.series().runs) {
    if (run.end - run.begin < 2) continue;
    BlockedRun blocks;
    blocks.add(s.series().of(run));
    runs.add(blocks.finish());
  }
  return runs.error(all);
}

double weighted_error(Sample& s) {
  const Moments m = s.weighted_moments();
  const double sem = std::sqrt(m.variance(1)) / std::sqrt(m.count);
  if (is_nan(sem)) return sem;
  Sample moves = weighted_deviations(s);
  return std::max(error_of_mean(moves), sem);
}

double weighted_correlated_error(Sample& s) {
  Sample moves = weighted_deviations(s);
  return correlated_error(moves);
}

double effective_size(Sample& s) { return static_cast<double>(s.count()) / s.tau(); }

double correlated_error(Sample& s) { return std::sqrt(s.moments().variance(1) / effective_size(s)); }

// Of all the runs, the most rows that one must drop. Missing rows count.
Item burn_in_rows(Sample& s) {
  if (s.values().empty()) return {};
  const RunSeries& series = s.series();
  std::size_t most = 0;
  auto run = series.runs.begin();
  for (const RowRange rows : s.run_rows()) {
    if (!s.nth_present(rows, 0)) continue;
    const std::size_t values = transient_length(series.of(*run++));
    if (values != 0) most = std::max(most, s.nth_present(rows, values).value_or(rows.end) - rows.begin);
  }
  return static_cast<std::int64_t>(most);
}

}  // namespace datafs::detail
