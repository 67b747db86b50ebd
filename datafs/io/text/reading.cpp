#include "datafs/io/text/reading.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/check.hpp"
#include "datafs/io/text/cutter.hpp"
#include "datafs/io/text/dialects.hpp"
#include "datafs/io/text/record_sample.hpp"
#include "datafs/io/text/stacking.hpp"

namespace datafs::detail {
namespace {

// A reading, or why there is none.
struct Attempt {
  TextReading reading;
  std::string fault;
  std::vector<std::string> warnings;
  bool is_sound = false;
  /// Unset for a dialect.
  std::optional<FirstHeading> first;
};

// What the user says is obeyed, but what is only tried must pass every check.
enum class Purpose { reading, trial };

Cut checked_cut(const TextContext& context, std::optional<FirstHeading>& first, Purpose purpose) {
  const TextOptions& options = context.options();
  const bool is_told_how = options.separator || options.header == false || options.skip != 0;
  if (std::optional<Cut> cut = is_told_how ? std::nullopt : cut_by_dialect(context)) return std::move(*cut);
  first = find_heading(context, context.text, options.separator);
  Cut cut = cut_generally(context, *first);
  check_lines(context, *first, cut);
  if (purpose == Purpose::trial || (!options.separator && !options.all_text)) check_fields(context, *first, cut);
  return cut;
}

void refuse_possible_title(const TextContext& context, std::optional<FirstHeading>& first) {
  if (!first || first->possible_title.empty()) return;
  const std::string_view line = first->possible_title;
  first.reset();  // as no other separator would settle it
  context.refuse(line.data(),
                 "'{}' may be a title or the columns' names; TextOptions::skip = {} leaves it out, and "
                 "TextOptions::header = true reads it as names",
                 abridged(line, 60), line_number(context.text, line.data()));
}

Attempt try_reading(const TextContext& original, const TextOptions& text, const ColumnFilter& wanted, Purpose purpose) {
  Attempt attempt;
  Import recording = original.import;
  const auto record = [&](const std::string& warning) { attempt.warnings.push_back(warning); };
  recording.options = std::make_shared<const LoadOptions>(LoadOptions{.text = text, .warn = record});
  const TextContext context{original.text, original.label, recording, original.is_mapped};
  try {
    attempt.reading.cut = std::make_shared<const Cut>(checked_cut(context, attempt.first, purpose));
    attempt.reading.columns = stack_blocks(context, *attempt.reading.cut, wanted, false);
    refuse_possible_title(context, attempt.first);
    attempt.is_sound = purpose == Purpose::reading || could_be_advised(context, *attempt.reading.cut);
  } catch (const Error& error) {
    if (purpose == Purpose::reading && error.code() != Errc::malformed) throw;
    attempt.fault = error.reason();
  }
  return attempt;
}

std::size_t columns_of_numbers(const Attempt& attempt) {
  return static_cast<std::size_t>(std::ranges::count_if(attempt.reading.columns, [](const Pinned& column) {
    return column.kind == Kind::none || column.outline().dtype != DType::string;
  }));
}

// Where the first lines end in rows of numbers, as a report does: at the line above those if it could name them.
const char* start_of_last_numbers(std::string_view text) {
  constexpr std::size_t most_lines = 2000;
  const char* start = text.data();
  std::string_view above;
  for (std::size_t i = 0; i < most_lines && !text.empty(); ++i) {
    const std::string_view line = take_line(text);
    const WordCount count = count_words(line);
    if (count.words != 0) {
      above = line;
    } else if (count.numbers != 0 && !above.empty()) {
      start = count_words(above).words == count.numbers && count_words(above).numbers == 0 ? above.data() : line.data();
      above = "";
    }
  }
  return start;
}

class OtherReadings {
 public:
  OtherReadings(const TextContext& context, const ColumnFilter& wanted, const Attempt& failed)
      : context_(context), wanted_(wanted), failed_(failed), is_wordy_(is_wordy(context.text)) {}

  Attempt find() && {
    if (std::optional<Attempt> found = try_separators()) return std::move(*found);
    try_options();
    if (offers_.empty() && is_wordy_ && is_free_form() && lacks_regular_rows(context_.text, failed_.first->heading))
      refuse_as_prose(context_.text);
    if (offers_.empty()) fail(Errc::malformed, "{}", failed_.fault);
    fail(Errc::malformed, "{}; {}", failed_.fault, fmt::join(offers_, ", or "));
  }

 private:
  template <class Change>
  std::optional<Attempt> sound_reading_with(Change change) const {
    TextOptions options = context_.options();
    change(options);
    Attempt attempt = try_reading(context_, options, wanted_, Purpose::trial);
    if (!attempt.is_sound) return std::nullopt;
    if (is_wordy_ && 2 * columns_of_numbers(attempt) < attempt.reading.columns.size()) return std::nullopt;
    return attempt;
  }

  bool is_free_form() const { return failed_.first && !failed_.first->heading.emer; }

  // One that leaves nothing to warn of is taken. Any other is offered.
  std::optional<Attempt> try_separators() {
    constexpr std::array<std::pair<char, std::string_view>, 5> separators = {
        {{'\t', "tab"}, {';', "';'"}, {',', "','"}, {'|', "'|'"}, {' ', "space"}}};
    if (!is_free_form() || context_.options().separator) return std::nullopt;
    for (const auto& entry : separators) {
      std::optional<Attempt> other = sound_reading_with([&](TextOptions& options) { options.separator = entry.first; });
      if (!other || other->first->heading.width < 2 || columns_of_numbers(*other) == 0) continue;
      if (other->warnings.empty() && other->reading.cut->strays == 0 && entry.first != failed_.first->heading.separator)
        return other;
      offers_.push_back(fmt::format("TextOptions::separator = {} reads it as {} columns", entry.second,
                                    other->reading.columns.size()));
    }
    return std::nullopt;
  }

  void try_options() {
    if (!context_.options().decimal) {
      if (sound_reading_with([](TextOptions& options) { options.decimal = '.'; }))
        offers_.emplace_back("TextOptions::decimal = '.' reads it with decimal points");
      if (const auto other = sound_reading_with([](TextOptions& options) { options.decimal = ','; });
          other && columns_of_numbers(*other) != 0)
        offers_.emplace_back("TextOptions::decimal = ',' reads it with decimal commas");
    }
    if (!context_.options().ragged && sound_reading_with([](TextOptions& options) { options.ragged = true; }))
      offers_.emplace_back("TextOptions::ragged reads the last fields of short rows as missing");
    if (!is_free_form()) return;
    const std::string_view titles = failed_.first->titles;
    if (titles.empty() || !offer_skipping_to(titles.data() + titles.size()))
      offer_skipping_to(start_of_last_numbers(context_.text));
  }

  // It must leave more rows of numbers than it leaves out.
  bool offer_skipping_to(const char* start) {
    const std::size_t lines = line_number(context_.text, start) - 1;
    if (lines <= context_.options().skip) return false;
    const std::optional<Attempt> other = sound_reading_with([&](TextOptions& options) { options.skip = lines; });
    if (!other || columns_of_numbers(*other) == 0 || other->reading.cut->strays != 0) return false;
    const auto is_read = [](const Pinned& column) { return column.kind != Kind::none; };
    const std::size_t rows = std::ranges::find_if(other->reading.columns, is_read)->outline().rows();
    const auto is_row = [](const Record& line) { return count_words(line.text).words == 0; };
    const auto rows_above = std::ranges::count_if(uncommented_records({context_.text.data(), start}, '\n'), is_row);
    if (rows < 2 || static_cast<std::size_t>(rows_above) >= rows) return false;
    offers_.push_back(fmt::format("TextOptions::skip = {} leaves out the lines above line {}", lines, lines + 1));
    return true;
  }

  const TextContext& context_;
  const ColumnFilter& wanted_;
  const Attempt& failed_;
  const bool is_wordy_;
  std::vector<std::string> offers_;
};

}  // namespace

TextReading choose_reading(const TextContext& context, const ColumnFilter& wanted) {
  Attempt attempt = try_reading(context, context.options(), wanted, Purpose::reading);
  if (!attempt.is_sound) attempt = OtherReadings(context, wanted, attempt).find();
  for (const std::string& warning : attempt.warnings) context.import.warn(warning);
  return std::move(attempt.reading);
}

}  // namespace datafs::detail
