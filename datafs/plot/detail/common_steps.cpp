#include "datafs/plot/detail/common_steps.hpp"

#include "datafs/table/detail/interpolation.hpp"
#include "datafs/table/detail/rounded_keys.hpp"

namespace datafs::detail {
namespace {

// Every so many of the steps of a series' runs. So they are dense where the runs' are, as on a log axis.
class StepSample {
 public:
  void add(double step) {
    constexpr std::size_t most_held = std::size_t{1} << 17;
    if (!std::isfinite(step)) return;
    lowest_ = std::min(lowest_, step);
    highest_ = std::max(highest_, step);
    if ((rows_++ & (stride_ - 1)) != 0) return;
    steps_.push_back(step);
    if (steps_.size() < most_held) return;
    keep_every(2);
    stride_ *= 2;
  }

  /// Interpolating so many runs onto it makes about as many rows as they have, unless those are few.
  std::vector<double> grid(std::size_t runs) && {
    constexpr std::size_t few_rows = std::size_t{1} << 18;
    put_in_order();
    keep_every(1 + steps_.size() * runs / std::max(rows_, few_rows));
    if (rows_ != 0) steps_.insert(steps_.end(), {lowest_, highest_});
    put_in_order();
    return std::move(steps_);
  }

 private:
  void keep_every(std::size_t nth) {
    const std::size_t kept = (steps_.size() + nth - 1) / nth;
    for (std::size_t i = 0; i < kept; ++i) steps_[i] = steps_[i * nth];
    steps_.resize(kept);
  }

  void put_in_order() {
    std::ranges::transform(steps_, steps_.begin(), without_rounding);
    std::ranges::sort(steps_);
    steps_.erase(std::unique(steps_.begin(), steps_.end()), steps_.end());
  }

  std::vector<double> steps_;
  std::size_t rows_ = 0, stride_ = 1;
  double lowest_ = HUGE_VAL, highest_ = -HUGE_VAL;
};

using GridsOfSeries = std::map<Names, std::vector<double>>;

GridsOfSeries grids_of_series(const PlotRows& rows, const Roles& roles) {
  const Names keys = union_of(roles.series, roles.runs);
  std::map<Names, std::pair<StepSample, Numbering>> found;
  rows.scan({union_of(keys, {roles.x}), true}, [&](const PlotBatch& batch) -> PlotRows::InOrder {
    return [&, parts = parts_of(batch.table, union_of(keys, batch.runs)), x = batch.table.column<double>(roles.x)] {
      for (const Part& part : parts) {
        auto& [sample, runs] = found[{part.keys.begin(), part.keys.begin() + std::ssize(roles.series)}];
        runs.number(part.keys);
        for (std::size_t i = 0; i < part.size; ++i) sample.add(x[part.row(i)]);
      }
      return true;
    };
  });
  GridsOfSeries grids;
  for (auto& [series, own] : found) grids[series] = std::move(own.first).grid(own.second.size());
  return grids;
}

Table interpolated_path(const std::vector<Table>& batches, const Names& runs, const Roles& roles,
                        const GridsOfSeries& grids) {
  const Table path = batches.size() == 1 ? batches.front() : stack(batches);
  const Interpolation how{.x = roles.x, .keys = union_of(union_of(roles.series, roles.runs), runs), .averages = true};
  return onto_grid(path, how, [&](std::size_t row) {
    const auto found = grids.find(parts_of(path.slice(row, row + 1), roles.series).front().keys);
    return found != grids.end() ? std::span(found->second) : std::span<const double>();  // a live run may be new
  });
}

}  // namespace

PlotRows on_common_steps(const PlotRows& rows, const Roles& roles) {
  PlotRows common = rows;
  common.how = how_interpolated(roles.x);
  common.scan = [&, grids = grids_of_series(rows, roles)](PlotRows::Wanted wanted, const PlotRows::Reader& read) {
    wanted.runs = true;
    std::vector<Table> batches;
    Names runs;
    const auto end_path = [&] {
      if (batches.empty()) return true;
      return read_in_slices({interpolated_path(std::exchange(batches, {}), runs, roles, grids), true, runs}, read);
    };
    const auto hold = [&](const PlotBatch& batch) -> PlotRows::InOrder {
      return [&, batch] {
        if (batch.starts_path && !end_path()) return false;
        if (batch.table.rows() != 0) batches.push_back(batch.table);
        runs = batch.runs;
        return true;
      };
    };
    return rows.scan(wanted, hold) && end_path();
  };
  return common;
}

}  // namespace datafs::detail
