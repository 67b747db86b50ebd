// `Query::join`.
#pragma once

#include "datafs/query/detail/warnings.hpp"

namespace datafs::detail {

class Joiner {
 public:
  /// Reads the table to be joined.
  Joiner(Files& files, const Query& query, PathWarnings& warnings);

  Table join(const Table& left, const std::string& path);

 private:
  void index_sources(const std::function<std::string(const std::string&)>& run_of);
  /// The rows whose `source` is the path or a place above it, or else lies in the same run.
  const std::vector<std::size_t>* rows_from(const std::string& path) const;

  const Query::Join& asked_;
  PathWarnings& warnings_;
  Table right_;
  bool is_glob_ = false;
  bool by_source_ = false;
  std::map<std::string, std::vector<std::size_t>> rows_by_source_, rows_by_run_;
};

}  // namespace datafs::detail
