// What sources share that read a value in parts.
#pragma once

#include <atomic>

#include "datafs/io/disk/reader.hpp"
#include "datafs/store/pinned.hpp"

namespace datafs::detail {

/// Something that is made when it is first needed, under no lock. Threads that meet may each make it.
template <class T>
class MadeOnce {
 public:
  MadeOnce() = default;
  MadeOnce(const MadeOnce&) = delete;
  MadeOnce& operator=(const MadeOnce&) = delete;
  ~MadeOnce() { delete made_.load(); }

  /// Null until it is made.
  const T* find() const { return made_; }
  template <class Make>
  const T& get(Make make) const {
    if (const T* made = made_) return *made;
    auto own = std::make_unique<const T>(make());
    const T* first = nullptr;
    return made_.compare_exchange_strong(first, own.get()) ? *own.release() : *first;
  }

 private:
  mutable std::atomic<const T*> made_ = nullptr;
};

/// Whether rows of so many bytes are better taken from a mapping of the whole value than copied.
inline bool is_better_mapped(Mapping mapping, std::uint64_t size) {
  constexpr std::uint64_t most_copied = 64 << 20;
  return size > most_copied && should_map(mapping, size);
}

/// How many rows of a value to read at a time.
inline std::size_t rows_per_batch(const Outline& outline) {
  constexpr std::size_t elements = 1 << 16;
  return std::max<std::size_t>(1, elements / std::max<std::size_t>(1, count_of(outline.cell())));
}

/// The missing rows of a source's elements. It holds only a batch of those, if the source allows that.
inline RowMarks gaps_in_elements(const Source& source) {
  const Outline outline = source.outline();
  const std::size_t batch = rows_per_batch(outline);
  if (outline.rows() <= batch || count_of(outline.shape) == 0 || !source.reads_in_part())
    return source.elements().gaps();
  RowMarker gaps;
  for (std::size_t begin = 0; begin < outline.rows(); begin += batch) {
    const Array rows = source.rows(begin, std::min(begin + batch, outline.rows()));
    if (!rows.has_missing_rows()) continue;
    gaps.reserve(begin + rows.rows());
    gaps.mark(rows.gaps(), begin);
  }
  return gaps.pin();
}

}  // namespace datafs::detail
