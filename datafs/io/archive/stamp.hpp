// The one rule for whether a file or a folder has changed, which looks at no content.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace datafs::detail {

struct DiskStamp {
  /// Of the identity, the size and both times of each file. No program can set back the time of a change.
  std::uint64_t hash = 0;
  /// Whether any later change will show. One within the same tick of the file system's clock need not.
  bool is_settled = true;
  /// Whether the hash says all. It does not of a very large folder, or of a zip with a lock or a journal beside it.
  bool says_all = true;
  /// Of a file.
  std::uint64_t size = 0;
  bool is_recent = false;
};

/// Throws if there is no such file. A text is recent for `patience` after it was written.
DiskStamp stamp_of_file(const std::string& path, std::chrono::seconds patience);
/// Of all that it holds, and of which texts are recent. Beyond `most_entries`, it changes every few seconds instead.
DiskStamp stamp_of_folder(const std::string& path, std::chrono::seconds patience, std::size_t most_entries);

}  // namespace datafs::detail
