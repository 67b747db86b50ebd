// Which column holds the errors of another.
#pragma once

#include "datafs/model/detail/names.hpp"
#include "datafs/model/schema.hpp"

namespace datafs::detail {

/// By its role, or else by a name that leaves no doubt, such as `y_err`. Empty if there is none.
std::string error_column_in(const Schema& schema, const std::string& column);
/// One such as `dy` or `sigma`, which may mean something else. Empty if there is none.
std::string possible_error_column_in(const Schema& schema, const std::string& column);

}  // namespace datafs::detail
