// Missing rows as `.datafs.json` and the journal have them: ranges in format version 1, or bits in version 2.
#pragma once

#include "datafs/store/meta.hpp"

namespace datafs::detail {

/// A value's missing rows, in one form or the other. Ranges stay ranges until the value's true length is known.
struct SavedGaps {
  /// About 64 KiB of text. Version 1 is worth so much more than bits would take, since every release reads it.
  static constexpr std::size_t affordable_ranges = 4096;

  /// Ranges if they are no longer than bits, or else as long as `allowance` lasts, which they are taken from.
  static SavedGaps of(const RowMarks& marks, std::size_t& allowance);

  bool empty() const { return ranges.empty() && bits.empty(); }
  int format_version() const { return bits.empty() ? 1 : 2; }
  /// Those among the first `rows` rows.
  RowMarks within(std::size_t rows) const;
  /// Those from `begin` up to `end`, counted from `begin`.
  RowMarks between(std::size_t begin, std::size_t end) const;
  void append_json(std::string& out) const;

  std::vector<RowRange> ranges;
  RowMarks bits;
};

/// JSON in which the objects at one depth may have a member "missing".
class JsonWithGaps {
 public:
  /// `depth` counts the lists and objects around such a member.
  JsonWithGaps(std::string_view text, std::size_t depth);
  const Meta& top() const { return top_; }
  /// Of one of those objects. Throws `Errc::malformed` unless they are ranges in order, or bits.
  SavedGaps take_gaps(const Meta& object);

 private:
  std::vector<std::vector<RowRange>> lists_;
  Meta top_;
};

/// `array` with those of the rows marked as missing that exist and still hold 0 or "": the elements may be newer than
/// the marks. If they have become floats since, those rows are NaN. The array begins with `first_row`.
Array apply_missing(const Array& array, const SavedGaps& gaps, std::size_t first_row = 0);

}  // namespace datafs::detail
