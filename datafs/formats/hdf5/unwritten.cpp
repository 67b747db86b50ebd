#include "datafs/formats/hdf5/unwritten.hpp"

#include <algorithm>

#include "datafs/formats/hdf5/types.hpp"

namespace datafs::detail::hdf5 {
namespace {

// The elements from `low` up to `high` along each axis.
struct Box {
  Shape low, high;

  bool is_empty() const { return !std::ranges::equal(low, high, std::less()); }
  Box within(const Box& other) const {
    Box both = *this;
    for (std::size_t axis = 0; axis < low.size(); ++axis) {
      both.low[axis] = std::max(low[axis], other.low[axis]);
      both.high[axis] = std::min(high[axis], other.high[axis]);
    }
    return both;
  }
};

// A mask of the elements of `whole`.
class BoxMask {
 public:
  BoxMask(Box whole, std::size_t size) : whole_(std::move(whole)), size_(size) {}

  void mark(const Box& box) {
    const Box inside = box.within(whole_);
    if (inside.is_empty()) return;
    mask_.resize(size_);
    mark_from(inside, 0, 0);
  }
  Mask take() { return std::move(mask_); }

 private:
  void mark_from(const Box& box, std::size_t axis, std::size_t outer) {
    if (axis == box.low.size()) {
      mask_[outer] = true;
      return;
    }
    const std::size_t first = outer * (whole_.high[axis] - whole_.low[axis]);
    for (std::size_t i = box.low[axis]; i < box.high[axis]; ++i) mark_from(box, axis + 1, first + i - whole_.low[axis]);
  }

  Box whole_;
  std::size_t size_;
  Mask mask_;
};

Shape extent_of(hid_t dataset) { return shape_of(Handle(H5Dget_space(dataset))).value_or(Shape()); }

bool has_storage(hid_t dataset) { return H5Dget_storage_size(dataset) != 0; }

// The call fails for a chunk that is not there. If it fails for damage, so does the reading.
bool has_chunk(hid_t dataset, const Shape& corner) {
  const std::vector<hsize_t> offset(corner.begin(), corner.end());
  hsize_t size = 0;
  return H5Dget_chunk_storage_size(dataset, offset.data(), &size) >= 0 && size != 0;
}

Shape chunk_corner(Shape element, const Shape& chunk) {
  for (std::size_t axis = 0; axis < chunk.size(); ++axis) element[axis] -= element[axis] % chunk[axis];
  return element;
}

void mark_absent_chunks(hid_t dataset, const Shape& chunk, const Box& region, BoxMask& mask) {
  if (region.is_empty()) return;
  const Shape first = chunk_corner(region.low, chunk);
  const auto advance = [&](Shape& corner) {
    for (std::size_t axis = chunk.size(); axis-- > 0;) {
      corner[axis] += chunk[axis];
      if (corner[axis] < region.high[axis]) return true;
      corner[axis] = first[axis];
    }
    return false;
  };
  Box box{first, first};
  do {
    if (has_chunk(dataset, box.low)) continue;
    std::ranges::transform(box.low, chunk, box.high.begin(), std::plus());
    mask.mark(box);
  } while (advance(box.low));
}

}  // namespace

Shape chunk_shape(hid_t creation) {
  if (H5Pget_layout(creation) != H5D_CHUNKED) return {};
  std::array<hsize_t, H5S_MAX_RANK> chunk{};
  const int rank = checked(H5Pget_chunk(creation, static_cast<int>(chunk.size()), chunk.data()));
  return {chunk.begin(), chunk.begin() + rank};
}

Mask unwritten_elements(hid_t dataset, std::size_t first_row, const Shape& part) {
  const Shape chunk = chunk_shape(Handle(H5Dget_create_plist(dataset)));
  if (chunk.empty()) return has_storage(dataset) ? Mask() : Mask(count_of(part), true);
  const Box extent{Shape(part.size()), extent_of(dataset)};
  Box wanted{extent.low, part};
  wanted.low.front() += first_row;
  wanted.high.front() += first_row;
  BoxMask mask(wanted, count_of(part));
  mark_absent_chunks(dataset, chunk, wanted.within(extent), mask);
  for (std::size_t axis = 0; axis < part.size(); ++axis) {
    Box beyond = wanted;
    beyond.low[axis] = extent.high[axis];
    mask.mark(beyond);
  }
  return mask.take();
}

bool has_unwritten_elements(hid_t dataset, const Shape& shape) {
  if (count_of(shape) == 0) return false;
  if (shape != extent_of(dataset)) return true;
  Shape counts = chunk_shape(Handle(H5Dget_create_plist(dataset)));
  if (counts.empty()) return !has_storage(dataset);
  for (std::size_t axis = 0; axis < counts.size(); ++axis) counts[axis] = (shape[axis] - 1) / counts[axis] + 1;
  hsize_t written = 0;
  checked(H5Dget_num_chunks(dataset, Handle(H5Dget_space(dataset)), &written));
  return written < count_of(counts);
}

bool ends_unwritten(hid_t dataset) {
  Shape last = extent_of(dataset);
  if (count_of(last) == 0) return false;
  const Shape chunk = chunk_shape(Handle(H5Dget_create_plist(dataset)));
  if (chunk.empty()) return !has_storage(dataset);
  for (std::size_t& index : last) --index;
  return !has_chunk(dataset, chunk_corner(last, chunk));
}

}  // namespace datafs::detail::hdf5
