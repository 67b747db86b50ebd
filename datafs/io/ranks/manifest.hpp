// Which files of a job's folder count. docs/format.md has the rules.
#pragma once

#include <optional>

#include "datafs/io/disk/disk.hpp"

namespace datafs::detail {

inline constexpr std::string_view manifest_name = "datafs-job.json";

/// The part of a job that one set of files holds.
struct JobStretch {
  int number = 1;
  int ranks = 0;
  /// The serial number of the checkpoint at which it ends, unless it is the last.
  std::optional<std::uint64_t> checkpoint;

  std::string file_of(int rank) const;
  friend bool operator==(const JobStretch&, const JobStretch&) = default;
};

/// Empty while a new job makes its first files.
using Manifest = std::vector<JobStretch>;

Manifest parse_manifest(std::string_view text);
std::string to_text(const Manifest& manifest);
/// Nothing if the folder has none.
std::optional<Manifest> read_manifest(const fs::path& folder);
void write_manifest(const fs::path& folder, const Manifest& manifest);
/// Whether some stretch could have a file of this name.
bool is_rank_file_name(std::string_view name);

}  // namespace datafs::detail
