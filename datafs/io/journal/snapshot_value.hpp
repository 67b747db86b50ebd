#pragma once

#include <atomic>

#include "datafs/io/npy/npy.hpp"

namespace datafs::detail {

/// A value as a snapshot has it, for the pieces that lie there. Thread-safe.
class SnapshotValue {
 public:
  /// `file` begins with that snapshot.
  SnapshotValue(const Pinned& value, std::shared_ptr<const Reader> file);
  SnapshotValue(const SnapshotValue&) = delete;
  SnapshotValue& operator=(const SnapshotValue&) = delete;
  ~SnapshotValue() { delete checksums_.load(); }

  /// Without its name and metadata.
  Pinned pinned() const;
  /// Of its elements, if they lie in the file as they would in memory and have so many bytes.
  std::optional<StoredNumbers> stored(std::uint64_t least_size = 0) const;
  /// Some of those bytes, verified. Only the first call reads them all.
  void read_stored(const StoredNumbers& stored, std::uint64_t offset, std::span<char> out) const;
  /// The whole of any part.
  Bytes decoded(std::size_t part) const;

 private:
  // The member's checksum so far, before each block of its elements and after the last.
  using Checksums = std::vector<std::uint32_t>;
  void verify_member(const StoredNumbers& stored, std::uint64_t offset, std::span<char> out) const;

  Kind kind_;
  std::shared_ptr<const Source> source_;
  std::shared_ptr<const Reader> file_;
  mutable std::atomic<const Checksums*> checksums_ = nullptr;
};

}  // namespace datafs::detail
