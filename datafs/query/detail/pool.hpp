// `group` of the rows of many paths, without holding them all where the reducers allow.
#pragma once

#include <set>

#include "datafs/query/detail/table_reader.hpp"

namespace datafs::detail {

/// The columns of `table` that `group` would reduce, if it passed over the names that the table lacks.
std::vector<std::string> reduced_names(const Table& table, GroupOptions options);

/// Partial results of tables in turn, merged whenever they have grown.
class PartialPool {
 public:
  /// `options.columns` is as in `group`. Columns that are not real are left out.
  explicit PartialPool(GroupOptions options) : options_(std::move(options)) {}

  /// Also reduces the columns `extra`.
  void add(const Table& table, const std::vector<std::string>& extra = {});
  /// Of the tables that were added since the last call.
  Table take();
  /// The columns that were reduced, but for the `extra` ones. Warns of those that were not real in every table.
  std::vector<std::string> columns(const Files& files) const;

  /// For callers that want nothing but the `extra` columns.
  bool reduces_columns = true;

 private:
  GroupOptions options_;
  std::vector<Table> parts_;
  std::size_t rows_ = 0;
  std::size_t rows_when_merged_ = 0;
  std::vector<std::string> columns_;
  std::set<std::string> seen_, not_real_;
};

class Pool {
 public:
  Pool(GroupOptions options, const Files& files) : options_(std::move(options)), files_(files) {}

  /// Each table has the keys.
  void add(const Table& table);
  Table result(Warnings& doubts);

 private:
  GroupOptions options_;
  const Files& files_;
  std::vector<Table> held_;
  std::size_t held_elements_ = 0;
  bool can_merge_ = true;
  std::optional<PartialPool> partials_;
};

/// `table` with the column `label` for its path, unless it has that, and with the `keys` that it lacks as missing.
Table with_keys(const Table& table, const std::vector<std::string>& keys, const std::string& label, const Array& path);

}  // namespace datafs::detail
