// From words to a `Call`. Only this file pays for compiling CLI11.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <iterator>
#include <sstream>

#include "shell/command.hpp"
#include "shell/help.hpp"
#include "shell/interruption.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {
namespace {

class Help final : public CLI::Formatter {
 public:
  explicit Help(const Command& command) : command_(command) { column_width(26); }
  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    return fmt::format("Usage: datafs {} [OPTIONS] {}\n", command_.name, command_.operands);
  }
  std::string make_positionals(const CLI::App* /*app*/) const override { return ""; }
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_type_size() != 0 && !option->get_type_name().empty() ? ' ' + option->get_type_name() : "";
  }

 private:
  const Command& command_;
};

void check_operands(const Command& command, std::size_t given) {
  std::istringstream usage(command.operands);
  const std::vector<std::string> words(std::istream_iterator<std::string>(usage), {});
  const auto least = static_cast<std::size_t>(
      std::ranges::count_if(words, [](const std::string& word) { return !word.starts_with('['); }));
  const bool open_ended = command.operands.find("...") != std::string::npos;
  if (given < least || (given > words.size() && !open_ended))
    throw UsageError(fmt::format("{} takes {}", command.name, command.operands));
}

int run_command(const Command& command, std::vector<std::string> words, Place& place) {
  Call call;
  call.place = &place;
  CLI::App app(command.summary + '.');
  app.formatter(std::make_shared<Help>(command));
  // Each word is kept as it is: CLI11's own lists would take `[a,b]` apart.
  const auto add = [&](const Option& option, const std::string& group) {
    CLI::Option* added = option.value.empty()
                             ? app.add_flag(option.names, option.help)
                             : app.add_option(option.names, CLI::callback_t(), option.help)->type_name(option.value);
    added->take_all()->group(group);
  };
  for (const Option& option : command.options) add(option, "Options");
  for (const Option& option : command.reads ? reading_options() : std::vector<Option>()) add(option, "Reading files");
  try {
    std::ranges::reverse(words);
    app.allow_extras();
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    const std::string help = app.help();
    print(
        fmt::format("{}\n\nExample:\n  datafs {}\n", help.substr(0, help.find_last_not_of('\n') + 1), command.example));
    return done;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  bool only_operands = false;
  for (const std::string& word : app.remaining()) {
    const bool is_option =
        word.size() > 1 && word[0] == '-' && word.find_first_of("0123456789.") != 1 && word != "-inf";
    if (is_option && !only_operands && word != "--")
      throw UsageError(fmt::format("{} has no option {}", command.name, word));
    if (word != "--" || only_operands) call.operands.push_back(word);
    only_operands = only_operands || word == "--";
  }
  for (const CLI::Option* option : app.get_options()) {
    if (option->count() != 0) call.options[option->get_lnames().front()] = option->results();
  }
  check_operands(command, call.operands.size());
  const int status = command.run(call);
  end_if_interrupted();
  return status;
}

}  // namespace

int run(const std::vector<std::string>& words, Place& place) {
  const std::string name = words.empty() ? "" : words.front();
  const auto command = std::ranges::find(commands(), name, &Command::name);
  try {
    int status = done;
    if (command != commands().end()) {
      status = run_command(*command, {words.begin() + 1, words.end()}, place);
    } else if (name == "help" && words.size() == 2) {
      status = run({words[1], "--help"}, place);
    } else if (name == "--help" || name == "-h" || name == "help" || name == "--version") {
      print(name == "--version" ? "datafs " DATAFS_VERSION "\n" : overview());
    } else if (name == "--man") {
      print(manual_page());
    } else if (name == "--complete" && words.size() > 1) {
      for (const std::string& choice : completions({words.begin() + 1, words.end()}, place)) print(choice + '\n');
    } else {
      throw UsageError(words.empty() ? "a command is needed" : fmt::format("there is no command '{}'", name));
    }
    flush_output();
    return status;
  } catch (const UsageError& error) {
    report(fmt::format("{}; see `datafs {}--help`", error.what(), command != commands().end() ? name + ' ' : ""));
    return wrong_usage;
  } catch (const ReaderGone&) {
    return done;
  } catch (const std::bad_alloc&) {
    report("out of memory");
  } catch (const std::exception& error) {
    end_if_interrupted();
    report(error.what());
  }
  return failed;
}

}  // namespace datafs::shell
