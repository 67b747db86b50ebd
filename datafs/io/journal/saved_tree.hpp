#pragma once

#include <unordered_map>

#include "datafs/io/journal/saved_value.hpp"

namespace datafs::detail {

struct SavedNode {
  Kind kind = Kind::directory;
  bool has_new_meta = false;
  bool is_changed = false;
  std::shared_ptr<const Meta> meta;
  Time modified;
  /// Stays the same while a value is only appended to.
  std::uint64_t stamp = 0;
  NumberedChildren children;
  /// How many of those are the snapshot's first.
  std::size_t snapshot_children = 0;
  /// The value as the snapshot has it, and as it is now unless that is the same.
  std::shared_ptr<const Source> base;
  std::optional<SavedRows> rows;
  /// The tree that may change it in place.
  std::uint64_t owner = 0;
};

/// Whether a directory with this metadata is a `Log`'s.
inline bool is_log(const std::shared_ptr<const Meta>& meta) { return meta && !(*meta)["log"]["levels"].empty(); }

/// What a file holds of a tree at one instant: its snapshot, with changes applied. It reads no element. A copy shares
/// the nodes until they change.
class SavedTree final : public Changes {
 public:
  /// The nodes of the loaded `snapshot` are numbered from 0, parents first.
  explicit SavedTree(const Pinned& snapshot);
  SavedTree(const SavedTree& other);
  SavedTree(SavedTree&&) = default;
  SavedTree& operator=(const SavedTree&) = delete;
  SavedTree& operator=(SavedTree&&) = default;
  ~SavedTree() override = default;

  // These throw `Errc::damaged` if the change does not fit, and the tree is then of no more use.
  void children(std::uint64_t number, std::size_t kept, const NumberedChildren& children) override;
  void value(std::uint64_t number, Kind kind, const ValueChange& change) override;
  void rows(std::uint64_t number, std::size_t count, std::string_view bytes) override;
  void meta(std::uint64_t number, const Meta& meta) override;
  /// Of the changes from now on.
  void set_time(Time time) { time_ = time; }
  /// Takes the top's last child out of the snapshot's tree. Changes can still name the nodes below it.
  void hide_last_child();
  /// Forgets the nodes that no directory has any more.
  void prune();

  /// With `reads_all_rows`, the snapshot's large numbers are read by `SavedValue` too, and so are mapped as
  /// `files` says.
  Pinned pinned(const std::shared_ptr<const PieceFiles>& files, bool reads_all_rows) const;
  /// Null for a value as the snapshot has it, unless it has `least_size` bytes of stored numbers.
  std::shared_ptr<const SavedValue> source(std::uint64_t number, const std::shared_ptr<const PieceFiles>& files,
                                           std::uint64_t least_size, std::string path = "") const;
  /// The value as `source` gives it, or else as the snapshot does.
  std::shared_ptr<const Source> any_source(std::uint64_t number, const std::shared_ptr<const PieceFiles>& files,
                                           std::uint64_t least_size = UINT64_MAX, std::string path = "") const;
  /// Whether both hold the same. It reads elements only if nothing else differs.
  bool equals(const SavedTree& other, const std::shared_ptr<const PieceFiles>& files) const;
  /// The changes that take the snapshot here.
  void restate(Changes& out) const;

  const SavedNode& node(std::uint64_t number) const;
  std::optional<std::uint64_t> child(std::uint64_t number, std::string_view name) const;
  struct Log {
    Path path;
    std::uint64_t number;
  };
  /// Parents first. It searches again only if they may be others.
  const std::vector<Log>& logs() const;
  std::size_t size() const { return nodes_.size(); }
  std::uint64_t next_number() const { return next_number_; }
  bool is_as_snapshot() const { return sizes_.restated == 0; }

  struct Sizes {
    std::uint64_t in_journal = 0;  ///< The bytes of values that the snapshot does not have.
    std::uint64_t restated = 0;    ///< About the length of `restate`.
  };
  const Sizes& sizes() const { return sizes_; }

 private:
  class Edit;
  struct Walk;
  void add_snapshot(const Pinned& node);
  void walk(std::uint64_t number, std::size_t depth, Walk& state) const;
  std::vector<std::uint64_t> reachable() const;
  Pinned build(std::uint64_t number, const std::string& path, const std::shared_ptr<const PieceFiles>& files,
               std::uint64_t least_size) const;
  void share() const;
  void find_logs(std::uint64_t number, const Path& path, std::vector<Log>& found) const;
  using NumberPairs = std::vector<std::pair<std::uint64_t, std::uint64_t>>;
  bool has_same_nodes(std::uint64_t number, const SavedTree& other, std::uint64_t others, NumberPairs& values) const;

  std::unordered_map<std::uint64_t, std::shared_ptr<SavedNode>> nodes_;
  std::uint64_t next_number_ = 0;
  Sizes sizes_;
  Time time_;
  bool may_have_orphans_ = false;
  mutable std::optional<std::vector<Log>> logs_;
  mutable std::uint64_t owner_ = 0;  // new whenever others may hold the nodes
};

}  // namespace datafs::detail
