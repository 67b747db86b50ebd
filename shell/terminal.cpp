#include "shell/terminal.hpp"

#include <unistd.h>

#include <algorithm>
#include <cwchar>

namespace datafs::shell {
namespace {

using Clock = std::chrono::steady_clock;

std::string pending;
bool bar_is_shown = false;
std::optional<Clock::time_point> next_bar;

void clear_bar() {
  if (std::exchange(bar_is_shown, false)) std::fputs("\r\033[K", stderr);
}

std::size_t width_of(const std::string& text) {
  std::wstring wide(text.size(), 0);
  const std::size_t count = std::mbstowcs(wide.data(), text.c_str(), wide.size());
  if (count > wide.size()) return text.size();
  std::size_t width = 0;
  for (const wchar_t point : wide.substr(0, count))
    width += wcwidth(point) < 0 ? 1 : static_cast<std::size_t>(wcwidth(point));
  return width;
}

class OutputSink final : public Sink {
  void write_at(std::uint64_t /*offset*/, std::string_view bytes) override { print(bytes); }
};

// Columns only ever widen, a block of rows at a time, so that a long table starts at once.
void print_aligned(const Table& table) {
  constexpr std::size_t block_rows = 10000;
  std::vector<std::size_t> widths;
  for (std::size_t begin = 0; begin == 0 || begin < table.rows(); begin += block_rows) {
    const Table block = table.slice(begin, begin + block_rows);
    std::vector<std::vector<std::string>> fields;
    std::vector<bool> is_text;
    for (std::size_t c = 0; c < block.columns(); ++c) {
      const Array column = block.column(c);
      for (std::size_t e = 0; e < column.cell_size(); ++e) {
        auto& cells = fields.emplace_back();
        is_text.push_back(column.dtype() == DType::string);
        if (begin == 0) cells.push_back(printable(element_name(block.source(c).name, column.cell(), e)));
        for (std::size_t i = e; i < column.size(); i += column.cell_size())
          cells.push_back(printable(element_text(column, i)));
        widths.resize(std::max(widths.size(), fields.size()));
        for (const std::string& cell : cells)
          widths[fields.size() - 1] = std::max(widths[fields.size() - 1], width_of(cell));
      }
    }
    for (std::size_t line = 0; !fields.empty() && line < fields.front().size(); ++line) {
      for (std::size_t f = 0; f < fields.size(); ++f) {
        const std::string padding(widths[f] - width_of(fields[f][line]), ' ');
        if (!is_text[f]) print_raw(padding);
        print_styled(fields[f][line], begin + line == 0 ? Style::heading : Style::plain);
        print_raw(f + 1 == fields.size() ? "\n" : is_text[f] ? padding + "  " : "  ");
      }
    }
  }
}

}  // namespace

bool output_is_terminal() {
  static const bool terminal = isatty(STDOUT_FILENO) != 0;
  return terminal;
}

bool output_takes_color() { return output_is_terminal() && std::getenv("NO_COLOR") == nullptr; }

void print_raw(std::string_view text) {
  pending += text;
  if (pending.size() >= 1 << 16) flush_output();
}

void print(std::string_view text) {
  while (output_is_terminal() && !text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\t\n"), text.size());
    print_raw(printable(text.substr(0, end)));
    print_raw(text.substr(end, 1));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  print_raw(text);
}

void flush_output() {
  clear_bar();
  next_bar.reset();
  const std::string text = std::exchange(pending, {});
  for (std::string_view rest = text; !rest.empty();) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(STDOUT_FILENO, rest.data(), rest.size()));
    if (written < 0 && errno == EPIPE) throw ReaderGone{};
    if (written < 0) doing("write to", "standard output", fail_errno);
    rest.remove_prefix(static_cast<std::size_t>(written));
  }
}

void print_styled(std::string_view text, Style style) {
  const bool colour = style != Style::plain && output_takes_color();
  if (colour) print_raw(style == Style::heading ? "\033[1m" : "\033[1;34m");
  print(text);
  if (colour) print_raw("\033[0m");
}

std::string with_flags(std::string_view message) {
  // Each comes before those that it begins with.
  static const std::vector<std::pair<std::string_view, std::string_view>> flags = {
      {"TextOptions::separator = ','", "--separator ,"},
      {"TextOptions::decimal = ','", "--decimal ,"},
      {"TextOptions::decimal = '.'", "--decimal ."},
      {"TextOptions::header = true", "--header yes"},
      {"TextOptions::header = false", "--header no"},
      {"TextOptions::skip = ", "--skip "},
      {"TextOptions::", "--"},
      {"StatsQuery::", "--"},
      {"Query::", "--"},
      {"PlotOptions::x", "-x"},
      {"CopyFilesOptions::overwrite", "-f"},
      {"MountOptions::allow_other", "--allow-other"},
      {"datafs::copy_files", "`datafs cp`"},
      {"datafs::merge_files", "`datafs merge`"},
      {"datafs::repair_file", "`datafs check --repair`"},
      {"datafs::unmount with force", "`datafs unmount --force`"},
      {"datafs::unmount", "`datafs unmount`"},
  };
  std::string text(message);
  for (const auto& [option, flag] : flags) {
    for (std::size_t at = 0; (at = text.find(option, at)) != std::string::npos;) text.replace(at, option.size(), flag);
  }
  return text;
}

void report(std::string_view message) {
  try {
    flush_output();
  } catch (...) {
    // The message matters more.
  }
  std::fputs(fmt::format("datafs: {}\n", abridged(with_flags(message))).c_str(), stderr);
}

void show_progress(std::size_t finished, std::size_t total) {
  static const bool terminal = isatty(STDERR_FILENO) != 0;
  if (!terminal) return;
  if (!next_bar) next_bar = Clock::now() + std::chrono::milliseconds(300);
  if (Clock::now() < *next_bar) return;
  next_bar = Clock::now() + std::chrono::milliseconds(100);
  constexpr std::size_t width = 30;
  std::string bar(width, '-');
  if (total != 0) {
    std::fill_n(bar.begin(), width * finished / total, '#');
  } else {
    bar.replace(
        static_cast<std::size_t>(Clock::now().time_since_epoch() / std::chrono::milliseconds(100)) % (width - 2), 3,
        "###");
  }
  std::fputs(fmt::format("\r[{}] {}{}\033[K", bar, finished, total != 0 ? fmt::format("/{}", total) : "").c_str(),
             stderr);
  bar_is_shown = true;
}

void print_table(const Table& table, const std::optional<TextFormat>& format) {
  if (!format && output_is_terminal()) return print_aligned(table.loaded());
  OutputSink sink;
  write_text(table, format.value_or(TextFormat()), sink);
}

}  // namespace datafs::shell
