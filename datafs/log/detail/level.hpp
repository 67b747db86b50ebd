#pragma once

#include <deque>

#include "datafs/log/log.hpp"
#include "datafs/store/detail/transaction.hpp"
#include "datafs/store/dir.hpp"

namespace datafs::detail {

/// A column of a level, and what is staged for its next commit.
struct LogColumn {
  enum class Staged : std::uint8_t { nothing, bits, rows };

  /// Stages a plain number, given as its bytes.
  void stage(std::uint64_t number) {
    bits = number;
    staged = Staged::bits;
  }
  void stage(Array array) {
    rows = std::move(array);
    staged = Staged::rows;
  }
  void stage(const Item& item);

  Slot* slot = nullptr;
  Pending* pending = nullptr;  // of the stat that is set at this level, if that is a plain number
  std::uint64_t bits = 0;
  Staged staged = Staged::nothing;
  std::uint8_t plain_size = 0;  // the bytes of a row, if they fit in `bits`; else 0
  DType dtype = DType::float64;
  Shape cell;
  Array rows;
  Handle handle;
};

/// One table of a `Log`. Its columns take their rows together; one with nothing staged gets missing rows.
class LogLevel {
 public:
  explicit LogLevel(std::string name) : name(std::move(name)) {}

  /// The column for a value of this level, which must be loaded.
  LogColumn& column(const Transaction& txn, ValueNode& value);
  /// Pads every column to the longest.
  void align();
  std::size_t rows() const { return counters.front()->handle.rows(); }
  const std::vector<ValueNode*>& values() const { return values_; }

  /// Commits one row under the values' locks alone, unless one of them needs waiting for.
  bool try_commit();
  /// The same within a `BiasedSection`, straight from the stats, and the counters' `bits`.
  bool try_commit_pending(const BiasedSection& section) noexcept;
  /// Throws unless `commit` can go ahead.
  void check(Transaction& txn) const;
  void commit(std::size_t rows);
  void unstage();

  std::string name;
  std::vector<LogColumn*> counters;  // outermost first
  std::int64_t counter = 0;
  std::size_t first_open = 0;  // the first row that no row of the level above accounts for
  bool keep_open_only = false;

 private:
  bool put_plain_row() noexcept;
  void append_staged(std::size_t rows);

  std::deque<LogColumn> storage_;
  std::vector<LogColumn*> columns_;
  std::vector<ValueNode*> values_;  // in locking order
};

}  // namespace datafs::detail
