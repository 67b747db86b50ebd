#include "datafs/table/detail/group_errors.hpp"

namespace datafs::detail {

void* ScratchPool::Chunks::do_allocate(std::size_t bytes, std::size_t alignment) {
  std::size_t size = bytes + alignment;
  void* start = chunks_.emplace_back(DType::uint8, Shape{size}).data();
  return std::align(alignment, bytes, start, size);
}

void GroupErrors::begin_batch(std::uint32_t path, std::size_t series) {
  series_.add_zeros_up_to(series);
  if (std::exchange(path_, path) == path) return;
  for (; !open_.empty(); open_.pop_front()) errors_of(open_.front().group).add(open_.front().run.finish());
  for (; !of_parts_.empty(); of_parts_.pop_front()) errors_of(of_parts_.front().group).add(of_parts_.front().run);
}

RunErrors& GroupErrors::errors_of(std::size_t group) {
  if (group >= groups_.size()) groups_.resize(group + 1);
  return groups_[group];
}

void GroupErrors::add_to_step(std::size_t series, std::size_t group, std::size_t step, double x) {
  if (is_gap(x)) return;
  Series& own = series_[series];
  if (own.path != path_) {
    of_parts_.push_back({RunOfParts(pool_->resource()), group});
    own = {.path = path_, .open = static_cast<std::uint32_t>(of_parts_.size())};
  }
  of_parts_[own.open - 1].run.add(step, x);
}

void GroupErrors::add(std::size_t series, std::size_t group, std::span<const double> x) {
  if (!x.empty() && series_[series].path != path_) {
    add(series, group, x.front());
    x = x.subspan(1);
  }
  if (!x.empty()) opened(series_[series], group).add(x);
}

}  // namespace datafs::detail
