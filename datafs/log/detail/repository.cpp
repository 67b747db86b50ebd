#include "datafs/log/detail/repository.hpp"

#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "datafs/log/detail/child_output.hpp"

namespace datafs::detail {
namespace {

using Words = std::vector<std::string>;

std::filesystem::path real_path_or_nothing(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::canonical(path, ignored);
}

std::optional<std::filesystem::path> work_tree_around(std::filesystem::path path) {
  for (std::error_code ignored; !path.empty(); path = path.parent_path()) {
    if (std::filesystem::exists(path / ".git", ignored)) return path;
    if (!path.has_relative_path()) break;
  }
  return std::nullopt;
}

// A job that a hook has started inherits variables such as GIT_DIR, which lead to the hook's repository.
Words environment_for_git() {
  Words variables = {"GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=", "GIT_LITERAL_PATHSPECS=1"};
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (!variable.starts_with("GIT_") || variable.starts_with("GIT_CONFIG_")) variables.emplace_back(variable);
  }
  return variables;
}

// All its questions share one deadline.
class Git {
 public:
  explicit Git(const std::filesystem::path& work_tree)
      : command_{"git", "-C", work_tree.string(), "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"} {}

  std::optional<std::string> commit() const {
    const std::string said = ask({"rev-parse", "--quiet", "--verify", "HEAD"});
    const std::size_t digits = said.find_first_not_of("0123456789abcdef");
    if (digits == 0 || digits == std::string::npos || said[digits] != '\n') return std::nullopt;
    return said.substr(0, digits);
  }

  // `git status` would pass changed files through them. Returns whether all are off.
  bool turn_off_filters() {
    const std::string said = ask({"config", "--list", "--name-only", "--null"});
    std::istringstream names(said);
    for (std::string name; getline(names, name, '\0');) {
      if (!name.starts_with("filter.")) continue;
      if (name.find('=') != std::string::npos) return false;
      command_.insert(command_.end(), {"-c", name + '='});
    }
    return !said.empty();
  }

  // A line about the branch comes first, and shows that git has answered. A submodule has filters of its own, so only
  // its commit is compared.
  std::optional<bool> has_changes(const Words& scope) const {
    Words words = {
        "status", "--porcelain", "--branch", "--no-ahead-behind", "--no-renames", "--ignore-submodules=dirty"};
    words.insert(words.end(), scope.begin(), scope.end());
    const std::string said = ask(words);
    if (!said.starts_with("## ")) return std::nullopt;
    return std::ranges::count(said, '\n') > 1;
  }

 private:
  static constexpr std::chrono::seconds patience{2};

  std::string ask(const Words& words) const {
    Words command = command_;
    command.insert(command.end(), words.begin(), words.end());
    return output_of_child(command, environment_for_git(), deadline_).value_or("");
  }

  Words command_;
  std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::now() + patience;
};

}  // namespace

RepositoryState state_of_repository(const std::filesystem::path& script) {
  const std::filesystem::path code = real_path_or_nothing(script.empty() ? "/proc/self/exe" : script);
  const auto own_tree = work_tree_around(code);
  const auto tree = own_tree ? own_tree : work_tree_around(real_path_or_nothing("."));
  if (!tree) return {};
  Git git(*tree);
  RepositoryState state{.commit = git.commit()};
  if (!state.commit || !git.turn_off_filters()) return state;
  // Other untracked files do not count, as the runs themselves are such.
  state.is_dirty = git.has_changes({"--untracked-files=no"});
  std::error_code ignored;
  if (state.is_dirty == false && own_tree && std::filesystem::is_regular_file(script, ignored))
    state.is_dirty = git.has_changes({"--untracked-files=all", "--", code.string()});
  return state;
}

}  // namespace datafs::detail
