// LAMMPS: logs in the thermo styles `one` and `multi`, and what `fix ave/…` writes in blocks.
#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/dialects.hpp"
#include "datafs/io/text/record_sample.hpp"

namespace datafs::detail {
namespace {

bool is_printed_number(const TextField& field) { return parse_plain_number(field.raw).kind != PlainNumber::Kind::none; }

std::optional<std::int64_t> whole_number(const TextField& field) {
  const PlainNumber number = parse_plain_number(field.raw);
  return number.kind == PlainNumber::Kind::integer ? std::optional(number.integer) : std::nullopt;
}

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
      fail(Errc::malformed, "it is a LAMMPS log without thermo output in the style one, custom or multi");
    const bool has_steps = std::ranges::any_of(cut_.headings, [](const Heading& heading) {
      return std::ranges::count(heading.columns, "Step", &TextColumn::name) != 0;
    });
    cut_.roles = {{has_steps ? "Step" : "Time", Role::index}};
    return std::move(cut_);
  }

 private:
  enum class State { between_runs, before_header, in_columns, in_steps };

  void take(std::string_view line) {
    const Record words = words_of(line);
    if (line.starts_with("Per MPI rank memory") || line.starts_with("Memory usage per processor")) {
      leave_run(line, State::before_header);
    } else if (line.starts_with("Loop time of") || line.starts_with("LAMMPS (")) {
      leave_run(line, State::between_runs);
    } else if (state_ == State::between_runs && !is_header(words) && !starts_a_step(words)) {
      cut_.add_note(line);
    } else if (!has_its_end() || !take_in_run(words)) {
      cut_.add_stray(line);
    }
  }

  // LAMMPS ends each line, so this one was cut, perhaps within a number.
  bool has_its_end() const { return lines_.whole().ends_with('\n') || lines_.whole().ends_with('\r'); }

  void leave_run(std::string_view line, State next) {
    finish_step(true);
    cut_.add_note(line);
    state_ = next;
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
      run_names_ = texts_of(words);
      cut_.start(heading_named(run_names_));
      last_step_ = std::numeric_limits<std::int64_t>::min();
      first_width_.reset();
      state_ = State::in_columns;
      return true;
    }
    if (state_ != State::in_columns || !is_thermo_row(words)) return false;
    cut_.add_rows(lines_.whole());
    return true;
  }

  // `---- Step 100 ----- CPU = 0.5 (sec) ----`
  static bool starts_a_step(const Record& words) {
    const std::vector<TextField>& fields = words.fields;
    return fields.size() > 6 && fields[0].raw.starts_with("--") && fields[1].raw == "Step" && whole_number(fields[2]) &&
           is_printed_number(fields[6]);
  }

  bool is_header(const Record& words) const {
    const auto is_keyword = [](const TextField& word) {
      return !word.raw.empty() && std::isalpha(static_cast<unsigned char>(word.raw.front())) != 0 &&
             !word.raw.ends_with(':') && !is_printed_number(word);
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
      return below.fields.size() == words.fields.size() && std::ranges::all_of(below.fields, is_printed_number);
    }
    return false;
  }

  // A fix may print as many numbers, but hardly a step in its place, and does not pad the first as thermo does.
  bool is_thermo_row(const Record& words) {
    if (words.fields.size() != run_names_.size() || !std::ranges::all_of(words.fields, is_printed_number)) return false;
    const bool is_padded = lines_.whole().starts_with(' ');
    const auto width = static_cast<std::size_t>(words.fields[0].raw.end() - lines_.whole().begin());
    if (!first_width_) first_width_ = is_padded ? width : 0;
    if (!is_padded && width < *first_width_) return false;
    const auto name = std::ranges::find(run_names_, "Step");
    if (name == run_names_.end()) return true;
    const auto step = whole_number(words.fields[static_cast<std::size_t>(name - run_names_.begin())]);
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
      if (!is_expected || fields[i + 1].raw != "=" || !is_printed_number(fields[i + 2])) return false;
    }
    for (std::size_t i = 0; i < fields.size(); i += 3) {
      names_.emplace_back(fields[i].raw);
      row_.append(" ").append(fields[i + 2].raw);
    }
    return true;
  }

  void finish_step(bool goes_on) {
    if (names_.empty()) return;
    if (run_names_.empty()) {
      run_names_ = names_;
      cut_.start(heading_named(names_));
    }
    if (names_ == run_names_) {
      cut_.add_made_row(row_);
    } else if (goes_on || !context_.import.is_start) {
      context_.warn(step_line_.data(), "this step is cut short, and is dropped");
    }
    names_.clear();
  }

  const TextContext& context_;
  LineCursor lines_;
  Cut cut_;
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

std::vector<std::string> commented_names(std::string_view line) {
  return texts_of(words_of(trimmed(line).starts_with('#') ? trimmed(line).substr(1) : ""));
}

// Whether `text` goes on with the names of the rows, a block's first line of `width` fields, and its row number 1.
bool starts_a_block(std::string_view text, std::size_t width) {
  const std::size_t row_width = commented_names(take_line(text)).size();
  const std::vector<TextField> first = words_of(take_line(text)).fields;
  const std::vector<TextField> row = words_of(take_line(text)).fields;
  const bool counts_rows =
      (width == 2 || width == 3) && first.size() == width && whole_number(first[0]) && whole_number(first[1]);
  return counts_rows && row_width > width && row.size() == row_width && row[0].raw == "1";
}

// The user may have given the fix other titles.
bool names_block_lines(std::string_view line, std::string_view below) {
  const std::vector<std::string> names = commented_names(line);
  return names.size() >= 2 && (names[1].starts_with("Number-of-") || starts_a_block(below, names.size()));
}

}  // namespace

bool is_lammps_log(std::string_view text) {
  constexpr std::size_t lines_of_a_job_script = 100;
  constexpr std::size_t lines_of_input = 2000;
  return has_early_line(text, "LAMMPS (", lines_of_a_job_script) ||
         has_early_line(text, "Per MPI rank memory allocation", lines_of_input) ||
         has_early_line(text, "Memory usage per processor =", lines_of_input);
}

Cut cut_lammps_log(const TextContext& context) { return ThermoCutter(context).cut(); }

bool is_lammps_average(std::string_view text) {
  for (std::size_t line = 0; line < 4; ++line) {
    if (const std::string_view above = take_line(text); names_block_lines(above, text)) return true;
  }
  return false;
}

bool is_lammps_dump(std::string_view text) { return has_early_line(text, "ITEM: TIMESTEP", 6); }

Cut cut_lammps_dump(const TextContext& context) {
  constexpr std::string_view atoms = "ITEM: ATOMS ";
  constexpr std::string_view entries = "ITEM: ENTRIES ";
  Cut cut;
  cut.roles = {{"Timestep", Role::index}, {"id", Role::part}};
  TextField step;
  bool in_rows = false;
  for (LineCursor lines(context, context.text); !lines.done();) {
    const std::string_view line = trimmed(lines.next());
    if (line.starts_with("ITEM:")) in_rows = line.starts_with(atoms) || line.starts_with(entries);
    if (line == "ITEM: TIMESTEP") {
      step = {trimmed(lines.next())};
    } else if (in_rows && line.starts_with("ITEM:")) {
      Heading heading =
          heading_named(texts_of(words_of(line.substr(line.starts_with(atoms) ? atoms.size() : entries.size()))));
      heading.keys = {"Timestep"};
      cut.start(std::move(heading));
      cut.start_again("", {step});
    } else if (!in_rows || line.empty()) {
      cut.add_note(line);
    } else if (lines.whole().size() != line.size() || !lines.done()) {
      cut.add_rows(lines.whole());
    } else {
      cut.add_stray(line);  // LAMMPS ends each line, so this one was cut
    }
  }
  return cut;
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
      cut.roles[heading.keys.front()] = Role::index;
      cut.start(std::move(heading));
    } else if (line.empty() || line.starts_with('#') || cut.blocks.empty()) {
      cut.add_note(line);
    } else if (rows_to_come > 0) {
      --rows_to_come;
      cut.add_rows(lines.whole());
    } else if (std::vector<TextField> keys = words_of(line).fields;
               keys.size() == first_line_width && whole_number(keys[1])) {
      rows_to_come = whole_number(keys[1]).value_or(0);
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
  declare_first_as_index(cut);
  return cut;
}

}  // namespace datafs::detail
