// `Query::with` and `Query::from_path`: the scalars that say which run a path is.
#pragma once

#include <unordered_set>

#include "datafs/query/detail/warnings.hpp"

namespace datafs::detail {

class Parameters {
 public:
  Parameters(Files& files, const Query& query, PathWarnings& warnings);

  /// Adds those of one of the query's paths after its own columns.
  void add_to(std::vector<Pinned>& columns, std::size_t position);
  /// Throws for a name that was found for no path.
  void finish() const;

 private:
  using Scalars = std::vector<Pinned>;
  std::optional<Scalars> look_up(const std::string& name, const std::string& path);
  std::optional<Scalars> read(const std::string& candidate);
  void add(std::vector<Pinned>& columns, Pinned scalar, const std::string& origin, const std::string& path);

  Files& files_;
  const Query& query_;
  PathWarnings& warnings_;
  std::vector<Pinned> fields_;
  std::map<std::string, std::pair<std::size_t, std::string>> first_found_;  // how far up, and as what
  // What was tried for the last path, since the next has most of the same directories above it.
  std::map<std::string, std::optional<Scalars>> tried_, tried_before_;
  std::unordered_set<std::string> taken_;  // the names of the columns so far
};

}  // namespace datafs::detail
