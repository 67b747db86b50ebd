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
  for (; !open_.empty(); open_.pop_front()) {
    auto& [run, group] = open_.front();
    if (group >= groups_.size()) groups_.resize(group + 1);
    groups_[group].add(run.finish());
  }
}

void GroupErrors::add(std::size_t series, std::size_t group, std::span<const double> x) {
  if (!x.empty() && series_[series].path != path_) {
    add(series, group, x.front());
    x = x.subspan(1);
  }
  if (!x.empty()) opened(series_[series], group).add(x);
}

}  // namespace datafs::detail
