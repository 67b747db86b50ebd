// What a checkpoint needs of the logs below its directory.
#pragma once

#include <memory>
#include <vector>

#include "datafs/store/dir.hpp"

namespace datafs::detail {

class LogState;

/// Makes a log known to checkpoints for as long as it lives.
void note_open_log(const std::shared_ptr<LogState>& log);

/// While it lives, each `Log` at or below a directory keeps its open rows in its metadata: the values that wait for
/// their row, its histograms' counts, and counters that were set. A `Log` that is opened on that tree takes them back.
///
/// It holds no lock, so other threads go on logging. Each row that they end brings the metadata up to date in the same
/// commit, so a value is never both in a row and waiting for one.
class StoredOpenRows {
 public:
  /// It takes each log's lock for a moment, so the caller must hold none that a flush needs.
  explicit StoredOpenRows(const Dir& top);
  StoredOpenRows(const StoredOpenRows&) = delete;
  StoredOpenRows& operator=(const StoredOpenRows&) = delete;
  ~StoredOpenRows() = default;

 private:
  /// Ends its log's part in the checkpoint.
  struct Ender {
    void operator()(LogState* log) const noexcept;
  };

  std::vector<std::shared_ptr<LogState>> logs_;
  std::vector<std::unique_ptr<LogState, Ender>> begun_;
};

}  // namespace datafs::detail
