#include "shell/help.hpp"

#include <algorithm>

#include "datafs/io/format.hpp"

namespace datafs::shell {
namespace {

constexpr std::string_view about =
    "datafs reads, summarises and converts simulation logs. A path may go on inside a data file\n"
    "(run.zip/log/train, trials.csv/sse), and quoted globs go through archives.\n";

std::string roff(std::string_view text) {
  std::string out = "\\&";
  for (const char c : text)
    out += c == '\\' ? "\\e" : c == '-' ? "\\-" : c == '\'' ? "\\(aq" : c == '`' ? "\\(ga" : std::string(1, c);
  return out;
}

std::string roff(const std::vector<Option>& options) {
  std::string out;
  for (const Option& option : options)
    out += fmt::format(".TP\n\\fB{}\\fR {}\n{}\n", roff(option.names), roff(option.value), roff(option.help));
  return out;
}

}  // namespace

std::string overview() {
  std::string text = fmt::format("{}\nUsage: datafs COMMAND [OPTIONS] ...\n\n", about);
  for (const Command& command : commands()) text += fmt::format("  {:<9}{}\n", command.name, command.summary);
  return text + "\n`datafs COMMAND --help` has the options and an example.\n";
}

std::string manual_page() {
  std::string page = fmt::format(
      ".TH DATAFS 1 \"\" \"datafs {}\"\n.SH NAME\ndatafs \\- read, summarise, plot and mount simulation logs\n"
      ".SH SYNOPSIS\n.B datafs\nCOMMAND [OPTIONS] ...\n.SH DESCRIPTION\n{}.SH COMMANDS\n",
      DATAFS_VERSION, roff(about));
  for (const Command& command : commands()) {
    page += fmt::format(".SS {} {}\n{}.\n.IP\ndatafs {}\n{}", command.name, roff(command.operands),
                        roff(command.summary), roff(command.example), roff(command.options));
  }
  return page + ".SH READING FILES\nThe commands that read tables take these too.\n" + roff(reading_options()) +
         ".SH EXIT STATUS\n0 for done, 1 for failed or differs, 2 for wrong usage.\n"
         ".SH ENVIRONMENT\n.TP\n.B DATAFS_THREADS\nThe most threads to use.\n.TP\n.B NO_COLOR\nIf set, a terminal gets "
         "no colour.\n";
}

std::vector<std::string> completions(const std::vector<std::string>& words, Place& place,
                                     const std::vector<std::string>& more_commands) {
  const std::string& word = words.back();
  std::vector<std::string> choices;
  const auto command = std::ranges::find(commands(), words.front(), &Command::name);
  if (words.size() == 1) {
    choices = more_commands;
    choices.emplace_back("help");
    for (const Command& known : commands()) choices.push_back(known.name);
  } else if (word.starts_with("--") && command != commands().end()) {
    for (const auto& options : {command->options, command->reads ? reading_options() : std::vector<Option>()}) {
      for (const Option& option : options) choices.push_back(option.names.substr(option.names.find("--")));
    }
  } else {
    Call call;
    call.place = &place;
    const std::string folder = word.substr(0, word.rfind('/') + 1);
    for (const DirEntry& entry : Files({.warn = [](const std::string&) {}}).list(call.path(folder))) {
      if (!entry.name.starts_with('.') || word.size() > folder.size())
        choices.push_back(folder + entry.name + (kind_by_name(entry) == Kind::directory ? "/" : ""));
    }
  }
  std::erase_if(choices,
                [&](const std::string& choice) { return !choice.starts_with(word) || printable(choice) != choice; });
  return choices;
}

}  // namespace datafs::shell
