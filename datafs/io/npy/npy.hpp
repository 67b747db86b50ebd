// numpy's .npy files.
#pragma once

#include "datafs/io/disk/content.hpp"
#include "datafs/io/disk/input.hpp"
#include "datafs/io/json/sidecar.hpp"

namespace datafs::detail {

/// The two fields of the structured scalar that holds strings as offsets and bytes.
inline constexpr std::string_view packed_offsets = "utf8_offsets";
inline constexpr std::string_view packed_bytes = "utf8_bytes";

ContentPtr npy_content(const Array& array);
/// A long value whose source reads in part is read only as its content is.
ContentPtr npy_content(const Pinned& value);
/// Whether `npy_size` takes a pass over the value, after which its content holds no elements and so can be kept.
bool is_sized_in_parts(const Pinned& value);
std::string npy_header(const Outline& numbers);
/// The size of `npy_content`, if possible without reading the elements.
std::uint64_t npy_size(const Pinned& value);
std::uint64_t npy_size(const Outline& numbers);

/// A value or, of a structured array, a directory; only the header is read now. What cannot be read gives a value
/// that throws when it is used, so that the rest of its folder still opens.
Pinned import_npy(const FilePtr& file, const Import& import);
/// A whole file that holds one value.
Array decode_npy(const Bytes& bytes);
/// The value that a sidecar lists; its header wins. `sealed` says that the two seem to have been written together.
Pinned import_listed_npy(const FilePtr& file, SidecarEntry entry, bool sealed);
/// The member of a snapshot that unread text lies in, or null. Copying that spares decoding it to learn its size.
FilePtr stored_text(const Pinned& value);

/// Numbers that lie in an archive just as they would in memory, after their file's header.
struct StoredNumbers {
  /// Some of their bytes, verified.
  void read(std::uint64_t offset, std::span<char> out) const { member->read_part(member->size() - size + offset, out); }

  FilePtr member;
  /// In the archive.
  std::uint64_t position = 0;
  std::uint64_t size = 0;
};

/// Of an unread value of a snapshot, if it has at least `least_size` bytes.
std::optional<StoredNumbers> stored_numbers(const Source& value, std::uint64_t least_size);

}  // namespace datafs::detail
