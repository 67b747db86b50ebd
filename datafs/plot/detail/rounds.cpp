#include "datafs/plot/detail/rounds.hpp"

#include <algorithm>

namespace datafs::detail {
namespace {

// Returns whether the counters of this row differ from `round`, which it then sets to them.
bool moves_on(std::vector<double>& round, std::span<const View<double>> outer, std::size_t row) {
  if (std::ranges::equal(round, outer, {}, {}, [&](const View<double>& counter) { return counter[row]; })) return false;
  round.resize(outer.size());
  std::ranges::transform(outer, round.begin(), [&](const View<double>& counter) { return counter[row]; });
  return true;
}

bool is_whole_round(const std::vector<double>& round) {
  return std::ranges::none_of(round, [](double counter) { return is_nan(counter); });
}

}  // namespace

std::optional<Rounds> Rounds::of(const PlotRows& rows, const Roles& roles) {
  constexpr std::size_t most_rounds = 100000;
  Rounds rounds;
  double least = HUGE_VAL, stride = HUGE_VAL, before = NAN;
  std::vector<double> round;
  double* furthest = nullptr;
  const auto take = [&](const Table& batch) {
    std::vector<View<double>> outer;
    for (const std::string& name : roles.outer) outer.push_back(batch.column<double>(name));
    const View<double> x = batch.column<double>(roles.x);
    for (std::size_t row = 0; row < x.rows(); ++row) {
      if (moves_on(round, outer, row))
        furthest = is_whole_round(round) ? &rounds.offsets_.try_emplace(round, -HUGE_VAL).first->second : nullptr;
      if (furthest == nullptr || !is_finite(x[row])) continue;
      *furthest = std::max(*furthest, x[row]);
      least = std::min(least, x[row]);
      if (x[row] > before) stride = std::min(stride, x[row] - before);
      before = x[row];
    }
    return rounds.offsets_.size() <= most_rounds;
  };
  const auto in_order = [&](const PlotBatch& batch) -> PlotRows::InOrder {
    return [&, batch] { return take(batch.table); };
  };
  if (!rows.scan({union_of(roles.outer, {roles.x})}, in_order)) return std::nullopt;
  double offset = 0;
  for (auto& [counters, own] : rounds.offsets_) {
    const double length = std::max(own - least, 0.0) + (is_finite(stride) ? stride : 1);
    own = std::exchange(offset, offset + length);
  }
  return rounds;
}

double Rounds::place(std::span<const View<double>> outer, const View<double>& x, std::size_t row) {
  if (moves_on(latest_, outer, row)) {
    const auto found = is_whole_round(latest_) ? offsets_.find(latest_) : offsets_.end();
    latest_offset_ = found != offsets_.end() ? found->second : NAN;
  }
  return latest_offset_ + x[row];
}

}  // namespace datafs::detail
