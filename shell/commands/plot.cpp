#include <sys/ioctl.h>
#include <unistd.h>

#include "datafs/io/archive.hpp"
#include "datafs/io/format.hpp"
#include "shell/commands/commands.hpp"
#include "shell/pictures.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {
namespace {

Plot picture_of(const Call& call, std::size_t resolution) {
  const Query query = query_of(call);
  std::vector<Condition> conditions = {{call.operands.front(), query.paths}};
  if (call.has("mean") && call.operands.size() > 1) {
    conditions.clear();
    for (const std::string& operand : call.operands) conditions.push_back({operand, call.paths({&operand, 1})});
  }
  if (call.has("output")) check_is_not_read(query.paths, call.value("output"));
  const PlotRequest request(call, query, stats_query_of(call), std::move(conditions));
  return request.picture(call.files(), resolution);
}

void write_picture(const std::string& path, const std::string& svg) {
  const Pinned file{.name = "plot.svg", .kind = Kind::file, .array = std::vector<std::uint8_t>(svg.begin(), svg.end())};
  copy_nodes({file}, path, {.overwrite = true});
}

}  // namespace

int run_plot(const Call& call) {
  const std::string output = call.value("output");
  const Format* format = find_format(output);
  if (call.has("output") && (format == nullptr || (format->extension != ".svg" && !format->text)))
    throw UsageError(
        fmt::format("--output takes a file that ends in .svg, or in .csv or .tsv for the numbers, not '{}'", output));
  if (format != nullptr && format->text) {
    copy_nodes({drawn_table(picture_of(call, 0)).to_directory()}, output, {.overwrite = true});
    return done;
  }
  const Plot picture = picture_of(call, resolution_for(call));
  doing("plot", call.operands.front(), [&] {
    if (!output.empty())
      return write_picture(output, to_svg(picture, {call.count("width", SvgOptions().width), call.count("height", 0)}));
    winsize window{};
    const bool known = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col != 0;
    print_raw(to_terminal(picture, {call.count("width", known ? window.ws_col : TerminalOptions().width),
                                    call.count("height", 0), output_takes_color()}));
  });
  return done;
}

}  // namespace datafs::shell
