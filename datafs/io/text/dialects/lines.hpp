// What several dialects do with lines.
#pragma once

#include <functional>
#include <utility>

#include "datafs/io/text/blocks.hpp"

namespace datafs::detail {

/// Whether one of the first lines, without the spaces around it, passes the test or starts with `start`.
bool has_early_line(std::string_view text, const std::function<bool(std::string_view)>& test, std::size_t lines);
bool has_early_line(std::string_view text, std::string_view start, std::size_t lines);

/// Takes the next word off `text`. Empty at the end.
std::string_view take_word(std::string_view& text, std::string_view between = " \t\r\n");
std::vector<std::string_view> split_words(std::string_view text, std::string_view between = " \t\r\n");
/// The items of YAML's `[a, 'b', ]`, which may follow a key or a dash. None if the line does not close the list.
std::vector<std::string> flow_items(std::string_view line);

/// The same as `take_word`, but a word may be in quotes or brackets, which are left off. Nothing at the end.
std::optional<std::string_view> take_phrase(std::string_view& text, std::string_view between);

struct Setting {
  std::string_view key, value;
};
/// The pairs of `a=1 b = "two words"`. Other words are passed over.
std::vector<Setting> settings_in(std::string_view text, std::string_view between);

/// For a name that many blocks may repeat. Throws if it is too long.
std::string checked_name(std::string_view name);

/// As C prints one, `nan` and `inf` included.
bool is_printed_number(std::string_view word);
std::optional<std::int64_t> whole_number(std::string_view word);

/// Adds the line that was taken as a row if it starts with a number, and else as a stray.
void add_row_or_stray(Cut& cut, const LineCursor& lines);
/// For a program that marks its headers. `names` gives those of a line, or none. A restarted job may write `mark` in
/// the line where the killed one stopped.
Cut cut_at_headers(const TextContext& context, std::string_view mark,
                   const std::function<std::vector<std::string>(std::string_view)>& names);

/// Tells a last row that a kill has cut from one that only lacks its end, where rows have a fixed width.
class FixedRows {
 public:
  bool is_whole(std::string_view row, bool had_end) {
    return std::exchange(width_, row.size()) <= row.size() || had_end;
  }

 private:
  std::size_t width_ = 0;
};

/// Starts blocks for a log that names the values of each step, and says here and there that a job or stage begins.
class LogBlocks {
 public:
  explicit LogBlocks(Cut& cut) : cut_(cut) {}

  /// The next row starts a block.
  void begin(GoingBack onset) { onset_ = onset; }
  /// Comes before each row. `place` is where that is in the text.
  void name_row(const std::vector<std::string>& names, const char* place);
  /// Those of the last row.
  const std::vector<std::string>& names() const { return names_; }

 private:
  Cut& cut_;
  std::vector<std::string> names_;
  std::optional<GoingBack> onset_;
};

}  // namespace datafs::detail
