#pragma once

#include "datafs/io/journal/history.hpp"
#include "datafs/io/journal/value_plan.hpp"
#include "datafs/store/detail/saved_dir.hpp"

namespace datafs::detail {

/// Knows which version of each of a store's nodes the disk holds, and so what a record must add. It pins no elements.
class Tracker {
 public:
  struct Known {
    std::uint64_t number = 0;  ///< The node's name in the journal.
    std::uint64_t rewritten = 0;
    std::size_t rows = 0;
    std::shared_ptr<const Meta> meta;
    std::uint64_t seen = 0;
  };

  /// What is known of a value that has pieces.
  struct Placed {
    OpenRooms rooms;
    /// The bytes of all its parts, when it last gained a piece.
    std::uint64_t size = 0;
    /// Whether its last change replaced pieces.
    bool is_overwritten = false;
    /// Differs once its pieces do.
    std::uint64_t version = 0;
  };

  struct Update {
    std::uint64_t id = 0;
    Known known;
    std::unique_ptr<Placed> placed;
    bool has_lost_pieces = false;
  };

  struct Found {
    ChangeEncoder changes;
    std::vector<Update> updates;
    bool is_of_whole_tree = false;
    /// Whether a withheld value is newer than what the disk has.
    bool lags = false;
  };

  /// The nodes of `saved` are those of `now` that have their paths.
  Tracker(const Pinned& now, const SavedTree& saved);

  /// Null if the disk has no version of it.
  const Known* find(std::uint64_t id) const;
  bool has_new_rows(const Pinned& value) const;
  /// By id.
  const std::unordered_map<std::uint64_t, Placed>& placed() const { return placed_; }

  /// Places new pieces in `flush`. A withheld value stays as it is on disk.
  Found find_changes(const Instant& now, const History& disk, const std::shared_ptr<const PieceFiles>& files,
                     Flush& flush);
  /// The changes last found are on disk.
  void accept(const Found& found);

 private:
  struct Search;
  void match(const Pinned& node, std::uint64_t number, const SavedTree& saved);
  std::uint64_t compare(const Pinned& node, Search& search, bool has_gained = false);
  bool compare_children(const Pinned& dir, std::uint64_t number, bool is_new, bool has_gained, Search& search);
  void plan_rows(const Pinned& node, const Known* before, Update& update, Search& search) const;

  std::unordered_map<std::uint64_t, Known> known_;  // by id
  std::unordered_map<std::uint64_t, Placed> placed_;
  std::uint64_t round_ = 0;
};

}  // namespace datafs::detail
