#include "datafs/io/text/dialects/lammps_runs.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/dialects/lines.hpp"

namespace datafs::detail {
namespace {

bool is_end_of_run(std::string_view line) { return line.starts_with("Loop time of") || line == "..."; }

// A restarted job may write it in the line where the killed one stopped.
bool is_lammps_banner(std::string_view line) {
  return line.find("LAMMPS (") != std::string_view::npos && !line.starts_with('#');
}

// The clocks start again with each run, and its setup finds the virial of constraints in another way.
bool changes_at_setup(std::string_view name) {
  static const std::vector<std::string_view> names = split_words(
      "CPU CPULeft T/CPU S/CPU %CPU Elapsed Elaplong Nbuild Ndanger Press Pxx Pyy Pzz Pxy Pxz Pyz Enthalpy");
  return std::ranges::count(names, name) != 0;
}

double thermo_value(std::string_view word) {
  const PlainNumber number = parse_plain_number(word);
  return number.kind == PlainNumber::Kind::real ? number.real : static_cast<double>(number.integer);
}

bool has_all_names(const std::vector<std::string>& names, const std::vector<std::string>& wanted) {
  const std::set<std::string_view> known(names.begin(), names.end());
  return std::ranges::all_of(wanted, [&](const std::string& name) { return known.contains(name); });
}

}  // namespace

bool LammpsRuns::ends_run(std::string_view line) {
  return is_end_of_run(line) || is_lammps_banner(line) || line.starts_with("read_restart") ||
         line.starts_with("Reading restart file");
}

// The log file echoes the commands, and the screen does not.
void LammpsRuns::notice(std::string_view line) {
  std::string_view rest = line;
  const std::string_view command = take_word(rest);
  between_.run_ended |= is_end_of_run(line);
  between_.new_job |= is_lammps_banner(line) || command == "read_restart";
  between_.read_restart |= command == "read_restart" || line.starts_with("Reading restart file");
  between_.new_stage |= command == "reset_timestep" || command == "minimize" || command == "rerun" ||
                        line.starts_with("Minimization stats") ||
                        line.find("style minimization") != std::string_view::npos;
  // A script may clear all, and branch from one restart file many times.
  between_.new_stage |= command == "clear" && between_.run_ended && !between_.new_job;
}

void LammpsRuns::start_run(std::vector<std::string> names, const char* place) {
  cut_.start(heading_named(names));
  cut_.blocks.back().place = place;
  if (run_.rows != 0) before_ = std::move(run_);
  run_ = {std::move(names)};
}

void LammpsRuns::add_row(std::string_view row, bool is_made) {
  const bool is_first = run_.rows++ == 0;
  const bool repeats = is_first && !between_.new_stage && repeats_last_row(row);
  const bool loses_nothing = repeats && has_all_names(run_.names, before_.names);
  if (is_first) {
    cut_.blocks.back().onset = onset(loses_nothing);
    cut_.blocks.back().resumes = between_.new_job && !between_.new_stage;
  }
  between_ = {};
  run_.last_row = row;
  if (repeats && !loses_nothing && has_all_names(before_.names, run_.names)) return;  // the earlier row says more
  if (is_made) {
    cut_.add_made_row(row);
  } else {
    cut_.add_rows(row);
  }
}

GoingBack LammpsRuns::onset(bool repeats) const {
  if (between_.new_stage) return GoingBack::stage;
  const bool was_killed = !between_.run_ended;
  if (repeats || (was_killed && between_.read_restart)) return GoingBack::restart;
  return was_killed || between_.new_job ? GoingBack::by_step : GoingBack::stage;
}

// A run begins with the step at which the last one ended, but the script may have changed the system in between. The
// changes between runs of no steps can be slight, and are what such a script measures.
bool LammpsRuns::repeats_last_row(std::string_view row) const {
  const bool is_scan = before_.rows == 1;
  const double tolerance = is_scan ? 0 : 1e-4;
  std::map<std::string_view, double> earlier;
  std::string_view last_row = before_.last_row;
  for (const std::string& name : before_.names) earlier[name] = thermo_value(take_word(last_row));
  bool has_step = false;
  for (const std::string& name : run_.names) {
    const double value = thermo_value(take_word(row));
    const auto found = earlier.find(name);
    if (found == earlier.end() || (!is_scan && changes_at_setup(name))) continue;
    const bool is_step = name == "Step" || name == "Time";
    if (std::abs(value - found->second) > (is_step ? 0 : tolerance * std::abs(value))) return false;
    has_step = has_step || is_step;
  }
  return has_step;
}

}  // namespace datafs::detail
