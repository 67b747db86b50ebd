#pragma once

#include <stdexcept>

#include "datafs/query/options.hpp"

namespace datafs::shell {

enum ExitStatus : int { done = 0, failed = 1, wrong_usage = 2 };

struct UsageError : std::runtime_error {
  using runtime_error::runtime_error;
};

/// What lasts from one command to the next.
struct Place {
  /// Where relative paths start, if that is inside a data file. Otherwise it is the process's own directory.
  std::string inside;
};

/// One use of a command.
class Call {
 public:
  /// An option goes by its long name, without the dashes.
  bool has(const std::string& option) const { return options.contains(option); }
  std::vector<std::string> values(const std::string& option) const;
  std::string value(const std::string& option, const std::string& otherwise = "") const;
  /// The names in all its values, as `split_names` finds them.
  std::vector<std::string> list(const std::string& option) const;
  std::size_t count(const std::string& option, std::size_t otherwise) const;
  double number(const std::string& option, double otherwise) const;
  /// The position of its value among `choices`; 0 if it is not given.
  std::size_t choice(const std::string& option, const std::vector<std::string>& choices) const;

  /// What the options of the library's table say.
  ParsedOptions parsed() const;
  LoadOptions load_options() const;
  Files& files() const;
  /// An operand as a path from the process's directory.
  std::string path(const std::string& operand) const;
  /// The same with globs expanded. A glob that matches nothing is an error.
  std::vector<std::string> paths(std::span<const std::string> operands) const;
  /// Of all the operands, or of `.` if there are none.
  std::vector<std::string> paths() const;

  Place* place = nullptr;
  std::vector<std::string> operands;
  OptionTexts options;

 private:
  mutable std::optional<Files> files_;
};

struct Option {
  std::string names;  // such as "-f,--force"
  std::string value;  // what its value is called; empty if it takes none
  std::string help;
};

struct Command {
  std::string name;
  /// Such as "SRC... DST" or "[PATH]", which also says how many there may be.
  std::string operands;
  std::string summary;
  std::string example;
  std::vector<Option> options;
  int (*run)(const Call&);
  /// Whether it takes the options that say how to read text.
  bool reads = true;
};

/// The one table of commands.
const std::vector<Command>& commands();
/// Those that say how to read delimited text.
const std::vector<Option>& reading_options();

/// Runs a command line, without the program's name. Reports errors, and returns the exit status.
int run(const std::vector<std::string>& words, Place& place);

}  // namespace datafs::shell
