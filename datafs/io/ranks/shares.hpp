// The trees of all ranks side by side.
#pragma once

#include <optional>
#include <span>

#include "datafs/store/pinned.hpp"

namespace datafs::detail {

/// Its directories are loaded.
struct RankTrees {
  Pinned present;
  /// The last one that all ranks have, unless the stretch is settled.
  std::optional<Pinned> checkpoint;
  /// Whether no more rows can come.
  bool is_complete = true;
};

struct StretchTrees {
  enum class SetValues { present, at_checkpoint, of_earlier_stretches };

  bool is_settled() const;

  std::vector<RankTrees> ranks;
  SetValues set_values = SetValues::present;
};

struct JobTrees {
  std::string label;
  std::vector<StretchTrees> stretches;
};

/// What one rank has at a path. Any of the nodes may be null.
struct Share {
  std::size_t stretch = 0, rank = 0;
  const Pinned* present = nullptr;
  const Pinned* checkpoint = nullptr;
  /// The one that counts, unless it is a series.
  const Pinned* set = nullptr;

  const Pinned& either() const { return present != nullptr ? *present : *set; }
};

/// What all ranks have at a path.
struct SharedNode {
  static SharedNode top_of(JobTrees trees);

  std::string name() const { return path.filename(); }
  std::string label() const { return (Path(job->label) / path).string(); }
  /// `Kind::none` if the ranks disagree.
  Kind kind() const;
  bool is_series() const;
  bool is_placed() const;
  /// The lowest rank that has a key gives it, and the last stretch comes first. The job's own keys are left out.
  Meta meta() const;
  /// With the name, kind, metadata and time of the joined node.
  Pinned blank() const;
  std::span<const Share> of_stretch(std::size_t stretch) const;
  /// Those of the last stretch in which it is set.
  std::vector<Share> set_shares() const;
  std::vector<SharedNode> children() const;

  std::shared_ptr<const JobTrees> job;
  Path path;
  /// By stretch, and then by rank. Each has `present` or `set`.
  std::vector<Share> shares;
};

/// Whether the ranks' blocks of a set value are of one instant, as far as their metadata tells.
bool are_of_one_instant(std::span<const Share> shares);
/// The value with the source that `make` gives. If that throws, so does each use of the value.
Pinned value_or_failure(const SharedNode& node, const std::function<std::shared_ptr<const Source>()>& make);
/// Sets this key of its metadata to true.
void set_flag(Pinned& node, std::string_view key);
/// A scalar counts as one row.
Array some_rows_of(const Pinned& value, std::size_t begin, std::size_t end);

/// A value that is put together from those of the ranks.
class JoinedSource : public Source {
 public:
  Array elements() const final { return rows(0, outline().rows()); }
  std::vector<RowRange> missing_rows() const final { return missing_row_marks().ranges(); }
  RowMarks missing_row_marks() const final;

 protected:
  static bool is_read_in_part(const Pinned& value) { return !value.source || value.source->reads_in_part(); }
};

}  // namespace datafs::detail
