// Picking columns by name.
#pragma once

#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "datafs/store/array.hpp"

namespace datafs::detail {

/// Looks up many names among many columns, which must outlive it.
class ColumnFinder {
 public:
  explicit ColumnFinder(const std::vector<std::string>& columns);
  /// The positions that `wanted` asks for, in rising order. An exact name wins over a directory or a glob.
  std::vector<std::size_t> find(const std::string& wanted) const;

 private:
  const std::vector<std::string>& columns_;
  std::vector<std::size_t> by_name_;
};

/// The reverse: tests one column after another against many names.
class Selector {
 public:
  explicit Selector(const std::vector<std::string>& wanted);
  /// Whether it is itself among the names.
  bool names(const std::string& column) const { return wanted_.contains(column); }
  /// Whether any of them `selects` it.
  bool selects(const std::string& column) const;

 private:
  std::unordered_set<std::string> wanted_;
  std::vector<std::string> globs_;
};

/// The positions in `columns` that `wanted` asks for, each once. Throws for a name that finds none.
std::vector<std::size_t> select_columns(const std::vector<std::string>& columns,
                                        const std::vector<std::string>& wanted);
/// Whether `wanted` is `column`, a directory that holds it, or a glob that matches it.
bool selects(const std::string& wanted, const std::string& column);
/// The position in a cell of the element that `index`, such as `0,1`, names; nothing if it names none.
std::optional<std::size_t> element_at(std::string_view index, const Shape& cell);
/// `condition` is a filter in which the name may stand.
[[noreturn]] void fail_no_column(std::string_view name, const std::vector<std::string>& columns,
                                 std::string_view condition = "");

}  // namespace datafs::detail
