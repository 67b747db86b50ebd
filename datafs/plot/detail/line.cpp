#include "datafs/plot/detail/line.hpp"

namespace datafs::detail {

Line::Line(Mark mark, const Axis& x, const Axis& y, const PlotOptions& options, bool has_spread)
    : joins_(mark == Mark::line) {
  if (joins_ && options.best != Best::none) mark = Mark::points;
  const std::size_t resolution = mark == Mark::line || mark == Mark::points ? options.resolution : 0;
  if (joins_ && options.smooth != 0 && options.smooth != 1) {
    smooth_ = options.smooth;
    blank_.emplace_back(Curve{.role = CurveRole::unsmoothed}, x, y, resolution, false);
  }
  blank_.emplace_back(Curve{.mark = mark}, x, y, resolution, has_spread);
  begin_piece();
}

void Line::begin_piece() {
  curves_.insert(curves_.end(), blank_.begin(), blank_.end());
  if (smooth_ != 0) smoother_ = std::make_unique<Smoother>(smooth_);
}

void Line::end_piece() {
  if (std::exchange(has_gap_, false)) put({x_, NAN});
  if (smoother_) smoother_->finish(curves_.back());
}

// Some loggers write the values of one step on several rows, so a gap counts only once x has moved on.
void Line::add(const Dot& dot, bool is_partial) {
  if (joins_ && dot.x < x_) {
    end_piece();
    begin_piece();
  }
  if (has_gap_ && dot.x != x_) put({x_, NAN});
  has_gap_ = is_gap(dot.y) && (has_gap_ || dot.x != x_);
  x_ = dot.x;
  if (is_gap(dot.y)) return;
  put(dot);
  if (is_partial) {
    has_partial_points_ = true;
  } else {
    whole_from_ = std::min(whole_from_, dot.x);
    whole_to_ = std::max(whole_to_, dot.x);
  }
}

void Line::trim(std::size_t lines) {
  for (Thinner& curve : curves_) curve.trim(lines * curves_.size());
}

// A column that has a value only now and then, such as a validation loss, is a line without gaps.
std::vector<Curve> Line::finish(std::size_t lines) {
  end_piece();
  const bool is_sparse = joins_ && 2 * (alone_ + (streak_ == 1 ? 1 : 0)) > present_;
  std::vector<Curve> all;
  for (Thinner& thinner : curves_) {
    Curve& curve = all.emplace_back(thinner.finish(lines * curves_.size()));
    std::vector<std::size_t> present;
    for (std::size_t i = 0; is_sparse && i < curve.y.size(); ++i) {
      if (!is_gap(curve.y[i])) present.push_back(i);
    }
    if (is_sparse) keep_points(curve, present);
    if (has_partial_points_) curve.all_runs = {whole_from_, whole_to_};
  }
  return all;
}

void Line::put(const Dot& dot) {
  const bool is_there = !is_gap(dot.y);
  if (!is_there && streak_ == 1) ++alone_;
  streak_ = is_there ? streak_ + 1 : 0;
  present_ += is_there ? 1 : 0;
  curves_[curves_.size() - blank_.size()].add(dot);
  if (smoother_) smoother_->add(dot, curves_.back());
}

}  // namespace datafs::detail
