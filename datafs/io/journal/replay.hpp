#pragma once

#include <unordered_map>
#include <unordered_set>

#include "datafs/io/journal/record.hpp"

namespace datafs::detail {

/// A snapshot with journal records applied to it. The snapshot's values stay unread.
class Replay {
 public:
  struct Reading {
    RunFiles files;
    /// Whether large values are mapped, and whether the snapshot's own are read here too, and not by its reader.
    bool maps = false;
    bool takes_over_snapshot = false;
    /// For messages.
    std::string label;
  };

  struct Node {
    Pinned base;                  // as the snapshot has it, without children; of a value, until its rows are replaced
    std::optional<Builder> tail;  // rows after the base's
    std::shared_ptr<const LargeLayout> large;
    NumberedChildren children;
    // How it differs from the snapshot.
    bool is_changed = false;
    bool has_new_meta = false;
    std::size_t snapshot_children = 0;
    std::shared_ptr<const Source> built;  // of `large`, which remembers what it has verified
  };

  /// `snapshot` must be loaded.
  Replay(const Pinned& snapshot, Reading reading);

  /// Throws if the record does not fit what is there; the replay is then of no more use.
  void apply(const Bytes& record, Time time);
  /// Each value's `rewritten` stays the same from call to call while it is only appended to.
  Pinned tree();
  /// One record that takes the snapshot to `tree`.
  RecordContent restated();

  /// The top is 0.
  const Node& node(std::uint64_t number) const { return nodes_.at(number); }
  std::uint64_t next_number() const { return next_number_; }

 private:
  void add_snapshot(const Pinned& node);
  static void apply_rows(Node& node, std::size_t kept, const Array& rows);
  static void apply_pieces(Node& node, const Meta& change, const std::function<Bytes(std::size_t)>& take);
  Pinned build(std::uint64_t number, const std::string& path, std::size_t depth,
               std::unordered_set<std::uint64_t>& reached);

  Reading reading_;
  std::unordered_map<std::uint64_t, Node> nodes_;
  std::uint64_t next_number_ = 0;
};

}  // namespace datafs::detail
