// A central directory for a file that has other bytes between its members and its end, which libzip cannot write.
#pragma once

#include "datafs/io/zip/records.hpp"

namespace datafs::detail {

/// A short stored member.
struct TextMember {
  std::string_view name;
  std::string_view text;
  /// Of its local header.
  std::uint64_t offset = 0;
};

/// Its local header and its text.
std::string local_record(const TextMember& member);
/// The last bytes of a zip of `file_size` bytes that has the members of `listing`, and then `member`.
std::string zip_ending(const ZipListing& listing, const TextMember& member, std::string_view comment,
                       std::uint64_t file_size);
/// To the zip that `sink` has just got, which has none.
void append_comment(Sink& sink, std::string_view comment);

}  // namespace datafs::detail
