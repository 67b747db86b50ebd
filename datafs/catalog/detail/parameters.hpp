// `Query::with` and `Query::from_path`: the scalars that say which run a path is.
#pragma once

#include <map>

#include "datafs/io/files.hpp"
#include "datafs/stats/detail/warnings.hpp"

namespace datafs::detail {

/// Where a name of `Query::with` was found, and how far above the path that is.
struct ParameterPlace {
  std::string name, path;
  std::size_t height = 0;
};

/// What was tried for the last path, since the next has most of the same directories above it.
using ParameterCache = std::map<std::string, std::optional<std::vector<Pinned>>>;

struct ParameterSearch {
  Files& files;
  ParameterCache& cache;
  const std::string& path;
  /// As `Query::with`.
  const std::vector<std::string>& names;
  /// What `Query::from_path` gives, with a row for each path, and the row of this one.
  const std::vector<Pinned>& path_fields;
  std::size_t position;
  /// Whether a plot is to leave them out unless they are named.
  bool is_for_a_plot;
  /// Of the path's directory.
  const Meta& table_meta;
};

/// Those of `parameter_directories` that a run has, given the metadata of its table.
std::vector<std::string> usual_parameters(Files& files, const std::string& run, const Meta& table_meta);

/// Adds that path's parameters after its own columns. Each is a scalar, unless it has changed among a `Log`'s rows.
std::vector<ParameterPlace> add_parameters(std::vector<Pinned>& columns, const ParameterSearch& search,
                                           Warnings& warnings);
[[noreturn]] void fail_no_parameters(const std::string& name, const std::string& path);

}  // namespace datafs::detail
