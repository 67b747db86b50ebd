// Columns of a fixed width, as Fortran writes them. A number that fills its width touches the one before it.
#pragma once

#include <span>

#include "datafs/io/text/records.hpp"

namespace datafs::detail {

/// The fields of a record, with those such as `5.7-199.4` and `5.7*****` divided at the sign or the asterisks.
std::vector<TextField> divided_at_signs(const Record& record);
/// One of the widest rows of numbers, if those are padded so that their fields end at the same places. Else a record
/// without fields.
Record layout_of(std::span<const Record> records);
/// Gives a row that has fewer than `width` fields those that touch or are blank, by the `layout` or else by their
/// signs.
void restore_fields(Record& row, const Record& layout, std::size_t width);

}  // namespace datafs::detail
