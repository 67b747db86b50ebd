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

Plot picture_of(const Call& call, PlotOptions options) {
  const StatsQuery stats = stats_query_of_command(call);
  const bool is_sweep = !stats.over.empty() || !stats.derive.empty();
  if (options.mean && is_sweep) throw UsageError("--mean goes with neither --over nor --derive, which average already");
  if (!options.mean || call.operands.size() == 1) return query_plot(call.files(), query_of(call), options, stats);
  const Table table = conditions_of(call, for_plot(query_of(call)), options);
  return doing("plot", call.operands.front(), [&] { return plot(table, options); });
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
  const Plot picture = picture_of(call, plot_options_of(call));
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
