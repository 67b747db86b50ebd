// A text, cut into blocks: a heading and its rows. Each line that is not blank is put in exactly one place.
#pragma once

#include <deque>
#include <map>

#include "datafs/io/text/heading.hpp"

namespace datafs::detail {

/// What it means if a step is no later than the one before it.
enum class GoingBack {
  by_step,  ///< A restart, but another stage if it is no later than the first step of its stage.
  restart,  ///< The rows from that step on were abandoned.
  stage,    ///< The program counts anew, and all the rows count.
};

struct TextBlock {
  std::size_t heading = 0;
  std::string label;
  /// One for each of the heading's.
  std::vector<TextField> keys;
  /// For its first row, if the text above that says more than the dialect's rule.
  std::optional<GoingBack> onset;
  /// Whether it is the block before, which another job has taken up.
  bool resumes = false;
  /// Where it begins in the text, if its rows are made.
  const char* place = nullptr;
};

/// Rows that follow each other in the text, and are few enough to be one task.
struct TextStretch {
  /// Grows by the rows that follow it, if they are of its block and it has room. Says whether it did.
  bool take_on(const TextStretch& next);

  std::string_view text;
  std::size_t block = 0;
  std::int64_t stage = 1;
  /// For making room.
  std::size_t likely_rows = 1;
};

class Cut {
 public:
  /// Starts a block. A heading that names the same columns as the last one is taken for that.
  void start(Heading heading, std::string label = "");
  /// Starts one more block under the last heading.
  void start_again(std::string label = "", std::vector<TextField> keys = {});
  /// Whole lines, with their ends, for the last block.
  void add_rows(std::string_view lines);
  /// The same for a row that is not in the text as it stands, without an end.
  void add_made_row(std::string_view line);
  /// A title, a comment or a program's other output, which goes into the metadata.
  void add_note(std::string_view line);
  /// A line that belongs nowhere, and is warned of.
  void add_stray(std::string_view line);

  /// The name of the program that wrote it, if it is known.
  std::string_view dialect;
  /// The name of the last column, and whether that tells blocks apart even if they agree in heading and label.
  std::string counter = "block";
  bool counts_every_block = false;
  /// The role of that column, and those of others by name, where the program that wrote the text settles them.
  std::optional<Role> counter_role;
  std::map<std::string, Role> roles;
  /// Whether the keys of blocks are what was measured of each as a whole.
  bool has_values_per_frame = false;

  std::vector<Heading> headings;
  std::vector<TextBlock> blocks;
  std::vector<TextStretch> stretches;
  /// The notes above the first row, the first of those below it, and how many those are in all.
  std::vector<std::string> preamble, comments;
  std::size_t comment_lines = 0;
  std::size_t strays = 0;
  std::vector<std::string_view> first_strays;

 private:
  std::deque<std::string> made_;
};

/// Goes through a text by lines, at the speed of `memchr`.
class LineCursor {
 public:
  LineCursor(const TextContext& context, std::string_view text);

  bool done() const { return rest_.empty(); }
  /// Takes the next line, and returns it without its end.
  std::string_view next();
  /// The last line that was taken, with its end, and what follows it.
  std::string_view whole() const { return {start_, rest_.data()}; }
  std::string_view rest() const { return rest_; }
  /// Whether that line has an end. If its program ends each line, it was otherwise cut, perhaps within a number.
  bool had_end() const { return whole().ends_with('\n') || whole().ends_with('\r'); }
  bool had_quote() const { return quote_ < rest_.data(); }
  /// Makes the last line go on until `rest`, as a record does that has line ends within quotes.
  void extend_to(std::string_view rest) { rest_ = rest; }

 private:
  const char* find(char c, const char* known) const;

  const TextContext& context_;
  std::string_view rest_;
  const char* start_;
  const char* passed_;
  // No such character comes before these.
  const char* line_feed_;
  const char* carriage_return_;
  const char* quote_;
};

/// The fields of a line that has spaces between them.
Record words_of(std::string_view line, char separator = ' ');
std::vector<std::string> texts_of(const Record& record);

}  // namespace datafs::detail
