// Where a zip's members lie. libzip does not say, and it calls `mktime` for each member that it lists, which takes
// longer than all the rest of opening a snapshot.
#pragma once

#include "datafs/io/disk/input.hpp"

namespace datafs::detail {

inline constexpr std::string_view local_signature = "PK\3\4";
inline constexpr std::size_t local_header_size = 30;

/// One entry of the central directory.
struct ZipEntry {
  std::string_view name;
  std::uint64_t size = 0;
  std::uint64_t packed_size = 0;
  std::uint64_t header_offset = 0;
  std::uint32_t crc = 0;
  std::uint32_t time = 0;
  bool compressed = false;
  bool encrypted = false;
  bool name_is_encoded = false;  // in a code page, or in an extra field
  bool from_windows = false;
};

/// What lies before the archive, such as a program that unpacks it, and that its offsets do not count.
std::uint64_t bytes_before_archive(const Reader& file);
/// Calls `each` for every entry in order, and returns the bytes that their names lie in. Throws `Errc::damaged`.
Bytes read_entries(const Reader& zip, const std::function<void(const ZipEntry&)>& each);

struct ZipComment {
  std::string text;
  /// Whether nothing follows it.
  bool ends_file = false;
  bool is_cut = false;
};

/// Nothing if the file has no end record.
std::optional<ZipComment> read_comment(const Reader& file);

/// The central directory as it lies in the file.
struct ZipListing {
  Bytes entries;
  std::uint64_t count = 0;
};

ZipListing read_listing(const Reader& zip);

/// Where the bytes of a member begin.
std::uint64_t data_offset(std::string_view local_header, const ZipEntry& entry);
/// The extra fields of its local header.
Bytes local_fields(const Reader& zip, const ZipEntry& entry);

/// The data of the extra field with that id; empty if there is none.
std::string_view extra_field(std::string_view fields, std::uint16_t id);
inline constexpr std::uint16_t zip64_field = 1;

template <class T>
T number_at(std::string_view bytes, std::size_t offset) {
  T x{};
  std::memcpy(&x, &bytes[offset], sizeof x);
  return x;
}

}  // namespace datafs::detail
