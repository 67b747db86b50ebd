#pragma once

#include <tsl/robin_map.h>

#include <deque>

#include "datafs/log/detail/column.hpp"
#include "datafs/model/schema.hpp"
#include "datafs/store/detail/transaction.hpp"

namespace datafs::detail {

/// One table of a `Log`. Its columns take their rows together; one with nothing staged gets missing rows.
class LogLevel {
 public:
  explicit LogLevel(std::string name)
      : name(std::move(name)), counts_runs(conventional_role(this->name) == Role::run) {}

  /// The column for a value of this level, which must be loaded.
  LogColumn& column(const Transaction& txn, ValueNode& value);
  /// Makes `pending` the source of a column's rows.
  void bind(LogColumn& column, Pending& pending);
  /// Gives a column the value that has taken the place of its own.
  void replace(LogColumn& column, Handle value);
  /// Pads every column to the longest.
  void align();
  /// Pads one value to the counters, unless it is longer.
  void pad(ValueNode& value) const;
  bool is_shorter_than(ValueNode& value) const;
  std::size_t rows() const { return counters.front()->handle.rows(); }
  /// In locking order.
  std::span<ValueNode* const> values();

  /// Commits one row under the values' locks alone, unless one of them needs waiting for.
  bool try_commit();
  /// The same within a `BiasedSection`, unless one of them needs more room.
  bool try_commit(const BiasedSection& section) noexcept;
  /// The same, straight from the stats, and the counters' `bits`.
  bool try_commit_pending(const BiasedSection& section) noexcept;
  /// Throws unless `commit` can go ahead.
  void check(Transaction& txn) const;
  void commit(std::size_t rows);
  void unstage();
  /// Keeps only the first `rows` rows. It needs the tree's mutex.
  void truncate(std::size_t rows);

  std::string name;
  bool counts_runs;  // whose rows are independent
  const LogColumn* weight = nullptr;
  std::vector<LogColumn*> counters;  // outermost first
  std::int64_t counter = 0;
  std::size_t first_open = 0;  // the first row that no row of the level above accounts for
  bool keep_open_only = false;
  bool has_carried_rows = false;  // see carried.hpp

 private:
  // Most stats are doubles, so those have a loop of their own.
  struct BoundDouble {
    Slot* slot;
    Pending* pending;
  };

  std::size_t next_row() const { return counters.front()->slot->byte_size() / sizeof(std::int64_t); }
  bool try_put_row() noexcept;
  bool try_commit_by_bias() noexcept;
  void append_staged(std::size_t rows);

  std::deque<LogColumn> storage_;
  tsl::robin_pg_map<const ValueNode*, LogColumn*> column_of_;
  std::vector<LogColumn*> columns_;
  std::vector<BoundDouble> bound_doubles_;
  std::vector<LogColumn*> other_bound_;
  std::vector<ValueNode*> values_;
  std::size_t sorted_values_ = 0;  // how many of them are in locking order
};

}  // namespace datafs::detail
