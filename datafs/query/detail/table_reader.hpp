#pragma once

#include <map>
#include <set>

#include "datafs/query/query.hpp"
#include "datafs/table/detail/scope.hpp"

namespace datafs::detail {

/// The column that says which path a row is from.
inline constexpr const char* source_column = "source";

void report_progress(const Query& query, std::size_t done, std::size_t total);
Pinned flattened(const Pinned& value);
/// Warns of a value that is not, such as a pickle, which should not keep its neighbours from being seen.
bool is_readable(const Pinned& value, const Files& files);

/// Makes each path's table. A column that only some paths have is missing in the others.
class TableReader {
 public:
  /// The tables have `keys` besides the query's columns, and `optional_key` where there is such a column.
  TableReader(Files& files, const Query& query, std::vector<std::string> keys, std::string optional_key = "");

  bool labelled() const { return labelled_; }
  Table read(std::size_t position);
  /// Throws for a name that no path had, and warns of one that only some had.
  void finish() const;

  /// `read` of every path, and `finish`. With `load`, no table keeps its file open.
  std::vector<Table> read_all(bool load);
  Table stacked(const std::vector<Table>& tables) const;

 private:
  void join_values();
  bool share_a_name() const;
  const Pinned* find(const std::string& name) const;
  std::vector<std::string> names() const;
  void note(const std::string& name, bool found);
  Scope scope();
  std::vector<Pinned> chosen();

  Files& files_;
  const Query& query_;
  bool labelled_;
  std::vector<std::string> wanted_;
  std::vector<std::string> keys_;
  std::string optional_key_;
  std::string path_;
  std::optional<Table> joined_;
  std::vector<Pinned> values_;
  std::set<std::string> found_;
  std::map<std::string, std::set<std::string>> lacking_;
  std::vector<std::string> last_names_;
};

}  // namespace datafs::detail
