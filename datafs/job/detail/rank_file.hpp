// One rank's file: what is noted in it while it is written, and reading it as of a checkpoint.
#pragma once

#include <unordered_map>

#include "datafs/io/disk/disk.hpp"
#include "datafs/io/journal/run_hooks.hpp"

namespace datafs::detail {

/// Notes in each saved value whether it is a series, and how often a block has been set.
class ValueMarks {
 public:
  void mark(Pinned& node, bool is_whole_tree);

 private:
  // The same metadata must keep its address, or each flush would save it again.
  struct Marked {
    std::shared_ptr<const Meta> own, marked;
    bool is_series = false;
    std::uint32_t version = 0;
  };
  using ById = std::unordered_map<std::uint64_t, Marked>;
  void mark_below(Pinned& node, ById& earlier);

  ById marked_;
};

/// Turns those notes in a loaded tree back into what a store has.
void remove_marks(Pinned& node);

/// What a rank's file has kept.
struct RankFile {
  explicit RankFile(const fs::path& path);
  /// Without its marks. Throws if the file does not have it.
  const Pinned& checkpoint(std::uint64_t serial) const;

  fs::path path;
  std::vector<Pinned> checkpoints;
  /// Whether it has made no checkpoint but, at most, its first.
  bool is_at_start = true;
  bool holds_rows = false;
};

/// Calls `use` for each value of a loaded tree.
void for_each_value_below(const Pinned& dir, const std::function<void(const Path&, const Pinned&)>& use,
                          const Path& path = {});

}  // namespace datafs::detail
