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
  /// Of the path's directory.
  const Meta& table_meta;
};

/// What one name of `Query::with` gives. Each is a scalar, unless it has changed among a `Log`'s rows.
struct FoundParameters {
  std::string name;
  /// None if it was not found.
  std::optional<ParameterPlace> place;
  std::vector<Pinned> scalars;
};

/// Where a path stands among those of a query.
struct PathInQuery {
  const std::string& path;
  /// What `Query::from_path` gives, with a row for each path, and the row of this one.
  const std::vector<Pinned>& path_fields;
  std::size_t position;
  /// Whether a plot is to leave its parameters out unless they are named.
  bool is_for_a_plot;
};

/// Those of `parameter_directories` that a run has, given the metadata of its table.
std::vector<std::string> usual_parameters(Files& files, const std::string& run, const Meta& table_meta);

std::vector<FoundParameters> find_parameters(const std::vector<Pinned>& columns, const ParameterSearch& search);
/// Adds those, and the path's fields, after its own columns.
std::vector<ParameterPlace> add_parameters(std::vector<Pinned>& columns, std::vector<FoundParameters> found,
                                           const PathInQuery& own, Warnings& warnings);
[[noreturn]] void fail_no_parameters(const std::string& name, const std::string& path);

}  // namespace datafs::detail
