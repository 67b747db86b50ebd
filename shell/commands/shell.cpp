// shell: the other commands, with a current directory that may be inside a data file.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <iostream>

#include "datafs/io/format.hpp"
#include "shell/commands/commands.hpp"
#include "shell/help.hpp"
#include "shell/interruption.hpp"
#include "shell/prompt.hpp"
#include "shell/terminal.hpp"
#include "shell/words.hpp"

namespace datafs::shell {
namespace {

namespace fs = std::filesystem;

class Shell {
 public:
  /// Nothing if the line says to leave.
  std::optional<int> run_line(const std::string& line, bool interactive) try {
    const Words split = split_words(line);
    const std::vector<std::string>& words = split.words;
    if (split.open_quote != 0) throw UsageError(fmt::format("a {} is not closed", split.open_quote));
    if (words.empty()) return done;
    if (words[0] == "exit" || words[0] == "quit") return std::nullopt;
    if (words[0] == "shell") throw UsageError("this is the shell already");
    if (words[0] == "cd" && words.size() > 2) throw UsageError("cd takes one PATH");
    if (words[0] == "cd") {
      change_directory(words.size() == 1 ? start_ : words[1] == "-" ? previous_ : words[1]);
    } else if (words[0] == "pwd") {
      print(where().string() + '\n');
      flush_output();
    } else {
      return interactive ? run_interruptibly(words) : run(words, place_);
    }
    return done;
  } catch (const std::exception& error) {
    report(error.what());
    return dynamic_cast<const UsageError*>(&error) != nullptr ? wrong_usage : failed;
  }

  void change_directory(const std::string& operand) {
    const std::string path = call().path(operand);
    Pinned node = Files().open(path, OpenAs::data);
    if (!node.is_directory())
      throw Error(make_error_code(std::errc::not_a_directory), "enter", path, "it is not a directory");
    node.expand(1);
    const SplitPath split = split_path(path);
    Path inside = split.is_folder ? "" : split.on_disk.filename().string();
    for (const std::string& name : split.inner) inside /= name;
    previous_ = where();
    fs::current_path(split.is_folder ? split.on_disk : fs::absolute(split.on_disk).parent_path());
    place_.inside = inside.string();
  }

  fs::path where() const { return place_.inside.empty() ? fs::current_path() : fs::current_path() / place_.inside; }

  std::vector<std::string> complete(const std::vector<std::string>& words) {
    return completions(words, place_, {"cd", "pwd", "exit"});
  }

 private:
  Call call() {
    Call made;
    made.place = &place_;
    return made;
  }

  // In a child, so that Ctrl-C ends the command and not the shell.
  int run_interruptibly(const std::vector<std::string>& words) {
    const pid_t child = fork();
    if (child < 0) fail_errno();
    if (child == 0) _exit(run(words, place_));
    std::signal(SIGINT, SIG_IGN);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    std::signal(SIGINT, SIG_DFL);
    catch_interruptions();
    if (!WIFEXITED(status)) report(WTERMSIG(status) == SIGINT ? "interrupted" : strsignal(WTERMSIG(status)));
    return WIFEXITED(status) ? WEXITSTATUS(status) : failed;
  }

  Place place_;
  std::string start_ = fs::current_path();
  std::string previous_ = start_;
};

int run_script(Shell& shell, std::istream& script, const std::string& name) {
  std::string line;
  for (std::size_t number = 1; std::getline(script, line); ++number) {
    const auto status = shell.run_line(number == 1 && line.starts_with("\xEF\xBB\xBF") ? line.substr(3) : line, false);
    if (!status) break;
    if (*status == done) continue;
    report(fmt::format("{}: stopped at line {}", name, number));
    return *status;
  }
  return done;
}

// A file that is no data file is a script.
bool is_script(const std::string& path) { return fs::is_regular_file(path) && find_format(path) == nullptr; }

}  // namespace

int run_shell(const Call& call) {
  Shell shell;
  const std::string operand = call.operands.empty() ? "." : call.operands.front();
  const std::string script = call.value("script", is_script(operand) ? operand : "");
  std::ifstream file(script);
  if (!script.empty() && !file) doing("read", script, fail_errno);
  if (operand != script) shell.change_directory(operand);
  if (!script.empty()) return run_script(shell, file, script);
  if (isatty(STDIN_FILENO) == 0) return run_script(shell, std::cin, "standard input");

  Prompt prompt([&](const std::vector<std::string>& words) { return shell.complete(words); });
  for (;;) {
    const auto line = prompt.read(fmt::format("datafs:{}> ", shell.where().filename().string()));
    if (!line || !shell.run_line(*line, true)) return done;
  }
}

}  // namespace datafs::shell
