#pragma once

#include <algorithm>

#include "datafs/store/bytes.hpp"

namespace datafs::detail {

/// Numbers that may become many. Unlike a vector they grow in place, and in huge pages.
template <class T>
class Growing {
 public:
  std::size_t size() const { return buffer_.size() / sizeof(T); }
  /// Not for writing while `bytes` are held.
  T* data() const { return const_cast<T*>(reinterpret_cast<const T*>(buffer_.bytes().data())); }
  T& operator[](std::size_t i) const { return data()[i]; }
  const Bytes& bytes() const { return buffer_.bytes(); }

  /// Returns where they are to be filled in.
  T* add(std::size_t count) {
    buffer_.reserve(count * sizeof(T));
    return reinterpret_cast<T*>(buffer_.extend(count * sizeof(T)));
  }
  void add_zeros_up_to(std::size_t count) {
    if (const std::size_t more = count - std::min(count, size()); more != 0) std::fill_n(add(more), more, T());
  }

 private:
  Buffer buffer_;
};

}  // namespace datafs::detail
