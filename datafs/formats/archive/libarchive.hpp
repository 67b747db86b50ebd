// libarchive, reading an `InputFile`.
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "datafs/io/format.hpp"

namespace datafs::detail {

class ArchiveReader {
 public:
  /// Each of `supports` is one of libarchive's `archive_read_support_…`.
  ArchiveReader(InputFile file, std::initializer_list<int (*)(archive*)> supports);

  /// Null at the end.
  archive_entry* next();
  /// Where the content of that entry starts.
  std::uint64_t position() const;
  /// Writes its content.
  void copy_to(Sink& sink);

 private:
  static la_ssize_t give_block(archive* reader, void* self, const void** block);
  static la_int64_t skip_bytes(archive* reader, void* self, la_int64_t count);
  [[noreturn]] void fail_reading() const;

  InputFile file_;
  std::uint64_t offset_ = 0;
  std::string block_;
  std::exception_ptr failure_;  // of reading the file, which must not pass through C
  std::unique_ptr<archive, int (*)(archive*)> reader_;
};

}  // namespace datafs::detail
