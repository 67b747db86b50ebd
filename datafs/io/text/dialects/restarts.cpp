#include "datafs/io/text/dialects/restarts.hpp"

#include <algorithm>
#include <cmath>

#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/dialects/lines.hpp"

namespace datafs::detail {
namespace {

std::optional<double> step_in(std::string_view word) {
  PlainNumber number = parse_plain_number(word);
  if (number.kind == PlainNumber::Kind::none) number = parse_plain_number(plain_form(word, ',').value_or(""));
  if (number.kind == PlainNumber::Kind::integer) return static_cast<double>(number.integer);
  return number.kind == PlainNumber::Kind::real && std::isfinite(number.real) ? std::optional(number.real)
                                                                              : std::nullopt;
}

std::string_view last_line_of(std::string_view text) {
  const std::size_t before = text.substr(0, text.find_last_not_of("\r\n")).find_last_of("\r\n");
  return before == std::string_view::npos ? text : text.substr(before + 1);
}

// Divides stretches into entries that each have one step: rows, or whole stretches where the step is a key.
class StepFinder {
 public:
  StepFinder(const Cut& cut, const std::string& name) : cut_(cut) {
    for (const Heading& heading : cut.headings) {
      Position& position = positions_.emplace_back();
      if (const auto key = std::ranges::find(heading.keys, name); key != heading.keys.end()) {
        position.key = static_cast<std::size_t>(key - heading.keys.begin());
      } else if (const auto column = std::ranges::find(heading.columns, name, &TextColumn::name);
                 column != heading.columns.end()) {
        position.field = column->first_field;
      }
    }
  }

  bool is_key(const TextStretch& stretch) const { return position_in(stretch).key.has_value(); }

  TextStretch take_first(TextStretch& rest) const {
    const std::string_view all = rest.text;
    if (is_key(rest)) {
      rest.text.remove_prefix(all.size());
    } else {
      take_line(rest.text);
    }
    return {all.substr(0, all.size() - rest.text.size()), rest.block};
  }

  TextStretch last_of(const TextStretch& stretch) const {
    return {is_key(stretch) ? stretch.text : last_line_of(stretch.text), stretch.block};
  }

  std::optional<double> step_of(const TextStretch& entry) const {
    const Position& position = position_in(entry);
    if (position.key) return step_in(cut_.blocks[entry.block].keys.at(*position.key).raw);
    if (!position.field) return std::nullopt;
    std::string_view rest = entry.text;
    for (std::size_t i = 0; i < *position.field; ++i) take_word(rest, between_fields(entry));
    return step_in(take_word(rest, between_fields(entry)));
  }

  // A kill may leave the `1` of step 1500.
  bool is_cut_short(const TextStretch& entry) const {
    const std::size_t width = cut_.headings[cut_.blocks[entry.block].heading].width;
    return !is_key(entry) && split_words(entry.text, between_fields(entry)).size() < width;
  }

 private:
  struct Position {
    std::optional<std::size_t> key, field;
  };

  std::string_view between_fields(const TextStretch& stretch) const {
    return cut_.headings[cut_.blocks[stretch.block].heading].separator == ' ' ? " \t\r\n" : " \t\r\n(),";
  }

  const Position& position_in(const TextStretch& stretch) const {
    return positions_[cut_.blocks[stretch.block].heading];
  }

  const Cut& cut_;
  std::vector<Position> positions_;
};

// An entry, and how its step follows the one before.
struct StepMove {
  TextStretch entry;
  /// Nothing if it has none, or only goes on with the last entry's block.
  std::optional<double> step;
  double before = -HUGE_VAL;
  bool starts_block = false;
  /// Whether a header stands above it, although not every step has one.
  bool follows_header = false;
};

template <class Use>
void each_step_move(const TextContext& context, const Cut& cut, const StepFinder& finder, Use use) {
  double before = -HUGE_VAL;
  std::optional<std::size_t> block;
  for (const TextStretch& stretch : cut.stretches) {
    for (TextStretch rest = stretch; !rest.text.empty();) {
      StepMove move{.entry = finder.take_first(rest), .before = before, .starts_block = block != stretch.block};
      move.follows_header = move.starts_block && !finder.is_key(stretch);
      if (move.starts_block || !finder.is_key(stretch)) move.step = finder.step_of(move.entry);
      if (move.step && *move.step <= before && finder.is_cut_short(move.entry)) move.step.reset();
      use(move);
      before = move.step.value_or(before);
      block = stretch.block;
    }
    context.let_go(stretch.text);
  }
}

struct StepSurvey {
  void add(const StepMove& move) {
    if (!move.step || move.before == -HUGE_VAL) return;
    const bool is_tie = *move.step == move.before && !move.follows_header;
    has_triple = has_triple || (is_tie && was_tie);
    was_tie = is_tie;
    ties += is_tie ? 1 : 0;
    rises += *move.step > move.before ? 1 : 0;
    always_rises = always_rises && *move.step > move.before;
  }

  // As where walkers share a file, or times are printed with too few digits.
  bool rows_share_steps() const { return has_triple || ties >= rises; }

  std::size_t rises = 0, ties = 0;
  bool always_rises = true, has_triple = false, was_tie = false;
};

// Keeps a stack of the rows that stand. A restart takes rows off it, but never those of an earlier stage.
class StandingRows {
 public:
  StandingRows(Cut& cut, const StepFinder& finder, std::optional<GoingBack> rule, bool rows_share_steps)
      : cut_(cut), finder_(finder), rule_(rule), rows_share_steps_(rows_share_steps) {}

  void add(const StepMove& move) {
    const std::optional<GoingBack> onset = move.starts_block ? cut_.blocks[move.entry.block].onset : std::nullopt;
    if (onset == GoingBack::stage) {
      begin_stage(move);
    } else if (move.step && *move.step <= move.before) {
      go_back(move, *move.step, onset ? onset : rule_);
    }
    if (move.step) first_step_ = std::min(first_step_, *move.step);
    push(move.entry);
  }

  void warn(const TextContext& context, const std::string& name) const {
    if (abandoned_ == 0) return;
    const char* const made_at = cut_.blocks[first_restart_.block].place;
    context.warn(context.place(first_restart_.text.data()).empty() ? made_at : first_restart_.text.data(),
                 "{} goes back to {}, as after a restart, so the rows that were written again are left out: {}", name,
                 restart_step_, abandoned_);
  }

  std::vector<TextStretch> take() { return std::move(standing_); }

 private:
  void go_back(const StepMove& move, double step, std::optional<GoingBack> meaning) {
    const bool is_tie = step == move.before;
    const bool is_shared = is_tie && !move.follows_header && rows_share_steps_;
    if (!meaning || (is_shared && meaning != GoingBack::restart)) return;
    if (meaning == GoingBack::stage || (meaning == GoingBack::by_step && step <= first_step_)) return begin_stage(move);
    const std::size_t rows = abandon_from(step);
    if (is_tie && move.follows_header) return;  // a continued run begins with the step that it had reached
    if (abandoned_ == 0) {
      first_restart_ = move.entry;
      restart_step_ = step;
    }
    abandoned_ += rows;
  }

  void begin_stage(const StepMove& move) {
    const bool is_told_apart = move.starts_block && cut_.counts_every_block;
    if (move.starts_block) cut_.blocks[move.entry.block].resumes = false;
    if (!standing_.empty() && !is_told_apart) ++stage_;
    stage_begin_ = standing_.size();
    first_step_ = HUGE_VAL;
  }

  std::size_t abandon_from(double step) {
    std::size_t rows = 0;
    while (standing_.size() > stage_begin_) {
      const TextStretch last = finder_.last_of(standing_.back());
      if (finder_.step_of(last).value_or(step) < step && !finder_.is_cut_short(last)) break;
      for (std::string_view lines = last.text; !lines.empty(); take_line(lines)) ++rows;
      standing_.back().text.remove_suffix(last.text.size());
      if (standing_.back().text.empty()) standing_.pop_back();
    }
    return rows;
  }

  void push(const TextStretch& entry) {
    if (standing_.size() > stage_begin_ && standing_.back().take_on(entry)) return;
    standing_.push_back({entry.text, entry.block, stage_});
  }

  Cut& cut_;
  const StepFinder& finder_;
  const std::optional<GoingBack> rule_;
  const bool rows_share_steps_;
  std::vector<TextStretch> standing_;

  std::int64_t stage_ = 1;
  std::size_t stage_begin_ = 0;
  double first_step_ = HUGE_VAL;

  std::size_t abandoned_ = 0;
  TextStretch first_restart_;
  double restart_step_ = 0;
};

}  // namespace

void declare_steps(const TextContext& context, Cut& cut, const std::string& name, std::optional<GoingBack> rule) {
  cut.roles[name] = Role::index;
  const StepFinder finder(cut, name);
  StepSurvey survey;
  each_step_move(context, cut, finder, [&](const StepMove& move) { survey.add(move); });
  if (survey.always_rises) return;
  StandingRows rows(cut, finder, rule, survey.rows_share_steps());
  each_step_move(context, cut, finder, [&](const StepMove& move) { rows.add(move); });
  rows.warn(context, name);
  cut.stretches = rows.take();
}

void declare_first_as_steps(const TextContext& context, Cut& cut) {
  declare_first_as_index(cut);
  if (!cut.headings.empty()) declare_steps(context, cut, cut.headings.front().columns.front().name);
}

void declare_first_as_index(Cut& cut) {
  for (const Heading& heading : cut.headings) {
    if (!heading.columns.empty()) cut.roles[heading.columns.front().name] = Role::index;
  }
}

}  // namespace datafs::detail
