// The table output of NetLogo's BehaviorSpace.
#include <algorithm>

#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/dialects/lines.hpp"
#include "datafs/io/text/dialects/programs.hpp"

namespace datafs::detail {
namespace {

constexpr std::string_view netlogo_run = "[run number]";

// The one that follows the first name, if the line has the names.
std::optional<char> netlogo_separator(std::string_view line) {
  const std::size_t name = line.find(netlogo_run);
  const std::size_t after = name > 1 ? line.size() : line.find_first_not_of('"', name + netlogo_run.size());
  return after < line.size() ? std::optional(line[after]) : std::nullopt;
}

void add_netlogo_rows(Cut& cut, std::string_view text, char separator) {
  for (Record row; !text.empty();) {
    take_record(text, separator, row);
    if (!row.blank()) cut.add_rows({row.text.data(), text.data()});
  }
}

}  // namespace

bool is_netlogo(std::string_view text) { return text.substr(0, 32).find("BehaviorSpace results") <= 1; }

Cut cut_netlogo(const TextContext& context) {
  Cut cut;
  cut.roles = {{std::string(netlogo_run), Role::run}, {"[step]", Role::index}};
  for (std::string_view rest = context.text; !rest.empty();) {
    const std::string_view line = take_line(rest);
    const std::optional<char> separator = netlogo_separator(line);
    if (!separator) {
      cut.add_note(line);
      continue;
    }
    Record header = words_of(line, *separator);
    header.fields.resize(header.used());
    if (std::ranges::any_of(header.fields, is_printed_number, &TextField::raw)) break;
    cut.start(heading_named(texts_of(header), *separator));
    add_netlogo_rows(cut, rest, *separator);
    return cut;
  }
  fail(Errc::unsupported, "it is not BehaviorSpace's table output, with a row for each step; choose that in NetLogo");
}

}  // namespace datafs::detail
