#include <limits>

#include "shell/command.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {
namespace {

// What the library refuses in an option is wrong usage.
template <class Parse>
auto as_usage(Parse parse) try {
  return parse();
} catch (const Error& error) {
  throw UsageError(error.what());
}

}  // namespace

std::vector<std::string> Call::values(const std::string& option) const {
  return has(option) ? options.at(option) : std::vector<std::string>();
}

std::string Call::value(const std::string& option, const std::string& otherwise) const {
  return has(option) ? options.at(option).back() : otherwise;
}

std::vector<std::string> Call::list(const std::string& option) const {
  return as_usage([&] { return OptionValue{option, values(option)}.names(); });
}

std::size_t Call::count(const std::string& option, std::size_t otherwise) const {
  return has(option) ? as_usage([&] { return OptionValue{option, values(option)}.count(); }) : otherwise;
}

double Call::number(const std::string& option, double otherwise) const {
  if (!has(option)) return otherwise;
  if (value(option) == "inf") return std::numeric_limits<double>::infinity();
  return as_usage([&] {
    const OptionValue given{option, values(option)};
    if (given.number() < 0) given.refuse("a number from 0 up");
    return given.number();
  });
}

std::size_t Call::choice(const std::string& option, const std::vector<std::string>& choices) const {
  return has(option) ? as_usage([&] { return OptionValue{option, values(option)}.choice(choices); }) : 0;
}

ParsedOptions Call::parsed() const {
  return as_usage([&] { return parse_options(options); });
}

LoadOptions Call::load_options() const {
  LoadOptions load = parsed().load;
  load.warn = [](const std::string& message) { report("warning: " + message); };
  return load;
}

Files& Call::files() const {
  if (!files_) files_.emplace(load_options());
  return *files_;
}

std::string Call::path(const std::string& operand) const {
  if (operand == "-") return "/dev/stdin";
  return place->inside.empty() ? operand : (Path(place->inside) / operand).string();
}

std::vector<std::string> Call::paths(std::span<const std::string> operands) const {
  std::vector<std::string> found;
  for (const std::string& operand : operands) {
    const std::string pattern = path(operand);
    const std::vector<std::string> matched = is_glob(operand) ? files().glob(pattern) : std::vector{pattern};
    found.insert(found.end(), matched.begin(), matched.end());
  }
  return found;
}

std::vector<std::string> Call::paths() const { return operands.empty() ? std::vector{path(".")} : paths(operands); }

}  // namespace datafs::shell
