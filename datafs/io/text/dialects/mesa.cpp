// MESA's histories and profiles: constants and then a table, each below a line that numbers its columns.
#include <algorithm>
#include <array>

#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/dialects/lines.hpp"
#include "datafs/io/text/dialects/programs.hpp"
#include "datafs/io/text/dialects/restarts.hpp"

namespace datafs::detail {
namespace {

bool numbers_its_fields(std::string_view line) {
  std::int64_t count = 0;
  for (std::string_view word; !(word = take_word(line)).empty();) {
    if (whole_number(word) != ++count) return false;
  }
  return count > 1;
}

// From its names on. Empty if the text is not MESA's.
std::string_view mesa_table(std::string_view text) {
  std::array<std::string_view, 4> lines;
  for (std::string_view& line : lines) {
    while (trimmed(line).empty() && !text.empty()) line = take_line(text);
  }
  const bool fits = numbers_its_fields(lines[0]) && std::ranges::none_of(split_words(lines[1]), is_printed_number) &&
                    numbers_its_fields(lines[3]);
  return fits ? text : "";
}

}  // namespace

bool is_mesa(std::string_view text) { return !mesa_table(text).empty(); }

Cut cut_mesa(const TextContext& context) {
  const char* const table = mesa_table(context.text).data();
  Cut cut;
  for (LineCursor lines(context, context.text); !lines.done();) {
    const std::string_view line = trimmed(lines.next());
    if (line.empty() || line.starts_with('#') || line.data() < table) {
      cut.add_note(line);
    } else if (cut.blocks.empty()) {
      cut.start(heading_named(texts_of(words_of(line))));
    } else {
      add_row_or_stray(cut, lines);
    }
  }
  // A profile has no such column, and a history has it anywhere.
  declare_steps(context, cut, "model_number", GoingBack::restart);
  return cut;
}

}  // namespace datafs::detail
