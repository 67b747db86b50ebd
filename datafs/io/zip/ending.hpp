// The headers and the central directory of a zip that is being written.
#pragma once

#include "datafs/io/zip/records.hpp"

namespace datafs::detail {

/// A size or an offset from which on a zip needs the fields of zip64.
inline constexpr std::uint64_t zip64_from = 0xFFFFFFFF;
inline constexpr std::size_t field_header_size = 4;

std::string as_extra_field(std::uint16_t id, std::string_view data);
/// Its size depends on neither the checksum nor the packed size, so it can be written before those are known.
std::string local_header(const ZipEntry& entry, std::string_view fields = {});

/// All that follows the members of a snapshot.
class CentralDirectory {
 public:
  void add(const ZipEntry& entry);
  /// For a directory that begins at `offset`.
  std::string bytes(std::uint64_t offset) &&;

 private:
  std::string entries_;
  std::uint64_t count_ = 0;
  bool has_wide_entry_ = false;
};

/// A short stored member.
struct TextMember {
  std::string_view name;
  std::string_view text;
  /// Of its local header.
  std::uint64_t offset = 0;
};

/// Its local header and its text.
std::string local_record(const TextMember& member);
/// The last bytes of a zip of `file_size` bytes that has the members of `listing`, and then `member`. Other bytes may
/// lie between the members and those.
std::string zip_ending(const ZipListing& listing, const TextMember& member, std::string_view comment,
                       std::uint64_t file_size);
/// To the zip that `sink` has just got, which has none.
void append_comment(Sink& sink, std::string_view comment);

}  // namespace datafs::detail
