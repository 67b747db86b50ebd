#pragma once

#include <unordered_map>
#include <unordered_set>

#include "datafs/io/journal/saved_value.hpp"

namespace datafs::detail::version3 {

/// A snapshot with records of format versions 1 to 3 applied to it. The snapshot's values stay unread.
class Replay {
 public:
  /// `snapshot` must be loaded.
  explicit Replay(const Pinned& snapshot) { add_snapshot(snapshot); }

  /// Throws if the record does not fit what is there; the replay is then of no more use.
  void apply(const Bytes& record, Time time);
  Pinned tree(const std::shared_ptr<const PieceFiles>& files) const;

 private:
  struct Node {
    Pinned base;                  // as the snapshot has it, without children; of a value, until its rows are replaced
    std::optional<Builder> tail;  // rows after the base's
    std::optional<ValueChange> large;  // with all its pieces
    NumberedChildren children;
  };

  void add_snapshot(const Pinned& node);
  static void apply_rows(Node& node, std::size_t kept, const Array& rows);
  static void apply_pieces(Node& node, const Meta& change, const std::function<Bytes(std::size_t)>& take);
  Pinned build(std::uint64_t number, const std::string& path, std::size_t depth,
               const std::shared_ptr<const PieceFiles>& files, std::unordered_set<std::uint64_t>& reached) const;

  std::unordered_map<std::uint64_t, Node> nodes_;
};

}  // namespace datafs::detail::version3
