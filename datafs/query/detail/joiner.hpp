// `Query::join`.
#pragma once

#include <map>
#include <mutex>

#include "datafs/query/query.hpp"
#include "datafs/stats/detail/warnings.hpp"

namespace datafs::detail {

class Joiner {
 public:
  /// Reads the table to be joined.
  Joiner(Files& files, const Query& query);

  /// One path's columns, and then those that it gains. On any thread.
  std::vector<Pinned> join(std::vector<Pinned> columns, const std::string& path) const;
  /// Says how many rows of these paths, which have been joined, found no match.
  void warn_of_unmatched(std::span<const std::string> paths, Warnings& warnings) const;

 private:
  struct Matches {
    std::size_t rows = 0, unmatched = 0;
    std::vector<std::string> keys;
  };

  void index_sources(const std::function<std::string(const std::string&)>& run_of);
  /// The rows whose `source` is the path or a place above it, or else lies in the same run.
  const std::vector<std::size_t>* rows_from(const std::string& path) const;

  const Query::Join& asked_;
  ShortColumns short_columns_;
  Table right_;
  bool is_glob_ = false;
  bool by_source_ = false;
  std::map<std::string, std::vector<std::size_t>> rows_by_source_, rows_by_run_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, Matches> matches_;  // by path
};

}  // namespace datafs::detail
