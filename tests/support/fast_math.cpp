// A program that is built with -Ofast, flushes to zero and traps. It prints what datafs makes of awkward numbers.
#include <bit>
#include <cfenv>
#include <iostream>

#include "datafs/io/autosave.hpp"
#include "datafs/log/log.hpp"
#include "datafs/plot/plot.hpp"
#include "datafs/table/compare.hpp"
#include "datafs/table/expression.hpp"
#include "datafs/table/group.hpp"
#include "datafs/table/rank.hpp"

using namespace datafs;

namespace {

constexpr int traps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;

// The compiler cannot see what it gives.
double from_bits(std::uint64_t bits) {
  const volatile std::uint64_t hidden = bits;
  return std::bit_cast<double>(std::uint64_t{hidden});
}

template <class T>
void try_append(const Dir& store, const char* name, double x) {
  try {
    store.series<T>(name).append(x);
  } catch (const Error&) {
    std::cout << name << " refused\n";
  }
}

}  // namespace

int main() try {
  feenableexcept(traps);
  const double nan = from_bits(0x7FF8000000000000);
  const double huge = from_bits(std::bit_cast<std::uint64_t>(1e300));
  const double tiny = from_bits(1);
  const Store store;
  Autosave autosave(store, "run.zip");
  for (const double x : {huge, nan, from_bits(std::bit_cast<std::uint64_t>(1e-40))})
    try_append<float>(store, "float", x);
  for (const double x : {huge, nan, tiny}) try_append<int>(store, "int", x);
  store.set_meta("float", "tiny", tiny);
  const Series<double> diverged = store.series<double>("diverged");
  for (int i = 0; i < 1000; ++i) diverged.append(i % 2 == 0 ? tiny : nan);

  const Log log(store.dir("log"), {"epoch", "trial"});
  auto x = log.stat<double>("x", {.reducers = {{"epoch", {"mean", "sd", "skew", "count", "max"}}}});
  log.end("epoch");
  for (const double value : {tiny, nan, from_bits(3)}) {
    x = value;
    log.end("trial");
  }
  log.end("epoch");
  x = tiny;
  log.end("trial");
  x = from_bits(3);
  log.end("epoch");

  const Table t({{"k", std::vector{1, 1, 2, 2}}, {"x", std::vector{huge, nan, tiny, from_bits(0)}}});
  for (const std::string& name : reducer_names()) reduce(Array::blank(DType::float64, 0), name);
  save(group(t.sort({"x"}), {.by = {"k"}}), "groups.tsv");
  save(where(t, "x * x / x > 0 or x > 0"), "positive.tsv");
  save(rank(t, {.objectives = {{"x", Objective::Goal::max}}}), "ranked.tsv");
  save(correlate(t), "correlations.tsv");
  save(describe(t), "described.tsv");
  std::cout << to_terminal(plot(t)).empty() << to_svg(plot(t)).empty() << '\n';
  save(t, "t.tsv");
  std::cout << diff(t.to_directory(), load_pinned("t.tsv"), {.values_only = true}).size() << " differences\n";
  autosave.close();
  std::cout << (fegetexcept() == traps || fegetexcept() == 0 ? "traps kept\n" : "traps changed\n");
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
