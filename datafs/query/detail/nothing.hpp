#pragma once

#include "datafs/query/query.hpp"

namespace datafs::detail {

/// For a query that has found nothing to `verb`. Throws if that is because its paths are files of text that have no
/// rows, or no numbers.
void refuse_text_without_numbers(Files& files, const Query& query, const char* verb);

}  // namespace datafs::detail
