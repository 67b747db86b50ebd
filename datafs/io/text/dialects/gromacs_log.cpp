// The log of GROMACS's mdrun: for each step, lines of names and lines of energies take turns.
#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/dialects/lines.hpp"
#include "datafs/io/text/dialects/programs.hpp"
#include "datafs/io/text/dialects/restarts.hpp"

namespace datafs::detail {
namespace {

// Each is 15 wide, is set to the right, and may have spaces in it.
std::vector<std::string> energy_names(std::string_view line) {
  constexpr std::size_t width = 15;
  std::vector<std::string> names;
  for (line = trimmed(line); !line.empty(); line.remove_suffix(std::min(width, line.size())))
    names.emplace_back(trimmed(line.substr(line.size() - std::min(width, line.size()))));
  std::ranges::reverse(names);
  return names;
}

class MdrunCutter {
 public:
  explicit MdrunCutter(const TextContext& context) : context_(context), lines_(context, context.text) {}

  Cut cut() && {
    while (!lines_.done()) take(trimmed(lines_.next()));
    if (cut_.blocks.empty()) fail(Errc::malformed, "it is GROMACS's output, but has the energies of no step");
    declare_steps(context_, cut_, "Step");
    return std::move(cut_);
  }

 private:
  void take(std::string_view line) {
    if (line.starts_with("Step ") && take_step(line)) return;
    if (line.starts_with("Energies (") && !names_.empty()) return take_energies();
    if (line.find("A V E R A G E S") != std::string_view::npos) names_.clear();
    if (line.starts_with("Reading checkpoint file") || line.starts_with("Restarting from checkpoint"))
      is_restarted_ = true;
    if (line.starts_with("Started "))
      blocks_.begin(std::exchange(is_restarted_, false) ? GoingBack::restart : GoingBack::by_step);
    cut_.add_note(line);
  }

  // `Step Time`, and in older logs `Lambda`. A step that a minimiser rejects has no energies.
  bool take_step(std::string_view line) {
    const std::vector<std::string> names = texts_of(words_of(line));
    if (names.size() < 2 || names[1] != "Time") return false;
    names_.clear();
    values_.clear();
    step_line_ = line.data();
    if (!take_values(names)) names_.clear();
    return true;
  }

  bool take_values(const std::vector<std::string>& names) {
    const std::vector<std::string_view> values = split_words(lines_.next());
    names_.insert(names_.end(), names.begin(), names.end());
    values_.insert(values_.end(), values.begin(), values.end());
    return lines_.had_end() && values.size() == names.size() && std::ranges::all_of(values, is_printed_number);
  }

  // A blank line ends them.
  void take_energies() {
    bool is_whole = true;
    while (is_whole) {
      if (lines_.done()) {
        is_whole = names_.size() >= blocks_.names().size();
        break;
      }
      const std::vector<std::string> names = energy_names(lines_.next());
      if (names.empty()) break;
      is_whole = take_values(names);
    }
    if (is_whole) {
      blocks_.name_row(names_, step_line_);
      cut_.add_made_row(fmt::to_string(fmt::join(values_, " ")));
    } else if (!lines_.done() || !context_.import.is_start) {
      context_.warn(step_line_, "this step is cut short, and is dropped");
    }
    names_.clear();
  }

  const TextContext& context_;
  LineCursor lines_;
  Cut cut_;
  LogBlocks blocks_{cut_};
  bool is_restarted_ = false;
  // Of the step that is being read.
  const char* step_line_ = nullptr;
  std::vector<std::string> names_;
  std::vector<std::string_view> values_;
};

}  // namespace

bool is_gromacs_log(std::string_view text) {
  const auto is_banner = [](std::string_view line) {
    const bool names_mdrun = line.find("mdrun") != std::string_view::npos;
    return line.starts_with("Started mdrun on ") ||
           (names_mdrun && (line.starts_with(":-)") || line.starts_with("GROMACS:")));
  };
  return has_early_line(text, is_banner, 100);
}

Cut cut_gromacs_log(const TextContext& context) { return MdrunCutter(context).cut(); }

}  // namespace datafs::detail
