// The one test of what the general rules have made of a text: does it account for every line, and for every field that
// looks like a number? If not, a check throws `Errc::malformed` with the cause.
#pragma once

#include "datafs/io/text/blocks.hpp"

namespace datafs::detail {

/// No line above the table may be a row, or the header of the rows.
void check_lines(const TextContext& context, const FirstHeading& first, const Cut& cut);
/// Neither a skipped line nor a column of text may hide the table's numbers.
void check_fields(const TextContext& context, const FirstHeading& first, const Cut& cut);
/// Whether a reading that nobody asked for leaves no doubt either. `context` is that in which its rows were read.
bool could_be_advised(const TextContext& context, const Cut& cut);

/// Whether many of the first lines have more words than numbers.
bool is_wordy(std::string_view text);
/// Whether wordy text that could not be read is prose, and not a table of words with a few faulty rows.
bool lacks_regular_rows(std::string_view text, const Heading& heading);
[[noreturn]] void refuse_as_prose(std::string_view text);

}  // namespace datafs::detail
