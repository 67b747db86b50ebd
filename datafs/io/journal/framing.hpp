// The bytes around a journal's records, which its reader and its writer share. docs/format.md has the details.
#pragma once

#include <array>
#include <bit>

#include "datafs/io/zip/zip.hpp"

namespace datafs::detail {

/// The format's page, whatever the machine's. A write that stays within one is never cut short by a kill.
inline constexpr std::uint64_t journal_page = 4096;
/// From the journal's header to its first record. The member that tells numpy's users what to type lies between.
inline constexpr std::uint64_t first_record_offset = 512;

/// Where the journal begins. The possible places are few, so that it can be found in a file that has lost its end.
inline std::uint64_t journal_origin(std::uint64_t snapshot_size) {
  const std::uint64_t step = std::max(journal_page, std::bit_floor(snapshot_size) / 32);
  return (snapshot_size + step - 1) / step * step;
}

/// A place between two records, with the checksum that goes on from there. So what a failed write has left never passes
/// for a record.
struct JournalMark {
  std::uint64_t offset = 0;
  std::uint64_t crc = 0;
};

template <class T>
std::string_view bytes_of(const T& x) {
  static_assert(std::has_unique_object_representations_v<T>);
  return {reinterpret_cast<const char*>(&x), sizeof x};
}

/// Of a header, without the checksum in which it ends.
template <class Header>
std::uint32_t crc_of(const Header& header, std::uint64_t before) {
  return crc32_of(bytes_of(header).substr(0, sizeof header - sizeof header.crc), static_cast<std::uint32_t>(before));
}

/// The only bytes in use that are ever written over. A copy takes them before all that they speak of.
struct JournalHeader {
  static constexpr std::array<char, 8> magic = {'d', 'a', 't', 'a', 'f', 's', 'R', '\n'};
  bool is_sound() const { return start == magic && crc == crc_of(*this, 0); }

  std::array<char, 8> start = magic;
  std::uint64_t snapshot_size = 0;
  std::uint64_t digest = 0;
  /// The end of the last record that is on disk with all its pieces.
  std::uint64_t synced = 0;
  /// No record before this is needed.
  JournalMark restart;
  /// The bytes of all records and pieces so far, and of the records from `restart` on.
  std::uint64_t written = 0;
  std::uint64_t since_restart = 0;
  /// Of the last flush, in nanoseconds since 1970.
  std::int64_t time = 0;
  std::uint32_t version = 0;
  std::uint32_t crc = 0;
};

struct RecordHeader {
  enum Flag : std::uint32_t {
    skip = 1,        ///< It is no record, but says how many bytes lie before the next.
    has_pieces = 2,  ///< It counts only once `JournalHeader::synced` has passed it.
    restated = 4,    ///< It says in brief all that the records before it have said.
  };
  std::uint64_t size = 0;
  std::uint32_t flags = 0;
  std::uint32_t crc = 0;
};

/// It lies after the last record that is synced, until the next takes its place. The text of `steps_to_note` follows.
struct StepsNote {
  static constexpr std::uint32_t most_size = 4096;
  static StepsNote of(std::string_view text, const JournalHeader& header) {
    const std::uint32_t before = crc32_of(bytes_of(header.synced), static_cast<std::uint32_t>(header.digest));
    return {static_cast<std::uint32_t>(text.size()), crc32_of(text, before)};
  }

  std::uint32_t size = 0;
  std::uint32_t crc = 0;
};

/// How far a journal has been written or read.
struct JournalProgress {
  static JournalProgress at_first_record(std::uint64_t snapshot_size, std::uint64_t digest) {
    const JournalMark first{journal_origin(snapshot_size) + first_record_offset, static_cast<std::uint32_t>(digest)};
    return {{.snapshot_size = snapshot_size, .digest = digest, .synced = first.offset, .restart = first}, first};
  }

  JournalHeader header;
  JournalMark end;
};

}  // namespace datafs::detail
