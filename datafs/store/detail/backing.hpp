// Bytes whose beginning lies in files, and so takes no memory but the kernel's cache.
//
// Such a block is one range of addresses. Ranges of files are mapped over its beginning, memory that can be written to
// follows. Where untouched memory counts against a limit, most of that is only reserved. A range can be mapped only if
// it lies at the same place within a page in the file as in the block. What does not is copied.
#pragma once

#include <optional>
#include <vector>

#include "datafs/base/shared_file.hpp"
#include "datafs/store/bytes.hpp"

namespace datafs::detail {

/// Bytes that never change.
struct FileRange {
  SharedFilePtr file;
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

/// A process may have only `vm.max_map_count` mappings. Files get up to three quarters of them.
bool has_mappings_to_spare(std::size_t count);

class Backing {
 public:
  /// How much memory a block makes ready ahead of its bytes. Less than this takes no huge pages.
  static constexpr std::size_t huge_step = std::size_t{2} << 20;
  /// Enough for `fault_ahead` to stay ahead of a quick logger on a busy machine.
  static constexpr std::size_t most_step = 4 * huge_step;

  /// The bytes of `ranges`, ready to be added to. `same`, if given, holds those bytes too, and spares reading.
  /// Nothing if they cannot be mapped.
  static std::optional<Buffer> map(const FileRanges& ranges, const char* same = nullptr, std::size_t step = huge_step);
  /// The same for one range that will only be read.
  static std::optional<Bytes> view(const FileRange& range);
  static bool is_on_heap(const Bytes& bytes);
  /// For bytes that are being appended to. Another thread takes the fault on the huge page that they will soon reach,
  /// which lasts milliseconds if the kernel must compact memory or a virtual machine must ask its host for it.
  static void fault_ahead(const Bytes& bytes) noexcept;
  /// Where the first of `bytes` lie, if anywhere.
  static FileRanges of(const Bytes& bytes);
  /// Lets go of more of the memory of `bytes`, which `ranges` hold too, at the same addresses. Returns false if their
  /// block is backed by other files, or by none, or if they cannot be mapped. For one thread at a time.
  static bool extend(const Bytes& bytes, const FileRanges& ranges, std::size_t step);
  /// `Buffer::grow` that copies no backed bytes. Returns false if there are none.
  static bool grow(Buffer& buffer, std::size_t needed);

 private:
  static Buffer map_with_room(const FileRanges& ranges, const char* same, std::size_t step, std::size_t needed);
};

}  // namespace datafs::detail
