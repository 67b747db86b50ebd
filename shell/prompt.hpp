#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace datafs::shell {

/// Line editing, history and completion at a terminal, through libedit.
class Prompt {
 public:
  /// Given the words so far, the last perhaps empty, returns what that one could be. A choice that ends in `/` is
  /// not complete yet.
  using Completer = std::function<std::vector<std::string>(const std::vector<std::string>&)>;

  explicit Prompt(Completer completer);
  Prompt(const Prompt&) = delete;
  Prompt& operator=(const Prompt&) = delete;
  ~Prompt();

  /// Nothing at the end of input. Ctrl-C gives an empty line.
  std::optional<std::string> read(const std::string& prompt);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace datafs::shell
