// The text of Grace and xmgr, as GROMACS's tools write it: lines that start with `@` name the columns.
#include <strings.h>

#include <algorithm>

#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/dialects/lines.hpp"
#include "datafs/io/text/dialects/programs.hpp"
#include "datafs/io/text/dialects/restarts.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t longest_xvg_preamble = 1000;

class Legends {
 public:
  // Says whether the line names a column.
  bool take(std::string_view line) {
    const std::vector<std::string> words = texts_of(words_of(line.starts_with('@') ? line.substr(1) : ""));
    if (words.size() == 2 && (words[0] == "type" || words[0] == "TYPE")) has_errors_ = words[1].starts_with("xyd");
    if (words.size() == 2 && words[0] == "target")
      next_ = static_cast<std::size_t>(whole_number(words[1].substr(words[1].find_last_of("Ss") + 1)).value_or(0));
    const bool is_of_grace = words.size() == 3 && (words[1] == "label" || words[1] == "legend");
    const bool is_of_xmgr = words.size() == 4 && words[0] == "legend" && words[1] == "string";
    if (is_of_grace) labels_[words[0]] = checked_name(words[2]);
    if (is_of_xmgr) labels_['s' + words[2]] = checked_name(words[3]);
    return is_of_grace || is_of_xmgr;
  }

  // Each set takes the next legends. One of type `xydy` has one legend for a value and its error.
  std::vector<std::string> names_of_set(std::size_t width) {
    std::vector<std::string> names = {labels_["xaxis"]};
    while (names.size() < width) {
      if (has_errors_ && names.size() > 1) {
        names.push_back(names[1].empty() ? "" : names[1] + " error");
        continue;
      }
      const std::string& legend = labels_[fmt::format("s{}", next_++)];
      names.push_back(legend.empty() && (width == 2 || has_errors_) ? labels_["yaxis"] : legend);
    }
    return names;
  }

  void start_again() { next_ = 0; }
  bool has_x() const { return labels_.contains("xaxis") && !labels_.at("xaxis").empty(); }

 private:
  std::map<std::string, std::string> labels_;  // of xaxis, yaxis, s0, s1, …
  std::size_t next_ = 0;
  bool has_errors_ = false;
};

bool has_xvg_sets(std::string_view text) {
  for (std::size_t at = text.find('&'); at != std::string_view::npos; at = text.find('&', at + 1)) {
    std::string_view rest = text.substr(at);
    if (at != 0 && (text[at - 1] == '\n' || text[at - 1] == '\r') && trimmed(take_line(rest)) == "&") return true;
  }
  return false;
}

// An angle or a residue goes back for other reasons than a restart.
bool goes_along_time(const Heading& heading) {
  const std::string& x = heading.columns.front().name;
  return strncasecmp(x.c_str(), "time", 4) == 0 || strncasecmp(x.c_str(), "step", 4) == 0;
}

}  // namespace

bool is_xvg(std::string_view text) {
  Legends legends;
  bool has_command = false;
  for (std::size_t count = 0; count < longest_xvg_preamble && !text.empty(); ++count) {
    const std::string_view line = trimmed(take_line(text));
    if (!line.empty() && !is_comment(line)) break;
    if (legends.take(line)) return true;
    has_command = has_command || line.starts_with('@');
  }
  return has_command && has_xvg_sets(text);
}

// Sets end with `&`. Without those, legends that come again begin the next part of a run.
Cut cut_xvg(const TextContext& context) {
  Cut cut;
  Legends legends;
  bool in_rows = false;
  for (LineCursor lines(context, context.text); !lines.done();) {
    const std::string_view line = trimmed(lines.next());
    if (line == "&") {
      cut.counter = "set";
      cut.counter_role = Role::part;
      cut.counts_every_block = true;
      in_rows = false;
    } else if (line.empty() || is_comment(line)) {
      cut.add_note(line);
      if (legends.take(line) && std::exchange(in_rows, false)) legends.start_again();
    } else {
      if (!std::exchange(in_rows, true)) {
        const std::vector<std::string_view> row = split_words(line.substr(0, line.find('#')));
        if (cut.blocks.empty() && !looks_like_number(row.front())) return {};
        cut.start(heading_named(legends.names_of_set(row.size())));
        if (cut.counts_every_block) cut.blocks.back().onset = GoingBack::stage;
      }
      add_row_or_stray(cut, lines);
    }
  }
  if (cut.blocks.empty() || cut.headings.front().width < 2) return cut;
  if (goes_along_time(cut.headings.front())) {
    declare_first_as_steps(context, cut);
  } else if (legends.has_x() || cut.counts_every_block) {
    declare_first_as_index(cut);
  }
  return cut;
}

}  // namespace datafs::detail
