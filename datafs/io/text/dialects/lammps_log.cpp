// The thermo output in a LAMMPS log, in the styles `one`, `multi` and `yaml`.
#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/dialects/lammps_runs.hpp"
#include "datafs/io/text/dialects/lines.hpp"
#include "datafs/io/text/dialects/programs.hpp"
#include "datafs/io/text/dialects/restarts.hpp"

namespace datafs::detail {
namespace {

bool is_thermo_value(const TextField& field) { return is_printed_number(field.raw); }

// A run begins with a line on memory or with its header, and ends with `Loop time`. Anything may be printed in between.
class ThermoCutter {
 public:
  explicit ThermoCutter(const TextContext& context) : context_(context), lines_(context, context.text) {
    cut_.counter = "run";
    cut_.counts_every_block = true;
  }

  Cut cut() && {
    while (!lines_.done()) take(trimmed(lines_.next()));
    finish_step(false);
    if (cut_.blocks.empty())
      fail(Errc::malformed, "it is a LAMMPS log without thermo output in the style one, custom, multi or yaml");
    const bool has_steps = std::ranges::any_of(cut_.headings, [](const Heading& heading) {
      return std::ranges::count(heading.columns, "Step", &TextColumn::name) != 0;
    });
    declare_steps(context_, cut_, has_steps ? "Step" : "Time", std::nullopt);
    return std::move(cut_);
  }

 private:
  enum class State { between_runs, before_header, in_columns, in_steps, in_yaml };

  void take(std::string_view line) {
    const Record words = words_of(line);
    if (line.starts_with("Per MPI rank memory") || line.starts_with("Memory usage per processor")) {
      leave_run(line, State::before_header);
    } else if (is_yaml_header(line)) {
      finish_step(true);
      start_run(flow_items(line), State::in_yaml);
    } else if (state_ == State::between_runs && !is_header(words) && !starts_a_step(words)) {
      runs_.notice(line);
      cut_.add_note(line);
    } else if (!lines_.had_end() || !take_in_run(words)) {
      take_other(line);
    }
  }

  void take_other(std::string_view line) {
    if (line == "---" || line == "data:") return;
    if (LammpsRuns::ends_run(line)) {
      leave_run(line, State::between_runs);
      runs_.notice(line);
    } else {
      cut_.add_stray(line);
    }
  }

  void leave_run(std::string_view line, State next) {
    finish_step(true);
    cut_.add_note(line);
    state_ = next;
  }

  void start_run(std::vector<std::string> names, State state) {
    run_names_ = names;
    runs_.start_run(std::move(names), state == State::in_steps ? step_line_.data() : lines_.whole().data());
    last_step_ = std::numeric_limits<std::int64_t>::min();
    first_width_.reset();
    state_ = state;
  }

  bool is_yaml_header(std::string_view line) const {
    if (!line.starts_with("keywords: [") || flow_items(line).empty()) return false;
    return state_ == State::before_header || line.find("'Step'") != std::string_view::npos;
  }

  bool take_yaml_row(std::string_view line) {
    const std::vector<std::string> values = flow_items(line.starts_with("- [") ? line : "");
    if (values.size() != run_names_.size() || !std::ranges::all_of(values, is_printed_number)) return false;
    runs_.add_row(fmt::to_string(fmt::join(values, " ")), true);
    return true;
  }

  bool take_in_run(const Record& words) {
    if (starts_a_step(words)) {
      finish_step(true);
      if (std::exchange(state_, State::in_steps) != State::in_steps) run_names_.clear();
      step_line_ = words.text;
      names_ = {"Step", "CPU"};
      row_ = fmt::format("{} {}", words.fields[2].raw, words.fields[6].raw);
      return true;
    }
    if (state_ == State::in_steps) return take_pairs(words);
    if (is_header(words)) {
      start_run(texts_of(words), State::in_columns);
      return true;
    }
    if (state_ == State::in_yaml) return take_yaml_row(words.text);
    if (state_ != State::in_columns || !is_thermo_row(words)) return false;
    runs_.add_row(lines_.whole(), false);
    return true;
  }

  // `---- Step 100 ----- CPU = 0.5 (sec) ----`
  static bool starts_a_step(const Record& words) {
    const std::vector<TextField>& fields = words.fields;
    return fields.size() > 6 && fields[0].raw.starts_with("--") && fields[1].raw == "Step" &&
           whole_number(fields[2].raw) && is_thermo_value(fields[6]);
  }

  bool is_header(const Record& words) const {
    const auto is_keyword = [](const TextField& word) {
      return !word.raw.empty() && std::isalpha(static_cast<unsigned char>(word.raw.front())) != 0 &&
             !word.raw.ends_with(':') && !is_thermo_value(word);
    };
    if (words.fields.empty() || !std::ranges::all_of(words.fields, is_keyword)) return false;
    if (state_ == State::before_header && words.fields[0].raw == "Step") return true;
    if (state_ != State::before_header && words.fields[0].raw != "Step") return false;
    // Warnings may come before the first row.
    constexpr std::size_t most_lines = 16;
    std::string_view rest = lines_.rest();
    for (std::size_t line = 0; line < most_lines && !rest.empty(); ++line) {
      const Record below = words_of(take_line(rest));
      if (below.fields.empty() || below.text.starts_with("WARNING")) continue;
      return below.fields.size() == words.fields.size() && std::ranges::all_of(below.fields, is_thermo_value);
    }
    return false;
  }

  // A fix may print as many numbers, but hardly a step in its place, and does not pad the first as thermo does.
  bool is_thermo_row(const Record& words) {
    if (words.fields.size() != run_names_.size() || !std::ranges::all_of(words.fields, is_thermo_value)) return false;
    const bool is_padded = lines_.whole().starts_with(' ');
    const auto width = static_cast<std::size_t>(words.fields[0].raw.end() - lines_.whole().begin());
    if (!first_width_) first_width_ = is_padded ? width : 0;
    if (!is_padded && width < *first_width_) return false;
    const auto name = std::ranges::find(run_names_, "Step");
    if (name == run_names_.end()) return true;
    const auto step = whole_number(words.fields[static_cast<std::size_t>(name - run_names_.begin())].raw);
    if (!step || (*step < last_step_ && width != *first_width_)) return false;
    if (*step <= last_step_ && !std::exchange(has_doubted_a_step_, true))
      context_.warn(words.text.data(), "step {} comes after step {} in one run, and both are kept", *step, last_step_);
    last_step_ = *step;
    return true;
  }

  // `TotEng = -1.5 KinEng = 2`. A run's first step settles the names.
  bool take_pairs(const Record& words) {
    const std::vector<TextField>& fields = words.fields;
    if (fields.size() % 3 != 0) return false;
    for (std::size_t i = 0, name = names_.size(); i < fields.size(); i += 3, ++name) {
      const bool is_expected = run_names_.empty() || (name < run_names_.size() && run_names_[name] == fields[i].raw);
      if (!is_expected || fields[i + 1].raw != "=" || !is_thermo_value(fields[i + 2])) return false;
    }
    for (std::size_t i = 0; i < fields.size(); i += 3) {
      names_.emplace_back(fields[i].raw);
      row_.append(" ").append(fields[i + 2].raw);
    }
    return true;
  }

  void finish_step(bool goes_on) {
    if (names_.empty()) return;
    if (run_names_.empty()) start_run(names_, State::in_steps);
    if (names_ == run_names_) {
      runs_.add_row(row_, true);
    } else if (goes_on || !context_.import.is_start) {
      context_.warn(step_line_.data(), "this step is cut short, and is dropped");
    }
    names_.clear();
  }

  const TextContext& context_;
  LineCursor lines_;
  Cut cut_;
  LammpsRuns runs_{cut_};
  State state_ = State::between_runs;
  std::vector<std::string> run_names_;
  std::int64_t last_step_ = 0;
  std::optional<std::size_t> first_width_;  // of the first field of the run's first row; 0 if that is not padded
  bool has_doubted_a_step_ = false;
  // Of the step that is being read in the style `multi`.
  std::string_view step_line_;
  std::vector<std::string> names_;
  std::string row_;
};

}  // namespace

bool is_lammps_log(std::string_view text) {
  constexpr std::size_t lines_of_a_job_script = 100;
  constexpr std::size_t lines_of_input = 2000;
  const bool is_thermo_alone = has_early_line(text, "---", 1) && has_early_line(text, "keywords: ['Step'", 2);
  return is_thermo_alone || has_early_line(text, "LAMMPS (", lines_of_a_job_script) ||
         has_early_line(text, "Per MPI rank memory allocation", lines_of_input) ||
         has_early_line(text, "Memory usage per processor =", lines_of_input);
}

Cut cut_lammps_log(const TextContext& context) { return ThermoCutter(context).cut(); }

}  // namespace datafs::detail
