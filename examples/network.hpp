// The simulation that the example logs: a small network that learns to tell noisy pictures of lines apart.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <string>

inline constexpr std::size_t side = 5;
inline constexpr std::size_t patterns = 2 * side;  // each row, then each column

inline std::string pattern_name(std::size_t pattern) {
  return (pattern < side ? "row" : "column") + std::to_string(pattern % side);
}

class Network {
 public:
  struct Outcome {
    float sse;
    bool wrong;
  };

  explicit Network(unsigned seed) : random_(seed) {
    std::uniform_real_distribution<float> weight(-0.5F, 0.5F);
    for (auto& unit : to_hidden_) std::ranges::generate(unit, [&] { return weight(random_); });
    for (auto& unit : to_output_) std::ranges::generate(unit, [&] { return weight(random_); });
  }

  /// Shows one pattern, and learns from it by backpropagation unless `rate` is 0.
  Outcome trial(std::size_t pattern, float rate) {
    std::normal_distribution<float> noise(0, 0.25F);
    std::array<float, side * side> input{};
    for (std::size_t i = 0; i < input.size(); ++i)
      input[i] = (i / side == pattern || side + i % side == pattern ? 1.0F : 0.0F) + noise(random_);
    hidden = respond(to_hidden_, input);
    const auto output = respond(to_output_, hidden);

    Outcome outcome{0, std::ranges::max_element(output) != &output[pattern]};
    std::array<float, 16> blame{};
    for (std::size_t o = 0; o < patterns; ++o) {
      const float error = (o == pattern ? 1.0F : 0.0F) - output[o];
      outcome.sse += error * error;
      for (std::size_t h = 0; h < hidden.size(); ++h) blame[h] += error * to_output_[o][h];
      nudge(to_output_[o], hidden, rate * error);
    }
    for (std::size_t h = 0; h < hidden.size(); ++h)
      nudge(to_hidden_[h], input, rate * blame[h] * hidden[h] * (1 - hidden[h]));
    return outcome;
  }

  std::array<float, 16> hidden{};

 private:
  // A unit's last weight is its bias.
  template <std::size_t Units, std::size_t Inputs>
  using Layer = std::array<std::array<float, Inputs + 1>, Units>;

  template <std::size_t Units, std::size_t Inputs>
  static std::array<float, Units> respond(const Layer<Units, Inputs>& layer, const std::array<float, Inputs>& input) {
    std::array<float, Units> activity{};
    for (std::size_t u = 0; u < Units; ++u) {
      activity[u] =
          1 / (1 + std::exp(-std::inner_product(input.begin(), input.end(), layer[u].begin(), layer[u].back())));
    }
    return activity;
  }

  template <std::size_t Inputs>
  static void nudge(std::array<float, Inputs + 1>& weights, const std::array<float, Inputs>& input, float step) {
    for (std::size_t i = 0; i < Inputs; ++i) weights[i] += step * input[i];
    weights.back() += step;
  }

  std::mt19937 random_;
  Layer<16, side * side> to_hidden_{};
  Layer<patterns, 16> to_output_{};
};
