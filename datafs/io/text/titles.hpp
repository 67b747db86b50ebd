// A title may have as many words as its table has columns. Then only its wording tells it from the header.
#pragma once

#include "datafs/io/text/record_sample.hpp"

namespace datafs::detail {

/// Each is more like a title than the one before.
enum class Wording {
  fields,   ///< Not set apart by single spaces, as `x,y` or `x   y`.
  symbols,  ///< With a name such as `t`, `step` or `E_kin`.
  words,
  phrase,  ///< As `Cooling curve` or `Sample 5`.
};

Wording wording_of(std::string_view line);

enum class UpperLine { header, title, in_doubt };

/// What `upper` is, of two records above the rows that could each be the header.
UpperLine weigh_upper_line(const RecordSample& sample, const std::vector<bool>& holds_values, const Record& upper,
                           const Record& lower);
/// Whether a record is a title, and the last line above the `row` names the columns although it is no header: it is a
/// comment, or has more words than names, as `t (s)  T (K)` has.
bool is_title_above_names(const RecordSample& sample, const Record& record, const Record& row);

}  // namespace datafs::detail
