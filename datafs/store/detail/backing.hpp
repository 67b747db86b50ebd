// Bytes whose beginning lies in files, and so takes no memory but the kernel's cache.
//
// Such a block is one range of addresses. Ranges of files are mapped over its beginning, memory that can be written to
// follows, and the rest is only reserved, which no limit on data counts. A range can be mapped only if it lies at the
// same place within a page in the file as in the block. What does not, or is short, is copied.
#pragma once

#include <vector>

#include "datafs/base/fd.hpp"
#include "datafs/store/bytes.hpp"

namespace datafs::detail {

/// An open file whose bytes in use never change.
struct BackingFile {
  /// With a descriptor of its own.
  static std::shared_ptr<const BackingFile> of(const Fd& file);
  /// Throws `Errc::damaged` past the end.
  void read(std::uint64_t position, std::span<char> out) const;

  Fd file;
  std::pair<std::uint64_t, std::uint64_t> identity;
};

struct FileRange {
  std::shared_ptr<const BackingFile> file;
  std::uint64_t position = 0;
  std::size_t size = 0;
};

/// End to end, they hold the first bytes of something.
using FileRanges = std::vector<FileRange>;

/// Joins it to the last if it can.
void add_range(FileRanges& ranges, FileRange range);
std::size_t size_of(const FileRanges& ranges);
/// How many first bytes both have in the same places.
std::size_t common_size(const FileRanges& a, const FileRanges& b);
std::size_t page_size();

class Backing {
 public:
  /// The bytes of `ranges`, ready to be added to. `same`, if given, holds those bytes too, and spares reading.
  static Buffer map(const FileRanges& ranges, const char* same = nullptr, bool huge_pages = true);
  /// Where the first of `bytes` lie, if anywhere.
  static FileRanges of(const Bytes& bytes);
  /// Lets go of more of the memory of `bytes`, which `ranges` hold too, at the same addresses. Returns false if their
  /// block is backed by other files, or by none. For one thread at a time.
  static bool extend(const Bytes& bytes, const FileRanges& ranges);
  /// `Buffer::grow` that copies no backed bytes. Returns false if there are none.
  static bool grow(Buffer& buffer, std::size_t needed);

 private:
  static Buffer map_with_room(const FileRanges& ranges, const char* same, bool huge_pages, std::size_t needed);
};

}  // namespace datafs::detail
