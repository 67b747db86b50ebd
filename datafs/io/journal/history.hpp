#pragma once

#include <deque>

#include "datafs/io/journal/saved_tree.hpp"

namespace datafs::detail {

/// The instants of a run that can be gone back to.
template <class Tree>
struct Instants {
  struct Checkpoint {
    std::uint64_t number;
    Tree tree;
  };

  Tree present;
  /// The last one or two, oldest first.
  std::deque<Checkpoint> checkpoints;
  /// If a value of the present is older than the others, the last instant at which none was.
  std::optional<Tree> last_whole;

  /// In the order of a record's entries.
  template <class Use>
  void for_each(Use use) const {
    for (const Checkpoint& checkpoint : checkpoints) use(checkpoint.tree, EntryLabel{checkpoint.number, true});
    if (last_whole) use(*last_whole, EntryLabel{0, true});
    use(present, EntryLabel{0, true, last_whole.has_value()});
  }
};

/// What a snapshot and the records after it say. The reader and the writer of a file each keep one.
class History {
 public:
  explicit History(SavedTree snapshot);

  /// Throws if the record does not fit; the history is then of no more use.
  void apply(const Bytes& record, Time time);
  /// One record that says the same as all so far, and about how long that is.
  std::string restated() const;
  std::uint64_t restated_size() const;
  /// A record that makes this instant the present again.
  static std::string return_to(const SavedTree& tree, std::uint64_t checkpoint);

  const Instants<SavedTree>& instants() const { return instants_; }
  const SavedTree& present() const { return instants_.present; }
  /// Above that of every node of any instant.
  std::uint64_t next_number() const { return next_number_; }
  void prune() { instants_.present.prune(); }

  /// As `SavedTree::pinned`.
  Instants<Pinned> pinned(const std::shared_ptr<const PieceFiles>& files, bool reads_all_rows) const;

 private:
  void apply_entry(const EntryLabel& label, const Bytes& changes, Time time);

  SavedTree snapshot_;
  Instants<SavedTree> instants_;
  std::uint64_t next_number_;
};

}  // namespace datafs::detail
