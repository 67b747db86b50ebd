// Telling units of measure from other words.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "datafs/io/text/records.hpp"

namespace datafs::detail {

/// Such as `K`, `MiB`, `%`, `kcal/mol` or `m s^-1`.
bool is_unit(std::string_view text);

struct Quantity {
  std::string_view number;
  std::string_view unit;
};
/// `9 %`, `1.5ms` or `$3.50`, in its two parts.
std::optional<Quantity> as_quantity(std::string_view text);

/// The units that a line below the names gives, without their brackets. Empty if it is no such line.
std::vector<std::string> units_in(const std::vector<std::string>& fields);

}  // namespace datafs::detail
