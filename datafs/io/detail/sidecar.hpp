// `.datafs.json`: a directory's order, types, shapes and metadata.
#pragma once

#include "datafs/store/pinned.hpp"

namespace datafs::detail {

inline constexpr int format_version = 1;

struct SidecarEntry {
  std::string name;
  Kind kind = Kind::value;
  Outline outline;
  std::vector<RowRange> missing;
  std::shared_ptr<const Meta> meta;  // a directory's is in its own sidecar
};

struct Sidecar {
  std::shared_ptr<const Meta> meta;
  std::vector<SidecarEntry> entries;
};

/// `dir` must be listed.
Sidecar sidecar_of(const Pinned& dir);
std::string write_sidecar(const Sidecar& sidecar);
/// Throws `Errc::unsupported` for a newer format version.
Sidecar parse_sidecar(std::string_view text);
/// Refuses a version newer than `format_version`, by name.
void check_version(std::uint64_t version);

/// `array` with those of the rows marked as missing that exist and still hold 0 or "": the file may be newer than
/// its sidecar.
Array apply_missing(const Array& array, const std::vector<RowRange>& missing);

}  // namespace datafs::detail
