// Zip archives. Only this folder knows libzip.
#pragma once

#include "datafs/io/disk/input.hpp"

namespace datafs::detail {

struct ZipMember {
  std::string name;
  FilePtr file;
  std::uint32_t crc = 0;
  bool compressed = false;
};

struct ZipArchive {
  /// Of the members' names, sizes and checksums: it names the archive by its content.
  std::uint64_t digest() const;
  bool is_compressed() const;

  FolderPtr root;
  /// In order. `root` keeps them alive.
  std::span<const ZipMember> members;
  /// Whether other bytes come first, such as a program that unpacks it.
  bool has_prefix = false;
};

/// Reads the central directory, and no member.
ZipArchive open_zip(const FilePtr& file, const Import& import);
/// Finds the members without the central directory.
ZipArchive salvage_zip(const FilePtr& file, const Import& import);
ZipArchive archive_of(std::vector<ZipMember> members, const File& file, const Import& import);
std::uint64_t add_to_digest(std::uint64_t digest, std::string_view name, std::uint64_t size, std::uint32_t crc);
/// `import` for the members of `archive`. Throws past the nesting limit.
Import inside(const File& archive, const Import& import);

/// Throws unless saving what is loaded from `zip` gives each of its members again, byte for byte.
void check_members_survive(const ZipArchive& zip, const Import& import);

/// Whether it ends in .zip or .npz, in any case.
bool is_zip_name(std::string_view name);

/// A snapshot of a loaded tree. Returns its digest.
std::uint64_t write_zip(const Pinned& dir, bool compress, Sink& sink);
/// The size of the stored snapshot, without writing it.
std::uint64_t stored_zip_size(const Pinned& dir);

std::uint32_t crc32_of(std::string_view bytes, std::uint32_t before = 0);
std::uint64_t crc64_of(std::string_view bytes, std::uint64_t before = 0);

}  // namespace datafs::detail
