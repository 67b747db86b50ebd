// Zip archives. Only this folder knows libzip.
#pragma once

#include "datafs/io/detail/input.hpp"

namespace datafs::detail {

struct ZipArchive {
  FolderPtr root;
  /// Of the members' names, sizes and checksums: it names the archive by its content.
  std::uint64_t digest = 0;
  bool compressed = false;
  /// Every member by its name in the archive, in order.
  std::vector<std::pair<std::string, FilePtr>> members() const;
};

/// Reads the central directory, and no member.
ZipArchive open_zip(const FilePtr& file, const Import& import);
/// `import` for the members of `archive`. Throws past the nesting limit.
Import inside(const File& archive, const Import& import);

/// A snapshot of a loaded tree.
void write_zip(const Pinned& dir, bool compress, Sink& sink);
/// The size of the stored snapshot, without writing it; nothing if it needs zip64 records.
std::optional<std::uint64_t> stored_zip_size(const Pinned& dir);

std::uint32_t crc32_of(std::string_view bytes, std::uint32_t before = 0);

}  // namespace datafs::detail
