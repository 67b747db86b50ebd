#pragma once

#include <unordered_map>
#include <unordered_set>

#include "datafs/store/pinned.hpp"

namespace datafs::detail {

/// A snapshot with journal records applied to it. The snapshot's values stay unread.
class Replay {
 public:
  /// `snapshot` must be loaded.
  explicit Replay(const Pinned& snapshot) { add_snapshot(snapshot); }

  /// Throws if the record does not fit what is there; the replay is then of no more use.
  void apply(const Bytes& record, Time time);
  /// Each value's `rewritten` stays the same from call to call while it is only appended to.
  Pinned tree();

 private:
  struct Node {
    Pinned base;                  // without children
    std::optional<Builder> tail;  // rows after the base's
    std::vector<std::pair<std::uint64_t, std::string>> children;
  };

  void add_snapshot(const Pinned& node);
  static void apply_rows(Node& node, std::size_t kept, const Array& rows);
  Pinned build(std::uint64_t number, std::size_t depth, std::unordered_set<std::uint64_t>& reached) const;

  std::unordered_map<std::uint64_t, Node> nodes_;
};

}  // namespace datafs::detail
