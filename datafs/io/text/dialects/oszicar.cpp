// VASP's OSZICAR and standard output. A row is an ionic step: `1 F= -.13E+04 E0= -.13E+04  d E =-.1E-01`.
#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/dialects/lines.hpp"
#include "datafs/io/text/dialects/programs.hpp"
#include "datafs/io/text/dialects/restarts.hpp"

namespace datafs::detail {
namespace {

// Fortran prints asterisks for a number that is too wide.
bool is_asterisks(std::string_view word) {
  return !word.empty() && word.find_first_not_of('*') == std::string_view::npos;
}

bool is_ionic_step(std::string_view line) {
  const std::string_view count = take_word(line);
  const std::string_view name = take_word(line);
  const bool has_first_name = name.starts_with("F=") || name.starts_with("T=");
  return has_first_name && (whole_number(count) || is_asterisks(count)) && line.find("E0=") != std::string_view::npos;
}

struct IonicStep {
  // A name may have several values, as `mag` has if the spins are not collinear.
  explicit IonicStep(std::string_view pairs) {
    std::string name;
    std::vector<std::string_view> found;
    for (const std::string_view word : split_words(pairs, " \t=")) {
      if (looks_like_number(word) || is_printed_number(word) || is_asterisks(word)) {
        found.push_back(is_asterisks(word) ? "NaN" : word);
        continue;
      }
      if (!found.empty()) add(std::exchange(name, ""), std::exchange(found, {}));
      name += word;  // `d E` is one
    }
    add(name, found);
  }

  void add(const std::string& name, const std::vector<std::string_view>& found) {
    for (std::size_t i = 0; i < found.size(); ++i)
      names.push_back(found.size() == 1 ? name : fmt::format("{}[{}]", name, i));
    values.insert(values.end(), found.begin(), found.end());
  }

  std::vector<std::string> names = {"step"};
  std::vector<std::string_view> values;
};

}  // namespace

bool is_oszicar(std::string_view text) {
  const auto is_mark = [](std::string_view line) {
    return (line.starts_with("N  ") && line.find(" d eps ") != std::string_view::npos) || is_ionic_step(line);
  };
  return has_early_line(text, is_mark, 200);
}

Cut cut_oszicar(const TextContext& context) {
  Cut cut;
  LogBlocks blocks(cut);
  FixedRows rows;
  std::uint64_t step = 0;
  for (LineCursor lines(context, context.text); !lines.done();) {
    std::string_view line = trimmed(lines.next());
    if (!is_ionic_step(line)) {
      cut.add_note(line);
    } else if (!rows.is_whole(line, lines.had_end())) {
      cut.add_stray(line);
    } else {
      const std::optional<std::int64_t> count = whole_number(take_word(line));
      step = count ? static_cast<std::uint64_t>(*count) : step + 1;
      const IonicStep row(line);
      blocks.name_row(row.names, line.data());
      cut.add_made_row(fmt::format("{} {}", step, fmt::join(row.values, " ")));
    }
  }
  if (cut.blocks.empty()) fail(Errc::malformed, "it is VASP's output, but no ionic step has ended");
  declare_steps(context, cut, "step", GoingBack::stage);  // each job counts from 1
  return cut;
}

}  // namespace datafs::detail
