#include <algorithm>
#include <charconv>

#include "shell/command.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {
namespace {

template <class T>
T parse_number(const std::string& option, const std::string& text) {
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !(number >= 0)) {
    throw UsageError(fmt::format("--{} takes a number from 0 up, not '{}'", option, text));
  }
  return number;
}

char parse_separator(const std::string& text) {
  static const std::map<std::string, char> words = {{"tab", '\t'},  {"\\t", '\t'},      {"space", ' '},
                                                    {"comma", ','}, {"semicolon", ';'}, {"none", '\n'}};
  if (words.contains(text)) return words.at(text);
  if (text.size() != 1 || text == "\"" || text == "\r")
    throw UsageError(fmt::format("--separator takes one character, tab, space or none, not '{}'", text));
  return text.front();
}

}  // namespace

std::vector<std::string> Call::values(const std::string& option) const {
  return has(option) ? options.at(option) : std::vector<std::string>();
}

std::string Call::value(const std::string& option, const std::string& otherwise) const {
  return has(option) ? options.at(option).back() : otherwise;
}

std::vector<std::string> Call::quoted_list(const std::string& option) const {
  std::vector<std::string> items;
  for (const std::string& text : values(option)) {
    items.emplace_back();
    bool quoted = false;
    for (const char c : text) {
      if (c == '`') quoted = !quoted;
      if (c == ',' && !quoted) {
        items.emplace_back();
      } else {
        items.back() += c;
      }
    }
  }
  return items;
}

std::vector<std::string> Call::list(const std::string& option) const {
  std::vector<std::string> items = quoted_list(option);
  for (std::string& item : items) std::erase(item, '`');
  if (std::ranges::any_of(items, &std::string::empty))
    throw UsageError(fmt::format("--{} has an empty name in it", option));
  return items;
}

std::size_t Call::count(const std::string& option, std::size_t otherwise) const {
  return has(option) ? parse_number<std::size_t>(option, value(option)) : otherwise;
}

double Call::number(const std::string& option, double otherwise) const {
  return has(option) ? parse_number<double>(option, value(option)) : otherwise;
}

std::size_t Call::choice(const std::string& option, const std::vector<std::string>& choices) const {
  const auto found = std::ranges::find(choices, value(option, choices.front()));
  if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
  std::string all;
  for (const std::string& one : choices) all += (all.empty() ? "" : &one == &choices.back() ? " or " : ", ") + one;
  throw UsageError(fmt::format("--{} takes {}, not '{}'", option, all, value(option)));
}

LoadOptions Call::load_options() const {
  if (has("map") && has("no-map")) throw UsageError("--map and --no-map exclude each other");
  LoadOptions load{.warn = [](const std::string& message) { report("warning: " + message); }};
  if (has("map") || has("no-map")) load.map = has("map");
  TextOptions& text = load.text;
  if (has("separator")) text.separator = parse_separator(value("separator"));
  if (has("decimal")) text.decimal = ".,"[choice("decimal", {".", ","})];
  if (has("header")) text.header = choice("header", {"yes", "no"}) == 0;
  text.skip = count("skip", 0);
  text.encoding = value("encoding");
  text.ragged = has("ragged");
  text.all_text = has("text");
  text.guard_formulas = !has("no-guard");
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
