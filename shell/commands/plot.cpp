#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "datafs/io/archive.hpp"
#include "datafs/io/format.hpp"
#include "datafs/io/text.hpp"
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

// The first bytes of a file, or the header of a table in an archive. Nothing if it cannot be read.
std::optional<std::string> start_of(const Call& call, const std::string& path) try {
  std::string start(1024, '\0');
  if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored)) {
    std::ifstream file(path, std::ios::binary);
    if (!file) return std::nullopt;
    start.resize(static_cast<std::size_t>(file.read(start.data(), std::ssize(start)).gcount()));
    return start;
  }
  if (!find_archive(path)) return std::nullopt;
  const Pinned node = call.files().open(path);
  if (node.kind == Kind::file) return std::string(node.elements().bytes().view().substr(0, start.size()));
  return header_text(table(node));
} catch (const Error&) {
  return std::nullopt;
}

bool starts_as_our_picture(std::string_view start) {
  return start.starts_with("<svg ") && start.find(R"(<rect class="paper")") != std::string_view::npos;
}

// By the columns that `drawn_table` has for curves, bins and cells.
bool starts_as_our_numbers(std::string start) {
  std::ranges::replace(start, '\t', ',');
  return start.starts_with("x,series,mean,error,count") || start.starts_with("from,to,series,count") ||
         start.starts_with("series,row,column,value");
}

void write_output(const Call& call, Pinned node) {
  const std::string path = call.value("output");
  const std::optional<std::string> start = start_of(call, path);
  const bool is_ours = start && (start->empty() || starts_as_our_picture(*start) || starts_as_our_numbers(*start));
  copy_nodes({std::move(node)}, path, {.overwrite = call.has("force") || is_ours});
}

void write_picture(const Call& call, const std::string& svg) {
  const Pinned file{.name = "plot.svg", .kind = Kind::file, .array = std::vector<std::uint8_t>(svg.begin(), svg.end())};
  write_output(call, file);
}

}  // namespace

int run_plot(const Call& call) {
  const std::string output = call.value("output");
  const Format* format = find_format(output);
  if (call.has("output") && (format == nullptr || (format->extension != ".svg" && !format->text)))
    throw UsageError(
        fmt::format("--output takes a file that ends in .svg, or in .csv or .tsv for the numbers, not '{}'", output));
  if (format != nullptr && format->text) {
    write_output(call, drawn_table(picture_of(call, 0)).to_directory());
    return done;
  }
  const Plot picture = picture_of(call, resolution_for(call));
  doing("plot", call.operands.front(), [&] {
    if (!output.empty())
      return write_picture(call, to_svg(picture, {call.count("width", SvgOptions().width), call.count("height", 0)}));
    winsize window{};
    const bool known = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col != 0;
    print_raw(to_terminal(picture, {call.count("width", known ? window.ws_col : TerminalOptions().width),
                                    call.count("height", 0), output_takes_color()}));
  });
  return done;
}

}  // namespace datafs::shell
