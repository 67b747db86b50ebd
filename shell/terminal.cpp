#include "shell/terminal.hpp"

#include <unistd.h>

#include <algorithm>

#include "shell/aligned.hpp"

namespace datafs::shell {
namespace {

using Clock = std::chrono::steady_clock;

std::string pending;
bool bar_is_shown = false;
std::optional<Clock::time_point> next_bar;

void clear_bar() {
  if (std::exchange(bar_is_shown, false)) std::fputs("\r\033[K", stderr);
}

// Turns `Query::burn_in` into `--burn-in`, and `Query::runs = 'a'` into `--runs 'a'`.
void replace_members(std::string& text, std::string_view owner) {
  for (std::size_t at = 0; (at = text.find(owner, at)) != std::string::npos;) {
    const std::size_t begin = at + owner.size();
    const std::size_t end = std::min(text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", begin), text.size());
    std::string name = text.substr(begin, end - begin);
    std::ranges::replace(name, '_', '-');
    if (text.compare(end, 3, " = ") == 0) text.erase(end, 2);
    text.replace(at, end - at, (name.size() == 1 ? "-" : "--") + name);
  }
}

class OutputSink final : public Sink {
  void write_at(std::uint64_t /*offset*/, std::string_view bytes) override { print(bytes); }
};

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
      {"CopyFilesOptions::overwrite", "--force"},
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
  for (const std::string_view owner :
       {"CompareQuery::", "StatsQuery::", "Query::", "TextOptions::", "PlotOptions::", "FitOptions::"})
    replace_members(text, owner);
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

void print_table(const Table& table, const std::optional<TableFormat>& format, bool full) {
  if (!format && output_is_terminal()) return print_aligned(table.loaded(), full);
  const TableFormat chosen = format.value_or(TextFormat());
  if (const auto* options = std::get_if<TypesetOptions>(&chosen)) return print(typeset(table, *options));
  OutputSink sink;
  write_text(table, std::get<TextFormat>(chosen), sink);
}

}  // namespace datafs::shell
