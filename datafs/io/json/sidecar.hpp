// `.datafs.json`: a directory's order, types, shapes and metadata.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "datafs/io/json/saved_gaps.hpp"
#include "datafs/store/pinned.hpp"

namespace datafs::detail {

/// The newest. Each file is written in the oldest version that holds it well.
inline constexpr int format_version = 4;

struct SidecarEntry {
  std::string name;
  Kind kind = Kind::value;
  Outline outline;
  SavedGaps missing;
  std::shared_ptr<const Meta> meta;  // a directory's is in its own sidecar
};

struct Sidecar {
  std::shared_ptr<const Meta> meta;
  std::vector<SidecarEntry> entries;
};

/// Metadata by its text, since the runs of a sweep mostly have the same. Thread-safe, and nobody waits for it.
class MetaCache {
 public:
  /// Null for an empty object.
  std::shared_ptr<const Meta> parse(std::string_view text);

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Meta>, std::less<>> known_;
};

/// A sidecar that has been checked whole, and whose entries are made only as they are asked for.
class SidecarIndex {
 public:
  /// Nothing unless it is sound, is laid out as `write_sidecar` does that, and has no name that ends in .npy.
  static std::optional<SidecarIndex> of(const Bytes& text, MetaCache* metas);
  /// The first of that name.
  std::optional<SidecarEntry> find(std::string_view name) const;

  std::shared_ptr<const Meta> meta;

 private:
  struct Line {
    std::size_t hash;  // of its name
    std::size_t offset;
  };
  Bytes text_;
  std::vector<Line> lines_;
};

/// `dir` must be listed.
Sidecar sidecar_of(const Pinned& dir);
std::string write_sidecar(const Sidecar& sidecar);
/// Throws `Errc::unsupported` for a newer format version.
Sidecar parse_sidecar(std::string_view text, MetaCache* metas = nullptr);
/// Refuses a version newer than `format_version`, by name.
void check_version(std::uint64_t version);

}  // namespace datafs::detail
