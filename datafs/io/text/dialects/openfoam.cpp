// Rows such as `0.1 (1 2 3) (4 5 6)`, and the probes of OpenFOAM.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/dialects/lines.hpp"
#include "datafs/io/text/dialects/programs.hpp"
#include "datafs/io/text/dialects/restarts.hpp"
#include "datafs/io/text/record_sample.hpp"

namespace datafs::detail {
namespace {

bool has_probes(std::string_view text) {
  text = text.substr(0, 32);
  const std::vector<std::string> words = texts_of(words_of(take_line(text)));
  return words.size() > 3 && words[0] == "#" && words[1] == "Probe" && words[2] == "0" && words[3].starts_with('(');
}

bool is_row_of_numbers(std::string_view line) {
  const Record row = words_of(line, spaces_and_parentheses);
  return !row.fields.empty() && std::ranges::all_of(row.fields, is_printed_number, &TextField::raw);
}

// As in `(2,5 3,5)`, where spaces set the components apart.
bool has_decimal_commas(std::string_view line) {
  const std::string_view inside = line.substr(line.rfind('(') + 1);
  const Record parts = words_of(inside.substr(0, inside.find(')')), ',');
  const auto has_space = [](const TextField& part) { return part.raw.find(' ') != std::string_view::npos; };
  return parts.fields.size() > 1 && std::ranges::any_of(parts.fields, has_space);
}

// How many numbers each lone one or innermost vector of a row has.
std::vector<std::size_t> vector_sizes(std::string_view line) {
  std::vector<std::size_t> sizes;
  const char* after_last = line.data();
  bool in_vector = false;
  for (const TextField& field : words_of(line, spaces_and_parentheses).fields) {
    const std::string_view gap(after_last, field.raw.data());
    const std::size_t parenthesis = gap.find_last_of("()");
    if (parenthesis != std::string_view::npos || !in_vector) sizes.push_back(0);
    if (parenthesis != std::string_view::npos) in_vector = gap[parenthesis] == '(';
    ++sizes.back();
    after_last = field.raw.data() + field.raw.size();
  }
  return sizes;
}

// `Time forces(pressure viscous)` gives Time, forces/pressure and forces/viscous.
std::vector<std::string> nested_names(std::string_view line) {
  std::vector<std::string> names;
  std::string prefix;
  for (const TextField& field :
       words_of(line.substr(std::min(line.find_first_not_of('#'), line.size())), spaces_and_parentheses).fields) {
    const std::string_view after(field.raw.data() + field.raw.size(), line.data() + line.size());
    const std::string name(field.raw.substr(0, field.raw.find_last_not_of(',') + 1));
    if (after.starts_with('(')) {
      prefix = name + '/';
    } else if (!name.empty()) {
      names.push_back(prefix + name);
    }
    if (after.starts_with(')')) prefix.clear();
  }
  return names;
}

std::vector<std::string> probe_names(const std::vector<std::string_view>& above, bool with_lost_ones) {
  std::vector<std::string> names = {"Time"};
  for (const std::string_view line : above) {
    const std::vector<std::string> words = texts_of(words_of(line));
    if (!with_lost_ones && line.ends_with("Not Found")) continue;
    if (words.size() > 3 && words[1] == "Probe" && words[3].starts_with('(')) names.push_back("probe" + words[2]);
  }
  return names;
}

// A probe outside the mesh gives -VGREAT, which differs with the precision and the release.
bool is_lost_probe(std::string_view word) {
  const double value = parse_plain_number(word).real;
  return std::isfinite(value) &&
         (value <= -1e300 || value == -1e37 || (word.starts_with("-3.4") && word.ends_with("e+37")));
}

void add_probe_row(Cut& cut, std::string_view line) {
  if (line.find("e+3") == std::string_view::npos) return cut.add_rows(line);
  std::string row;
  for (const TextField& field : words_of(line, spaces_and_parentheses).fields)
    row.append(is_lost_probe(field.raw) ? "NaN" : field.raw).push_back(' ');
  cut.add_made_row(row);
}

Heading vector_heading(const std::vector<std::string_view>& above, std::string_view row) {
  const std::vector<std::size_t> sizes = vector_sizes(row);
  const std::size_t width = std::reduce(sizes.begin(), sizes.end());
  std::vector<std::string> names = probe_names(above, true);
  if (names.size() != sizes.size()) names = probe_names(above, false);
  if (names.size() != sizes.size()) names = above.empty() ? std::vector<std::string>() : nested_names(above.back());
  if (names.size() == width) return heading_named(names, spaces_and_parentheses);
  if (names.size() != sizes.size()) names.assign(sizes.size(), "");
  std::vector<std::string> elements;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const std::string name = names[i].empty() ? fmt::format("column{}", i + 1) : names[i];
    for (std::size_t k = 0; k < sizes[i]; ++k)
      elements.push_back(sizes[i] == 1 ? name : element_name(name, {sizes[i]}, k));
  }
  return heading_named(elements, spaces_and_parentheses);
}

}  // namespace

bool is_openfoam(std::string_view text) {
  if (has_probes(text)) return true;
  constexpr std::size_t searched = 1 << 18;
  std::size_t titles = 0;
  for (text = text.substr(0, searched); !text.empty() && titles < 2;) {
    const std::string_view line = trimmed(take_line(text));
    if (line.empty() || line.starts_with('#')) continue;
    // Below a plain header with tabs, `(1, 2)` is a cell of text.
    if (titles != 0 && line.find('\t') != std::string_view::npos && line.find(',') != std::string_view::npos)
      return false;
    if (line.find('(') != std::string_view::npos && is_row_of_numbers(line))
      return std::ranges::max(vector_sizes(line)) > 1 && !has_decimal_commas(line);
    ++titles;
  }
  return false;
}

Cut cut_openfoam(const TextContext& context) {
  Cut cut;
  const bool is_of_probes = has_probes(context.text);
  std::vector<std::string_view> above;
  for (LineCursor lines(context, context.text); !lines.done();) {
    const std::string_view line = trimmed(lines.next());
    if (line.empty()) continue;
    if (line.starts_with('#') ||
        (line.find_first_of("(+-.0123456789") != 0 && !has_value(words_of(line, spaces_and_parentheses)))) {
      above.push_back(line);
      continue;
    }
    if (!above.empty() || cut.blocks.empty()) {
      Heading heading = vector_heading(above, line);
      const bool is_named = !heading.columns.empty() && heading.columns.front().name != "column1";
      for (const std::string_view note : above) {
        if (note.starts_with('#') || cut.blocks.empty() || is_named) {
          cut.add_note(note);
        } else {
          cut.add_stray(note);
        }
      }
      if (is_named || cut.blocks.empty()) cut.start(std::move(heading));
      above.clear();
    }
    if (is_of_probes) {
      add_probe_row(cut, lines.whole());
    } else {
      cut.add_rows(lines.whole());
    }
  }
  for (const std::string_view note : above) {
    if (note.starts_with('#')) {
      cut.add_note(note);
    } else {
      cut.add_stray(note);
    }
  }
  declare_steps(context, cut, "Time");
  return cut;
}

}  // namespace datafs::detail
