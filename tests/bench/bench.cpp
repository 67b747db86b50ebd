// Times jobs beside their peers, in turn, checks that the results agree, and prints the median ratios.
#include <algorithm>
#include <array>
#include <chrono>
#include <numeric>
#include <random>

#include "datafs/log/log.hpp"
#include "datafs/stats/threads.hpp"

using namespace datafs;

namespace {

constexpr std::size_t columns = 16;

// A job returns a number that depends on all its work.
using Job = std::function<double()>;

void compare(std::string_view name, const Job& ours, const Job& peer) {
  std::array<std::vector<double>, 3> samples;
  for (int round = 0; round < 9; ++round) {
    std::array<double, 2> results{};
    for (std::size_t side = 0; side < 2; ++side) {
      const auto start = std::chrono::steady_clock::now();
      results[side] = side == 0 ? ours() : peer();
      samples[side].push_back(
          std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
    }
    if (!(std::abs(results[0] - results[1]) <= 1e-9 * std::abs(results[1])))
      throw std::runtime_error(fmt::format("{}: the results differ", name));
    samples[2].push_back(samples[0].back() / samples[1].back());
  }
  for (auto& times : samples) std::ranges::sort(times);
  fmt::print("{:<58}{:>8.1f} ms{:>8.1f} ms{:>7.2f}\n", name, samples[0][4], samples[1][4], samples[2][4]);
}

double handle_appends(std::size_t rows) {
  const Store store;
  std::array<Series<double>, columns> series;
  for (std::size_t c = 0; c < columns; ++c) series[c] = store.series<double>(c);
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t c = 0; c < columns; ++c) series[c].append(static_cast<double>(row + c));
  }
  return series.back().read().back();
}

double push_backs(std::size_t rows) {
  std::array<std::vector<double>, columns> vectors;
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t c = 0; c < columns; ++c) vectors[c].push_back(static_cast<double>(row + c));
  }
  return vectors.back().back();
}

#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
double
vector_sum(const double* x, std::size_t size) {
  using Lanes = double __attribute__((vector_size(64), aligned(8)));
  Lanes even{};
  Lanes odd{};
  for (const double* end = x + size; x != end; x += 16) {
    even += *reinterpret_cast<const Lanes*>(x);
    odd += *reinterpret_cast<const Lanes*>(x + 8);
  }
  double sum = 0;
  for (int lane = 0; lane < 8; ++lane) sum += even[lane] + odd[lane];
  return sum;
}

}  // namespace

int main() try {
  fmt::print("{:<58}{:>11}{:>11}{:>7}\n", "job ÷ peer", "datafs", "peer", "ratio");
  compare(
      "handle append, 16 × 1M doubles ÷ push_back", [] { return handle_appends(1000000); },
      [] { return push_backs(1000000); });

  const Store store;
  const auto series = store.series<double>("x");
  std::mt19937_64 random(1);
  for (std::size_t i = 0; i < std::size_t{32} << 20; ++i) series.append(static_cast<double>(random() >> 40));
  const auto x = series.read();
  const Job ours = [&] { return summarize(x).mean; };
  const Job peer = [&] { return vector_sum(x.data(), x.size()) / static_cast<double>(x.size()); };
  compare("mean+sd+sem, 32M doubles ÷ vector sum", ours, peer);
  set_max_threads(1);
  compare("the same on one thread", ours, peer);
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
