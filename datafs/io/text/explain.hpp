#pragma once

#include "datafs/io/text/blocks.hpp"

namespace datafs::detail {

/// Tells `Import::explain` how a text was understood.
void explain_text(const TextContext& context, const Cut& cut, const std::vector<Pinned>& columns);
/// Tells it these lines, and one for each column.
void explain_columns(const Import& import, std::vector<std::string> lines, const std::vector<Pinned>& columns);

/// Such as "index by convention".
std::string role_in_words(const Field& field);

}  // namespace datafs::detail
