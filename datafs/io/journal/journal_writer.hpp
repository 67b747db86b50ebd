// Adding to a run's file, which is a valid zip after every single write.
//
// The file ends in a central directory, with a hole before it that records and pieces fill. When they need more, a new
// directory is written further on. The old one stays, since a copy that has begun may end there.
#pragma once

#include "datafs/io/journal/framing.hpp"
#include "datafs/io/journal/outcome.hpp"
#include "datafs/io/zip/records.hpp"

namespace datafs::detail {

/// The bytes of one flush, and their places in the file.
class Flush {
 public:
  /// Room for pieces, which stays a hole until it is used. Its first byte lies at `phase` within a page of memory.
  std::uint64_t reserve(std::uint64_t size, std::size_t phase);
  /// Into that room, or an earlier one.
  void place(std::uint64_t position, Bytes bytes) { placed_.emplace_back(position, std::move(bytes)); }

  std::string record;
  bool is_restated = false;

 private:
  friend class JournalWriter;
  Flush(std::uint64_t free, std::uint64_t ending, std::uint64_t file_size)
      : free_(free), ending_(ending), file_size_(file_size) {}
  /// Whether so many bytes from `position` on, and a skip after them, would reach into the file's ending.
  bool meets_ending(std::uint64_t position, std::uint64_t size) const;

  std::uint64_t free_;
  std::uint64_t ending_;
  std::uint64_t file_size_;
  std::uint64_t reserved_ = 0;
  std::vector<std::pair<std::uint64_t, Bytes>> placed_;
};

class JournalWriter {
 public:
  /// Goes on from `progress`. A file that is only a snapshot stays as it is until something is written. numpy sees the
  /// members of `listing` beside the one that says that the run is unfinished.
  JournalWriter(Fd file, const JournalProgress& progress, ZipListing listing = {});

  Flush next_flush() const;
  /// Returns once the flush is on disk. If it throws, the next one takes its place.
  void append(const Flush& flush);
  /// Makes the file end in this outcome, and so be unfinished.
  void mark(const Outcome& outcome);
  /// Writes a `StepsNote`. Readers can do without it, so it is not synced.
  void note_steps(std::string_view text);

  /// Whether nobody else has cut the file or written to it.
  bool is_intact() const;
  bool has_begun() const { return file_size_ > header().snapshot_size; }
  const JournalHeader& header() const { return progress_.header; }
  const Fd& file() const { return file_; }

 private:
  void recover();
  void begin();
  void move_ending(std::uint64_t beyond, std::uint64_t gap);
  std::string ending(const ZipListing& listing, std::uint64_t file_size) const;
  std::string guarded_bytes() const;
  std::uint64_t write_pieces(const Flush& flush) const;
  JournalMark write_record(const Flush& flush, std::uint64_t position) const;
  void write_header(JournalHeader header);

  Fd file_;
  JournalProgress progress_;
  ZipListing listing_;
  Outcome outcome_{RunState::dead};
  std::uint64_t file_size_;
  std::uint64_t ending_;  // nothing may be put from here to the end of the file
  std::string guarded_;   // what `guarded_bytes` gave after the last write
  std::uint64_t last_flush_size_ = 0;
  bool has_failed_ = false;
};

}  // namespace datafs::detail
