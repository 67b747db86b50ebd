#pragma once

#include <array>
#include <optional>

#include "datafs/store/detail/backing.hpp"

namespace datafs::detail {

/// When bytes stay in their file, where overwriting that file changes them or raises SIGBUS.
enum class Mapping { never, if_they_do_not_fit, if_large };

/// Of `LoadOptions::map`. On a file system that is not local, as NFS, another machine that replaces the file takes its
/// pages away, so there asking is not enough.
Mapping mapping_for(std::optional<bool> map, const SharedFile& file);
bool should_map(Mapping mapping, std::uint64_t size);
/// The same bytes, which count against the memory that `Mapping::if_they_do_not_fit` leaves while anyone holds them.
Bytes counted_as_held(Bytes bytes);

/// Random access to one version of a file. Thread-safe.
class Reader {
 public:
  explicit Reader(Bytes bytes = {}, bool is_mapped = false)
      : bytes_(std::move(bytes)), size_(bytes_.size()), is_mapped_(is_mapped) {}
  /// Reads as it is asked, so a file that shrinks gives an error and never a signal.
  explicit Reader(const SharedFilePtr& file, Mapping mapping = Mapping::never);

  /// Opens a file on disk. `map` is that of `LoadOptions`.
  static Reader at(const fs::path& path, std::optional<bool> map = false);

  std::uint64_t size() const { return size_; }
  /// Whether reading the same range twice is sure to give the same bytes.
  bool is_stable() const { return !file_; }
  /// Whether its bytes are the pages of a file, which the system can drop and read again.
  bool is_mapped() const { return is_mapped_; }
  Mapping mapping() const { return mapping_; }
  /// These throw `Errc::damaged` past the end.
  Bytes read(std::uint64_t offset, std::uint64_t size) const;
  void read(std::uint64_t offset, std::span<char> out) const;
  Bytes all() const { return read(0, size_); }
  /// The same file without its first bytes.
  Reader from(std::uint64_t offset) const;
  Reader part(std::uint64_t offset, std::uint64_t size) const;

  /// The same with its first and last bytes in memory, or with all of a small file. Those no longer follow the file.
  Reader with_ends_read(std::size_t first, std::size_t last) const;
  Reader with_end_read(std::size_t last) const;
  /// A reader that needs its file no more, if that is small or is to be mapped.
  Reader detached_if_cheap() const;
  /// One that needs it no more in any case. With `is_scanned`, the caller will copy a little of it and drop the rest.
  Reader detached(bool is_scanned = false) const;

  /// Null unless it is the whole of a file on disk, which may grow.
  const SharedFile* whole_file() const { return is_whole_ ? file_.get() : nullptr; }
  /// With all that such a file has now.
  Reader grown() const { return is_whole_ ? Reader(file_, mapping_) : *this; }
  /// Where some of its bytes lie, if in a file.
  std::optional<FileRange> range(std::uint64_t offset, std::uint64_t size) const;

 private:
  struct Kept {
    std::uint64_t position = 0;  // in the file
    Bytes bytes;
  };

  Reader(SharedFilePtr file, Mapping mapping, off_t size);
  Bytes copy(std::uint64_t offset, std::uint64_t size) const;
  const Kept* kept_with(std::uint64_t offset, std::uint64_t size) const;
  void check_range(std::uint64_t offset, std::uint64_t size) const;
  std::optional<Bytes> mapped(std::uint64_t offset, std::uint64_t size, Mapping mapping) const;

  Bytes bytes_;
  SharedFilePtr file_;
  std::array<Kept, 2> ends_;
  std::uint64_t start_ = 0;
  std::uint64_t size_;
  Mapping mapping_ = Mapping::never;
  bool is_mapped_ = false;
  bool is_whole_ = false;
};

}  // namespace datafs::detail
