#include "datafs/io/text/dialects.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/cutter.hpp"
#include "datafs/io/text/record_sample.hpp"

namespace datafs::detail {
namespace {

// For a program that marks its headers. `names` gives those of a line, or none.
template <class Names>
Cut cut_at_marked_headers(const TextContext& context, std::string_view notes_start_with, Names names) {
  Cut cut;
  for (LineCursor lines(context, context.text); !lines.done();) {
    std::string_view line = trimmed(lines.next());
    // A restarted job writes its header where the killed one stopped.
    if (const std::size_t mark = line.find("#! "); mark != std::string_view::npos && !line.starts_with('#')) {
      cut.add_stray(line.substr(0, mark));
      line.remove_prefix(mark);
    }
    if (const std::vector<std::string> found = names(line); !found.empty()) {
      cut.start(heading_named(found));
    } else if (line.empty() || line.find_first_of(notes_start_with) == 0 || cut.blocks.empty()) {
      cut.add_note(line);
    } else {
      cut.add_rows(lines.whole());
    }
  }
  return cut;
}

constexpr std::string_view plumed_header = "#! FIELDS ";

Cut cut_plumed(const TextContext& context) {
  Cut cut = cut_at_marked_headers(context, "#", [](std::string_view line) {
    return texts_of(words_of(line.starts_with(plumed_header) ? line.substr(plumed_header.size()) : ""));
  });
  cut.roles = {{"time", Role::index}};
  return cut;
}

Cut cut_fluent(const TextContext& context) {
  Cut cut = cut_at_marked_headers(context, "\"#", [](std::string_view line) {
    return texts_of(words_of(line.starts_with("(\"") && line.ends_with(')') ? line.substr(1, line.size() - 2) : ""));
  });
  declare_first_as_index(cut);
  return cut;
}

// Each frame is a number of atoms, a line of any text, and then a line for each atom.
bool is_xyz(std::string_view text) {
  const auto kind = [](std::string_view word) { return parse_plain_number(word).kind; };
  if (kind(trimmed(take_line(text))) != PlainNumber::Kind::integer) return false;
  const std::string_view title = take_line(text);
  const std::vector<TextField> atom = words_of(take_line(text)).fields;
  const auto is_number = [&](const TextField& field) { return kind(field.raw) != PlainNumber::Kind::none; };
  const bool is_header =
      words_of(title).fields.size() == atom.size() && title.find_first_of(":=") == std::string_view::npos;
  return atom.size() == 4 && !is_header && std::ranges::all_of(std::span(atom).subspan(1), is_number) &&
         (!is_number(atom[0]) || title.find("Timestep:") != std::string_view::npos);
}

Cut cut_xyz(const TextContext& context) {
  Cut cut;
  cut.counter = "frame";
  cut.counter_role = Role::index;
  cut.counts_every_block = true;
  for (LineCursor lines(context, context.text); !lines.done();) {
    if (const std::size_t fields = words_of(lines.next()).fields.size(); fields == 1) {
      cut.start(heading_named({"element", "x", "y", "z"}));
      cut.add_note(lines.next());
    } else if (fields != 0) {
      cut.add_rows(lines.whole());
    }
  }
  return cut;
}

bool has_gromacs_sets(std::string_view text) {
  constexpr std::size_t longest_preamble = 100;
  if (!has_early_line(text, "@", longest_preamble)) return false;
  for (std::size_t at = text.find('&'); at != std::string_view::npos; at = text.find('&', at + 1)) {
    std::string_view rest = text.substr(at);
    if (at != 0 && (text[at - 1] == '\n' || text[at - 1] == '\r') && trimmed(take_line(rest)) == "&") return true;
  }
  return false;
}

// Each set ends with `&`, and takes the next legends. One of type `xydy` has one legend for a value and its error.
Cut cut_gromacs_sets(const TextContext& context) {
  Cut cut;
  cut.counter = "set";
  cut.counter_role = Role::part;
  cut.counts_every_block = true;
  std::map<std::string, std::string> labels;  // of xaxis, yaxis, s0, s1, …
  std::size_t series = 0;
  bool has_errors = false;
  bool in_set = false;
  for (LineCursor lines(context, context.text); !lines.done();) {
    const std::string_view line = trimmed(lines.next());
    if (line == "&") {
      in_set = false;
    } else if (line.empty() || is_comment(line)) {
      cut.add_note(line);
      const std::vector<std::string> words = texts_of(words_of(line.starts_with('@') ? line.substr(1) : ""));
      if (words.size() == 3 && (words[1] == "label" || words[1] == "legend")) labels[words[0]] = words[2];
      if (words.size() == 2 && (words[0] == "type" || words[0] == "TYPE")) has_errors = words[1].starts_with("xyd");
      if (words.size() == 2 && words[0] == "target")
        series = static_cast<std::size_t>(parse_plain_number(words[1].substr(words[1].find_last_of("Ss") + 1)).integer);
    } else {
      if (!std::exchange(in_set, true)) {
        std::vector<std::string> names = {labels["xaxis"]};
        for (const std::size_t width = words_of(line).fields.size(); names.size() < width;) {
          const std::string legend =
              has_errors && names.size() > 1 ? names[1] + " error" : labels[fmt::format("s{}", series++)];
          names.push_back(legend.empty() && names.size() == 1 ? labels["yaxis"] : legend);
        }
        cut.start(heading_named(names));
      }
      cut.add_rows(lines.whole());
    }
  }
  declare_first_as_index(cut);
  return cut;
}

Cut cut_below(const TextContext& context, std::string_view table, char separator) {
  FirstHeading first = find_heading(context, table, separator);
  Cut above;
  for (std::string_view rest(context.text.data(), table.data()); !rest.empty();) above.add_note(take_line(rest));
  if (first.naming_line) *first.naming_line += above.preamble.size();
  first.preamble.insert(first.preamble.begin(), above.preamble.begin(), above.preamble.end());
  return cut_generally(context, std::move(first));
}

bool numbers_its_fields(std::string_view line) {
  std::size_t count = 0;
  const auto is_next = [&](const TextField& field) { return field.raw == std::to_string(++count); };
  return std::ranges::all_of(words_of(line).fields, is_next) && count > 1;
}

// Constants and then the table, each below a line that numbers its columns. Empty if it is not so.
std::string_view mesa_table(std::string_view text) {
  std::array<std::string_view, 4> lines;
  for (std::string_view& line : lines) {
    while (trimmed(line).empty() && !text.empty()) line = take_line(text);
  }
  const bool fits = numbers_its_fields(lines[0]) && !has_value(words_of(lines[1])) && numbers_its_fields(lines[3]);
  return fits ? text : "";
}

Cut cut_mesa(const TextContext& context) {
  Cut cut = cut_below(context, mesa_table(context.text), ' ');
  const std::vector<TextColumn>& columns = cut.headings.front().columns;
  if (columns.empty() || columns.front().name != "model_number") return cut;
  declare_first_as_index(cut);
  std::int64_t highest = -1;
  for (const TextStretch& stretch : cut.stretches) {
    for (std::string_view rest = stretch.text; !rest.empty();) {
      const std::string_view line = trimmed(take_line(rest));
      const std::int64_t model = parse_plain_number(line.substr(0, line.find_first_of(" \t"))).integer;
      if (model > std::exchange(highest, model)) continue;
      context.warn(line.data(), "model_number goes back to {}, as after a restart; the rows of both tries are kept",
                   model);
      return cut;
    }
  }
  return cut;
}

Cut cut_netlogo(const TextContext& context) {
  for (std::string_view rest = context.text; !rest.empty();) {
    const std::string_view table = rest;
    const std::string_view line = take_line(rest);
    constexpr std::string_view first_name = "[run number]";
    const std::size_t name = line.find(first_name);
    const std::size_t separator = name > 1 ? line.size() : line.find_first_not_of('"', name + first_name.size());
    if (separator >= line.size()) continue;
    if (has_value(words_of(line, line[separator]))) break;
    Cut cut = cut_below(context, table, line[separator]);
    cut.roles = {{std::string(first_name), Role::run}, {"[step]", Role::index}};
    return cut;
  }
  fail(Errc::unsupported, "it is not BehaviorSpace's table output, with a row for each step; choose that in NetLogo");
}

struct Dialect {
  std::string_view name;
  bool (*announces)(std::string_view text);
  Cut (*cut)(const TextContext& context);
};

constexpr std::array<Dialect, 10> dialects = {{
    {"a LAMMPS log", is_lammps_log, cut_lammps_log},
    {"a LAMMPS dump", is_lammps_dump, cut_lammps_dump},
    {"XYZ coordinates", is_xyz, cut_xyz},
    {"LAMMPS averages", is_lammps_average, cut_lammps_average},
    {"PLUMED output", [](std::string_view text) { return has_early_line(text, plumed_header, 8); }, cut_plumed},
    {"GROMACS sets", has_gromacs_sets, cut_gromacs_sets},
    {"a Fluent report",
     [](std::string_view text) { return has_early_line(text, "(\"", 8) && !has_early_line(text, "(", 1); }, cut_fluent},
    {"MESA output", [](std::string_view text) { return !mesa_table(text).empty(); }, cut_mesa},
    {"a NetLogo table", [](std::string_view text) { return text.substr(0, 32).find("BehaviorSpace results") <= 1; },
     cut_netlogo},
    {"vectors or probes, as OpenFOAM writes them", is_openfoam, cut_openfoam},
}};

}  // namespace

void declare_first_as_index(Cut& cut) {
  for (const Heading& heading : cut.headings) {
    if (!heading.columns.empty()) cut.roles[heading.columns.front().name] = Role::index;
  }
}

void declare_by_preamble(Cut& cut) {
  const auto gives_an_axis = [](const std::string& line) {
    const bool is_of_gromacs = line.starts_with('@') && trimmed(std::string_view(line).substr(1)).starts_with("xaxis");
    return is_of_gromacs || line.starts_with("# Time-averaged data for fix");
  };
  if (cut.headings.front().width > 1 && std::ranges::any_of(cut.preamble, gives_an_axis)) declare_first_as_index(cut);
}

bool has_early_line(std::string_view text, std::string_view start, std::size_t lines) {
  constexpr std::size_t searched = 1 << 18;
  for (text = text.substr(0, searched); lines > 0 && !text.empty(); --lines) {
    if (trimmed(take_line(text)).starts_with(start)) return true;
  }
  return false;
}

std::optional<Cut> cut_by_dialect(const TextContext& context) {
  for (const Dialect& dialect : dialects) {
    if (!dialect.announces(context.text)) continue;
    Cut cut = dialect.cut(context);
    if (cut.blocks.empty()) continue;
    cut.dialect = dialect.name;
    return cut;
  }
  return std::nullopt;
}

}  // namespace datafs::detail
