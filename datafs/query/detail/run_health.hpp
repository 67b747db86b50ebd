// What has gone wrong with a run, going by that run alone.
#pragma once

#include "datafs/io/files.hpp"

namespace datafs::detail {

/// As in the columns of `Runs::table`, and `Runs::Problem::reason`.
struct Health {
  std::string state, problem, reason;
};

Health health_of(Files& files, const std::string& path, const std::vector<Pinned>& last_values,
                 const std::optional<Error>& error_of_table);

}  // namespace datafs::detail
