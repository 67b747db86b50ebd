// What LAMMPS's `dump yaml` and `fix ave/time` write as YAML. It is regular and can be huge, so it is read by line.
#include <fmt/ranges.h>

#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/dialects/lines.hpp"
#include "datafs/io/text/dialects/programs.hpp"
#include "datafs/io/text/dialects/restarts.hpp"

namespace datafs::detail {
namespace {

bool is_yaml_dump(std::string_view text) { return has_early_line(text, "creator: LAMMPS", 2); }

// `timestep: 10` of a dump, or `10:` of an average of vectors.
std::optional<std::string_view> yaml_step(std::string_view line) {
  constexpr std::string_view key = "timestep:";
  if (line.starts_with(key)) return trimmed(line.substr(key.size()));
  const std::string_view number = line.substr(0, line.size() - 1);
  return line.ends_with(':') && whole_number(number) ? std::optional(number) : std::nullopt;
}

}  // namespace

bool is_lammps_yaml(std::string_view text) {
  return is_yaml_dump(text) ||
         (has_early_line(text, "# Time-averaged data for fix", 1) && has_early_line(text, "keywords: [", 6));
}

Cut cut_lammps_yaml(const TextContext& context) {
  const std::string step_name = is_yaml_dump(context.text) ? "Timestep" : "Step";
  Cut cut;
  std::vector<std::string> names;
  std::optional<std::string_view> step;
  bool in_data = false;
  const char* block_line = nullptr;  // until the block has its first row
  for (LineCursor lines(context, context.text); !lines.done();) {
    const std::string_view line = trimmed(lines.next());
    if (in_data && line.starts_with("- ")) {
      const std::vector<std::string> values = flow_items(line);
      if (values.empty() || values.size() != names.size()) {
        cut.add_stray(line);
        continue;
      }
      if (block_line != nullptr) {
        Heading heading = heading_named(names);
        if (step) heading.keys = {step_name};
        cut.start(std::move(heading));
        if (step) cut.blocks.back().keys = {{*step}};
        cut.blocks.back().place = std::exchange(block_line, nullptr);
      }
      cut.add_made_row(fmt::to_string(fmt::join(values, " ")));
    } else if (line.starts_with("keywords:")) {
      names = flow_items(line);
      block_line = line.data();
    } else if (const auto next = yaml_step(line)) {
      step = next;
      block_line = line.data();
      in_data = in_data && line.ends_with(':');
    } else if (!line.empty()) {
      in_data = line == "data:";
      cut.add_note(line);
    }
  }
  if (cut.blocks.empty()) fail(Errc::malformed, "it is LAMMPS's YAML, but has no rows");
  cut.roles = {{"id", Role::part}};
  declare_steps(context, cut, step_name);
  return cut;
}

}  // namespace datafs::detail
