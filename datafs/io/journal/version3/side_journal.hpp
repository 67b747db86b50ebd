// Up to format version 3, a journal is a file beside its snapshot. It is only read.
#pragma once

#include "datafs/io/journal/version3/replay.hpp"

namespace datafs::detail::version3 {

/// `run.zip.journal`, beside the file that `snapshot` leads to.
fs::path journal_path(const fs::path& snapshot);
/// Null if there is none.
SharedFilePtr open_journal(const fs::path& snapshot);

class SideJournal {
 public:
  /// Nothing if it belongs to another snapshot. `snapshot` is loaded if need be.
  static std::optional<SideJournal> read(const SharedFilePtr& file, Pinned& snapshot, std::uint64_t digest);

  Pinned tree(const std::shared_ptr<const PieceFiles>& files) const { return replay_.tree(files); }
  /// Nothing unless a record has one.
  std::optional<Pinned> checkpoint(const std::shared_ptr<const PieceFiles>& files) const;
  const std::optional<std::string>& problem() const { return problem_; }
  const Reader& file() const { return file_; }

 private:
  SideJournal(Reader file, const Pinned& snapshot, std::uint64_t digest);

  Reader file_;
  Pinned snapshot_;
  std::uint64_t digest_;
  Replay replay_;
  std::size_t checkpoint_record_ = 0;  // counted from 1
  std::optional<std::string> problem_;
};

}  // namespace datafs::detail::version3
