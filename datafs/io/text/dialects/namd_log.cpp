// NAMD's log, in which `ETITLE:` names the fields of the lines that start with `ENERGY:`.
#include <algorithm>

#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/dialects/lines.hpp"
#include "datafs/io/text/dialects/programs.hpp"
#include "datafs/io/text/dialects/restarts.hpp"

namespace datafs::detail {
namespace {

constexpr std::string_view namd_title = "ETITLE:";
constexpr std::string_view namd_row = "ENERGY:";

std::vector<std::string> namd_names(std::string_view title) {
  std::vector<std::string> names;
  for (const std::string_view name : split_words(title.substr(namd_title.size()))) names.push_back(checked_name(name));
  return names;
}

// Only every tenth row has a title, and a restarted job may begin with another row.
std::vector<std::string> first_namd_names(std::string_view text) {
  const std::size_t title = text.find(namd_title);
  if (title == std::string_view::npos) return {};
  text.remove_prefix(title);
  return namd_names(take_line(text));
}

// A minimisation is a stage of its own, and so is `run 0`, with which scripts measure what they have changed.
bool is_namd_stage(std::string_view command) {
  return command.starts_with("TCL: Minimizing for") || command.starts_with("TCL: Running for 0 ");
}

}  // namespace

bool is_namd_log(std::string_view text) {
  const auto is_mark = [](std::string_view line) {
    return line.starts_with("Info: NAMD ") || line.starts_with(namd_title);
  };
  return has_early_line(text, is_mark, 1000);
}

Cut cut_namd_log(const TextContext& context) {
  Cut cut;
  LogBlocks blocks(cut);
  FixedRows rows;
  std::vector<std::string> names = first_namd_names(context.text);
  bool in_own_stage = false;
  for (LineCursor lines(context, context.text); !lines.done();) {
    const std::string_view line = trimmed(lines.next());
    if (line.starts_with(namd_title) && lines.had_end()) {
      names = namd_names(line);
    } else if (line.starts_with(namd_row)) {
      const std::string_view row(line.data() + namd_row.size(), lines.rest().data());
      const std::vector<std::string_view> values = split_words(row);
      if (names.empty()) {
        names = {"TS"};
        names.resize(std::max<std::size_t>(values.size(), 1));
      }
      if (rows.is_whole(line, lines.had_end()) && values.size() == names.size() &&
          std::ranges::all_of(values, is_printed_number)) {
        blocks.name_row(names, line.data());
        cut.add_rows(row);
      } else {
        cut.add_stray(line);
      }
    } else {
      if (line.starts_with("Info: NAMD ")) blocks.begin(GoingBack::by_step);
      if (is_namd_stage(line) || line.starts_with("TCL: Running for")) {
        const bool ends_stage = std::exchange(in_own_stage, is_namd_stage(line));
        blocks.begin(ends_stage || in_own_stage ? GoingBack::stage : GoingBack::by_step);
      }
      cut.add_note(line);
    }
  }
  if (cut.blocks.empty()) fail(Errc::malformed, "it is a NAMD log without a line of energies");
  declare_steps(context, cut, "TS");
  return cut;
}

}  // namespace datafs::detail
