// The table of reducers.
#include "datafs/stats/reducer.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <numeric>

#include "datafs/base/fork.hpp"
#include "datafs/base/text.hpp"
#include "datafs/stats/detail/large_array.hpp"
#include "datafs/stats/detail/quantiles.hpp"
#include "datafs/stats/detail/series_reducers.hpp"
#include "datafs/store/detail/name.hpp"

namespace datafs {

using detail::define_reducer;
using detail::fail;
using detail::Moments;
using detail::Sample;

namespace {

using Result = std::optional<DType>;
using Complex = std::complex<double>;
__extension__ using Wide = __int128;

constexpr double nan = std::numeric_limits<double>::quiet_NaN();

// What a reducer makes of each input type.
Result any_to_count(DType /*input*/) { return DType::int64; }
Result any_to_double(DType /*input*/) { return DType::float64; }
Result any_to_same(DType input) { return input; }
Result ordered_to_same(DType input) { return is_complex(input) ? Result() : input; }
Result real_to_double(DType input) { return is_real(input) ? DType::float64 : Result(); }
Result real_to_count(DType input) { return is_real(input) ? DType::int64 : Result(); }
Result number_to_double(DType input) { return input == DType::string ? Result() : DType::float64; }
Result number_to_wide(DType input) { return is_complex(input) ? DType::complex128 : real_to_double(input); }
Result number_to_sum(DType input) {
  if (has_nan(input) || input == DType::string) return number_to_wide(input);
  return is_unsigned(input) ? DType::uint64 : DType::int64;
}

Wide exact_sum(const Array& integers) {
  return visit(integers.dtype(), [&]<class T>(std::type_identity<T>) -> Wide {
    if constexpr (std::is_integral_v<T>)
      return std::accumulate(integers.numbers<T>().begin(), integers.numbers<T>().end(), Wide{0});
    return 0;
  });
}

template <class Of>
Complex of_parts(Sample& s, Of of) {
  return {std::invoke(of, s.moments()), std::invoke(of, detail::moments_of(detail::complex_part(s.present(), true)))};
}

Item sum(Sample& s) {
  if (is_complex(s.dtype())) return of_parts(s, &Moments::sum);
  if (is_float(s.dtype())) return s.moments().has_failed() ? detail::failed_number<double> : s.moments().sum;
  const Wide total = exact_sum(s.present());
  if (is_unsigned(s.dtype()) && static_cast<std::uint64_t>(total) == total) return static_cast<std::uint64_t>(total);
  if (static_cast<std::int64_t>(total) == total) return static_cast<std::int64_t>(total);
  fail(Errc::too_large, "the sum, about {}, does not fit in 64 bits", static_cast<double>(total));
}

Item mean(Sample& s) {
  if (is_complex(s.dtype())) {
    const Complex total = of_parts(s, &Moments::sum);
    return total / s.moments().count;
  }
  if (is_float(s.dtype()) || s.count() == 0) return s.moments().mean();
  const Wide total = exact_sum(s.present());
  // Below 2^53 one division of doubles rounds once, and so correctly.
  if (std::abs(static_cast<double>(total)) < 0x1p53) return static_cast<double>(total) / static_cast<double>(s.count());
  return static_cast<double>(static_cast<long double>(total) / static_cast<long double>(s.count()));
}

// Their count is no whole number, so dividing their sum by it would round where this does not.
Item mean_with_weights(Sample& s) {
  const Moments& m = s.weighted_moments();
  return m.count == 0 ? nan : m.centre + m.offset;
}

Item product(Sample& s) {
  if (!is_complex(s.dtype())) return std::accumulate(s.values().begin(), s.values().end(), 1.0, std::multiplies());
  const View<Complex> z(s.present().astype(DType::complex128));
  return std::accumulate(z.begin(), z.end(), Complex(1), std::multiplies());
}

// Calls `pick` with the typed elements that are present, of which there is at least one.
template <class Pick>
Item pick_ordered(Sample& s, Pick pick) {
  if (s.present().empty()) return {};
  return visit(s.dtype(), [&]<class T>(std::type_identity<T>) -> Item {
    if constexpr (detail::Complex<T>) {
      return {};
    } else {
      return detail::to_item(pick(View<T>(s.present())));
    }
  });
}

template <class Less>
Item extreme(Sample& s) {
  return pick_ordered(s, [](const auto& x) {
    auto best = x[0];
    for (const auto v : x) best = Less()(v, best) ? v : best;
    return best;
  });
}

// The least of the most frequent, as in scipy.
template <class T>
T commonest(std::span<T> values) {
  std::ranges::sort(values);
  auto best = values.begin();
  std::ptrdiff_t most = 0;
  for (auto run = values.begin(), end = run; run != values.end(); run = end) {
    while (end != values.end() && *end == *run) ++end;
    if (end - run > most) most = end - (best = run);
  }
  return *best;
}

Item mode(Sample& s) {
  return pick_ordered(s, []<class T>(const View<T>& x) {
    if constexpr (detail::Number<T>) {
      detail::LargeArray copy(x.dtype(), {x.size()});
      std::ranges::copy(x, copy.data<T>());
      return commonest(copy.as<T>());
    } else {
      std::vector<std::string_view> copy(x.begin(), x.end());
      return commonest(std::span(copy));
    }
  });
}

template <bool Last>
Item outermost(Sample& s) {
  const std::size_t rows = s.all().rows();
  for (std::size_t i = 0; i < rows; ++i) {
    if (const Item item = s.all().item(Last ? rows - 1 - i : i); item.index() != 0) return item;
  }
  return {};
}

template <class Term>
double sum_of(std::span<const double> x, Term term) {
  if (x.size() > 64) return sum_of(x.first(x.size() / 2), term) + sum_of(x.subspan(x.size() / 2), term);
  double total = 0;
  for (const double v : x) total += term(v);
  return total;
}

double sum_of_squares(Sample& s) {
  return sum_of(s.values(), [](double v) { return v * v; });
}

template <class Less>
Item extreme_magnitude(Sample& s) {
  if (s.values().empty()) return nan;
  return std::abs(*std::ranges::min_element(s.values(), Less(), [](double v) { return std::abs(v); }));
}

template <int Power>
double power(double z) {
  return z * z * (Power == 3 ? z : z * z);
}

template <class Term>
double weighted_mean(Sample& s, Term term) {
  const std::span<const double> x = s.values(), w = s.weights();
  return std::transform_reduce(x.begin(), x.end(), w.begin(), 0.0, std::plus(),
                               [&](double v, double weight) { return weight * term(v); }) /
         std::reduce(w.begin(), w.end());
}

// The mean of the standard scores to the power 3 or 4.
template <int Power>
double standard_moment(Sample& s) {
  const Moments& m = s.moments();
  const double sd = std::sqrt(m.variance(0));
  if (!(sd > 0)) return nan;
  return sum_of(s.values(), [&](double v) { return power<Power>((v - m.centre - m.offset) / sd); }) / m.count;
}

template <int Power>
double weighted_standard_moment(Sample& s) {
  const Moments m = s.weighted_moments();
  const double sd = std::sqrt(m.variance(0));
  return weighted_mean(s, [&](double v) { return power<Power>((v - m.centre - m.offset) / sd); });
}

template <int Lost>
double variance_of(const Moments& m) {
  return m.variance(Lost);
}

template <int Lost>
double sd_of(const Moments& m) {
  return std::sqrt(m.variance(Lost));
}

template <int Lost>
double sem_of(const Moments& m) {
  return std::sqrt(m.variance(Lost)) / std::sqrt(m.count);
}

detail::ReducerDefinition spread(double (*of)(const Moments&)) {
  return {.result_type = number_to_double,
          .reduce = [of](Sample& s) { return Item(of(s.moments())); },
          .from_moments = of,
          .weighted = [of](Sample& s) { return Item(of(s.weighted_moments())); }};
}

detail::ReducerDefinition merging_itself(Result (*result_type)(DType), Item (*reduce)(Sample&)) {
  return {.result_type = result_type, .reduce = reduce, .merges_itself = true};
}

detail::ReducerDefinition taking_failed(detail::ReducerDefinition definition) {
  definition.takes_failed = true;
  return definition;
}

detail::ReducerDefinition with_weights(detail::ReducerDefinition definition, std::function<Item(Sample&)> weighted) {
  definition.weighted = std::move(weighted);
  return definition;
}

detail::ReducerDefinition quantile(double fraction) {
  return {.result_type = real_to_double,
          .reduce = [=](Sample& s) { return Item(s.quantile(fraction)); },
          .quantile = fraction,
          .weighted = [=](Sample& s) { return Item(detail::weighted_quantile(s.values(), s.weights(), fraction)); }};
}

detail::ReducerDefinition of_runs(Result (*result_type)(DType), std::function<Item(Sample&)> reduce,
                                  const detail::Caveat* caveat) {
  return {.result_type = result_type, .reduce = std::move(reduce), .of_runs = true, .caveat = caveat};
}

double ratio(std::size_t part, std::size_t whole) {
  return whole == 0 ? nan : static_cast<double>(part) / static_cast<double>(whole);
}

double nan_ratio(Sample& s) {
  return ratio(s.all().rows() - s.count() + detail::count_failed(s.all()), s.all().rows());
}

double zero_ratio(Sample& s) { return ratio(static_cast<std::size_t>(std::ranges::count(s.values(), 0.0)), s.count()); }

const std::vector<std::pair<std::string_view, detail::ReducerDefinition>>& built_in() {
  static const std::vector<std::pair<std::string_view, detail::ReducerDefinition>> table = {
      {"count", taking_failed({any_to_count, [](Sample& s) { return Item(static_cast<std::int64_t>(s.count())); },
                               [](const Moments& m) { return m.count; }})},
      {"sum", {number_to_sum, sum, [](const Moments& m) { return m.sum; }, true}},
      {"prod", {number_to_wide, product}},
      {"min", merging_itself(ordered_to_same, extreme<std::less<>>)},
      {"max", merging_itself(ordered_to_same, extreme<std::greater<>>)},
      {"min_abs", {number_to_double, extreme_magnitude<std::less<>>}},
      {"max_abs", {number_to_double, extreme_magnitude<std::greater<>>}},
      {"mean", with_weights({number_to_wide, mean, [](const Moments& m) { return m.mean(); }}, mean_with_weights)},
      {"var", spread(variance_of<1>)},
      {"sd", spread(sd_of<1>)},
      {"sem", spread(sem_of<1>)},
      {"var_pop", spread(variance_of<0>)},
      {"sd_pop", spread(sd_of<0>)},
      {"sem_pop", spread(sem_of<0>)},
      {"sum_sq", {number_to_double, sum_of_squares}},
      {"l1", {number_to_double, [](Sample& s) { return sum_of(s.values(), [](double v) { return std::abs(v); }); }}},
      {"l2", {number_to_double, [](Sample& s) { return std::sqrt(sum_of_squares(s)); }}},
      {"first", taking_failed(merging_itself(any_to_same, outermost<false>))},
      {"last", taking_failed(merging_itself(any_to_same, outermost<true>))},
      {"median", quantile(0.5)},
      {"q1", quantile(0.25)},
      {"q3", quantile(0.75)},
      {"mode", with_weights({ordered_to_same, mode},
                            [](Sample& /*s*/) -> Item { fail(Errc::unsupported, "mode takes no weights"); })},
      {"skew", with_weights({real_to_double, standard_moment<3>}, weighted_standard_moment<3>)},
      {"kurtosis", with_weights({real_to_double, [](Sample& s) { return standard_moment<4>(s) - 3; }},
                                [](Sample& s) { return weighted_standard_moment<4>(s) - 3; })},
      {"nan_ratio", taking_failed({any_to_double, nan_ratio})},
      {"zero_ratio",
       with_weights({number_to_double, zero_ratio}, [](Sample& s) { return weighted_mean(s, std::logical_not()); })},
      {"err", with_weights(of_runs(number_to_double, detail::error_of_mean, nullptr), detail::weighted_error)},
      {"tau", of_runs(real_to_double, &Sample::tau, &detail::too_short_for_tau)},
      {"ess", of_runs(real_to_double, detail::effective_size, &detail::too_short_for_tau)},
      {"mcse", with_weights(of_runs(real_to_double, detail::correlated_error, &detail::too_short_for_tau),
                            detail::weighted_correlated_error)},
      {"burn_in", of_runs(real_to_count, detail::burn_in_rows, &detail::never_settles)},
      {"rhat", of_runs(
                   real_to_double, [](Sample& s) { return detail::rank_rhat(s.series()); }, nullptr)},
  };
  return table;
}

// The number in a name such as "p99.9".
template <class T>
std::optional<T> number_after(std::string_view prefix, std::string_view name) {
  if (!name.starts_with(prefix) || name.find_first_not_of("0123456789.", prefix.size()) != std::string_view::npos)
    return {};
  T number{};
  const auto [end, error] = std::from_chars(name.data() + prefix.size(), name.data() + name.size(), number);
  return error == std::errc() && end == name.data() + name.size() ? std::optional(number) : std::nullopt;
}

std::optional<Reducer> find_built_in(std::string_view name) {
  for (const auto& [known, definition] : built_in()) {
    if (known != name) continue;
    detail::ReducerDefinition found = definition;
    found.built_in = known;
    return define_reducer(std::string(name), std::move(found));
  }
  if (const auto percent = number_after<double>("p", name); percent && *percent <= 100) {
    return define_reducer(std::string(name), quantile(*percent / 100));
  }
  if (const auto n = number_after<std::size_t>("mean_last", name)) return mean_last(*n);
  return std::nullopt;
}

struct Registry {
  detail::ForkSafeMutex mutex;
  std::map<std::string, Reducer, std::less<>> reducers;
};

Registry& registry() {
  static Registry instance;
  return instance;
}

std::optional<Reducer> find_registered(std::string_view name) {
  const std::lock_guard lock(registry().mutex);
  const auto found = registry().reducers.find(name);
  return found != registry().reducers.end() ? std::optional(found->second) : std::nullopt;
}

Reducer find_reducer(std::string_view name) {
  if (auto reducer = find_built_in(name)) return *reducer;
  if (auto reducer = find_registered(name)) return *reducer;
  std::string known;
  for (const std::string& other : reducer_names()) known += other + ' ';
  throw Error(std::make_error_code(std::errc::invalid_argument), "find the reducer", std::string(name),
              "there are " + known + "p0…p100 mean_lastN");
}

}  // namespace

Reducer::Reducer(std::string_view name) : Reducer(find_reducer(name)) {}

Reducer::Reducer(std::string name, Function function)
    : Reducer(define_reducer(std::move(name), {real_to_double, [function = std::move(function)](Sample& s) {
                                                 return s.values().empty() ? nan : function(s.values());
                                               }})) {}

Reducer::Reducer(detail::ReducerDefinition definition, std::string name)
    : name_(std::move(name)), definition_(std::move(definition)) {
  detail::doing("name a reducer", name_, [&] { detail::check_name(name_); });
}

Reducer Reducer::named(std::string name) const { return {definition_, std::move(name)}; }

Reducer mean_last(std::size_t n) {
  const auto of_last = [n](Sample& s) {
    std::size_t first = s.all().rows();
    for (std::size_t found = 0; first > 0 && found < n;) found += s.all().is_missing(--first) ? 0 : 1;
    Sample last(Sample(s.all().slice(first, s.all().rows())).present());
    return mean(last);
  };
  return define_reducer(
      fmt::format("mean_last{}", n),
      {.result_type = real_to_double, .reduce = of_last, .takes_failed = true, .built_in = "mean_last"});
}

Reducer first_row(std::function<bool(double)> condition, std::string name) {
  const auto find = [condition = std::move(condition)](Sample& s) {
    const View<double> x(s.all().astype(DType::float64));
    const double* found = std::ranges::find_if(x, [&](double v) { return !detail::is_nan(v) && condition(v); });
    return found != x.end() ? static_cast<double>(found - x.begin()) : nan;
  };
  return define_reducer(std::move(name), taking_failed({real_to_double, find}));
}

Reducer streak(std::function<bool(double)> condition, std::string name) {
  const auto count = [condition = std::move(condition)](Sample& s) -> std::int64_t {
    std::int64_t length = 0;
    // From the back, in ever larger pieces, so that the rows before the streak cost nothing.
    for (std::size_t end = s.all().rows(), size = 16; end > 0; size *= 2) {
      const std::size_t begin = end - std::min(size, end);
      Sample piece(s.all().slice(begin, std::exchange(end, begin)));
      const auto x = piece.values();
      const auto miss =
          std::find_if(x.rbegin(), x.rend(), [&](double v) { return detail::is_nan(v) || !condition(v); });
      length += miss - x.rbegin();
      if (miss != x.rend()) break;
    }
    return length;
  };
  return define_reducer(std::move(name), taking_failed({real_to_count, count}));
}

void register_reducer(const Reducer& reducer) {
  if (find_built_in(reducer.name()))
    throw Error(Errc::bad_name, "register the reducer", reducer.name(), "it is built in");
  const std::lock_guard lock(registry().mutex);
  registry().reducers.insert_or_assign(reducer.name(), reducer);
}

std::vector<std::string> reducer_names() {
  std::vector<std::string> names;
  for (const auto& entry : built_in()) names.emplace_back(entry.first);
  const std::lock_guard lock(registry().mutex);
  for (const auto& entry : registry().reducers) names.push_back(entry.first);
  return names;
}

const std::vector<Reducer>& default_reducers() {
  static const std::vector<Reducer> reducers = {"mean", "sd", "sem", "count", "err"};
  return reducers;
}

}  // namespace datafs
