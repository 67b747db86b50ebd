#include <sys/ioctl.h>
#include <unistd.h>

#include "datafs/io/archive.hpp"
#include "datafs/io/format.hpp"
#include "shell/commands/commands.hpp"
#include "shell/queries.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {
namespace {

// Each operand is a condition, whose matches are averaged.
Table conditions_of(const Call& call, Query query, PlotOptions& options) {
  std::vector<Table> tables;
  for (const std::string& operand : call.operands) {
    query.paths = call.paths({&operand, 1});
    query.with_source = true;
    tables.push_back(query_table(call.files(), query));
  }
  Table stacked = stack(tables, call.operands);
  options.by.insert(options.by.begin(), stacked.names().front());
  return stacked;
}

void write_picture(const std::string& path, const std::string& svg) {
  const Pinned file{.name = "plot.svg", .kind = Kind::file, .array = std::vector<std::uint8_t>(svg.begin(), svg.end())};
  copy_nodes({file}, path, {.overwrite = true});
}

}  // namespace

int run_plot(const Call& call) {
  const std::string output = call.value("output");
  if (call.has("output") && find_format(output) != find_format(".svg"))
    throw UsageError(fmt::format("--output takes a file that ends in .svg, not '{}'", output));
  PlotOptions options = plot_options_of(call);
  const Query query = for_plot(query_of(call));
  const Table table =
      options.mean && call.operands.size() > 1 ? conditions_of(call, query, options) : query_table(call.files(), query);
  doing("plot", call.operands.front(), [&] {
    const Plot picture = plot(table, options);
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
