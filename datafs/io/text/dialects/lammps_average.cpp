// What LAMMPS's `fix ave/…` writes: a row for each step, or a block.
#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/dialects/lines.hpp"
#include "datafs/io/text/dialects/programs.hpp"
#include "datafs/io/text/dialects/restarts.hpp"

namespace datafs::detail {
namespace {

constexpr std::string_view time_average_title = "# Time-averaged data for fix";

std::vector<std::string> commented_names(std::string_view line) {
  return texts_of(words_of(trimmed(line).starts_with('#') ? trimmed(line).substr(1) : ""));
}

// Whether `text` goes on with the names of the rows, a block's first line of `width` fields, and its row number 1.
bool starts_a_block(std::string_view text, std::size_t width) {
  const std::size_t row_width = commented_names(take_line(text)).size();
  const std::vector<TextField> first = words_of(take_line(text)).fields;
  const std::vector<TextField> row = words_of(take_line(text)).fields;
  const bool counts_rows =
      (width == 2 || width == 3) && first.size() == width && whole_number(first[0].raw) && whole_number(first[1].raw);
  return counts_rows && row_width > width && row.size() == row_width && row[0].raw == "1";
}

// The user may have given the fix other titles.
bool names_block_lines(std::string_view line, std::string_view below) {
  const std::vector<std::string> names = commented_names(line);
  return names.size() >= 2 && (names[1].starts_with("Number-of-") || starts_a_block(below, names.size()));
}

}  // namespace

bool is_lammps_average(std::string_view text) {
  for (std::size_t line = 0; line < 4; ++line) {
    if (const std::string_view above = take_line(text); names_block_lines(above, text)) return true;
  }
  return false;
}

// Two lines name the fields of a block's first line and of its rows. That first line has the step, the number of rows,
// and perhaps totals.
Cut cut_lammps_average(const TextContext& context) {
  Cut cut;
  std::size_t first_line_width = 0;
  std::int64_t rows_to_come = 0;
  const char* block_line = nullptr;
  const auto end_block = [&] {
    if (std::exchange(rows_to_come, 0) > 0)
      context.warn(block_line, "this block is cut short: it has fewer rows than it says");
  };
  for (LineCursor lines(context, context.text); !lines.done();) {
    const std::string_view line = trimmed(lines.next());
    if (line.starts_with('#') && names_block_lines(line, lines.rest())) {
      end_block();
      Heading heading = heading_named(commented_names(lines.next()));
      heading.keys = commented_names(line);
      first_line_width = heading.keys.size();
      heading.keys.erase(heading.keys.begin() + 1);
      cut.start(std::move(heading));
    } else if (line.empty() || line.starts_with('#') || cut.blocks.empty()) {
      cut.add_note(line);
    } else if (rows_to_come > 0) {
      --rows_to_come;
      cut.add_rows(lines.whole());
    } else if (std::vector<TextField> keys = words_of(line).fields;
               keys.size() == first_line_width && whole_number(keys[1].raw)) {
      rows_to_come = whole_number(keys[1].raw).value_or(0);
      block_line = line.data();
      keys.erase(keys.begin() + 1);
      cut.start_again("", std::move(keys));
    } else if (lines.done()) {
      cut.add_stray(line);
    } else {
      context.refuse(line.data(), "a block should start here, with its step and its number of rows");
    }
  }
  if (!context.import.is_start) end_block();
  if (cut.blocks.empty()) return cut;
  declare_first_as_index(cut);
  declare_steps(context, cut, cut.headings.front().keys.front());
  return cut;
}

bool is_lammps_time_average(std::string_view text) {
  if (!trimmed(take_line(text)).starts_with(time_average_title)) return false;
  const std::size_t width = commented_names(take_line(text)).size();
  return width > 1 && width == words_of(take_line(text)).fields.size();
}

Cut cut_lammps_time_average(const TextContext& context) {
  bool follows_title = false;
  Cut cut = cut_at_headers(context, "# Time-averaged", [&](std::string_view line) {
    return commented_names(std::exchange(follows_title, line.starts_with(time_average_title)) ? line : "");
  });
  declare_first_as_steps(context, cut);
  return cut;
}

}  // namespace datafs::detail
