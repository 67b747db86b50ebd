// Shared memory for elements. `Bytes` never change; a `Buffer` writes only where no `Bytes` can see.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "datafs/base/cxx20.hpp"

namespace datafs::detail {

struct Block;
void retain(Block* block) noexcept;
void release(Block* block) noexcept;

/// An immutable range of bytes that keeps its memory alive.
class Bytes {
 public:
  Bytes() = default;
  Bytes(const Bytes& other) noexcept : block_(other.block_), data_(other.data_), size_(other.size_) {
    if (block_ != nullptr) retain(block_);
  }
  Bytes(Bytes&& other) noexcept { swap(other); }
  Bytes& operator=(Bytes other) noexcept {
    swap(other);
    return *this;
  }
  ~Bytes() {
    if (block_ != nullptr) release(block_);
  }

  static Bytes copy(std::string_view text);
  /// Memory that `owner` keeps alive and that nobody writes to any more.
  static Bytes adopt(std::shared_ptr<const void> owner, const void* data, std::size_t size);
  static Bytes adopt(std::string text);
  /// The caller's memory, for the length of one call. Whoever keeps it longer must copy it.
  static Bytes borrow(const void* data, std::size_t size) noexcept {
    Bytes bytes;
    bytes.data_ = static_cast<const char*>(data);
    bytes.size_ = size;
    return bytes;
  }

  const char* data() const { return data_; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  bool borrowed() const { return block_ == nullptr && size_ != 0; }
  std::string_view view() const { return {data_, size_}; }
  template <class T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T*>(data_), size_ / sizeof(T)};
  }
  Bytes slice(std::size_t offset, std::size_t size) const {
    Bytes part = *this;
    part.data_ += offset;
    part.size_ = size;
    return part;
  }

 private:
  friend class Buffer;
  friend class Backing;
  void swap(Bytes& other) noexcept {
    std::swap(block_, other.block_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
  }

  Block* block_ = nullptr;
  const char* data_ = nullptr;
  std::size_t size_ = 0;
};

/// Growable bytes. At most one `Buffer` owns the tail of a block; any other moves to its own at its first write.
class Buffer {
 public:
  Buffer() = default;
  /// Shares `bytes`, or copies them if they are borrowed.
  explicit Buffer(Bytes bytes);
  /// `size` bytes for the caller to fill through `edit`.
  explicit Buffer(std::size_t size);
  Buffer(Buffer&& other) noexcept : bytes_(std::move(other.bytes_)), capacity_(std::exchange(other.capacity_, 0)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    bytes_ = std::move(other.bytes_);
    capacity_ = std::exchange(other.capacity_, 0);
    return *this;
  }
  ~Buffer() = default;

  const Bytes& bytes() const { return bytes_; }
  std::size_t size() const { return bytes_.size_; }
  std::size_t capacity() const { return capacity_; }

  bool has_room(std::size_t more) const { return size() + more <= capacity_; }
  /// Makes room for `more` bytes, so that `extend` and `put` cannot fail.
  void reserve(std::size_t more) {
    if (more != 0 && !has_room(more)) grow(size() + more);
  }
  /// Adds `size` reserved bytes for the caller to fill.
  char* extend(std::size_t size) noexcept {
    return const_cast<char*>(bytes_.data_) + std::exchange(bytes_.size_, bytes_.size_ + size);
  }
  void put(const void* data, std::size_t size) noexcept {
    if (size != 0) std::memcpy(extend(size), data, size);
  }
  void append(std::string_view text) {
    reserve(text.size());
    put(text.data(), text.size());
  }

  /// Reserves addresses well ahead if that takes no copy. Once the bytes are shared, outgrowing them would take one.
  void make_headroom() noexcept;
  void truncate(std::size_t size) noexcept;
  /// The bytes, writable: in place if nobody else holds them, else in a new block.
  char* edit();
  /// Whether the block is writable and nobody else holds it.
  bool exclusive() const noexcept;

 private:
  friend class Backing;
  void grow(std::size_t needed);
  bool remap(std::size_t needed) noexcept;
  void move_to(std::size_t needed, bool growing);

  Bytes bytes_;
  std::size_t capacity_ = 0;  // 0 unless this owns the tail
};

}  // namespace datafs::detail
