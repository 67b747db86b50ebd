// A YAML file is read as the JSON that says the same.
#include <algorithm>

#include "datafs/formats/numbers.hpp"
#include "datafs/formats/parts.hpp"
#include "datafs/formats/yaml/node.hpp"

namespace datafs::detail {
namespace {

// Each may also be capitalised, or all in capitals.
std::optional<std::string_view> json_of_word(std::string word) {
  static const std::map<std::string, std::string_view> words = {
      {"", "null"},      {"~", "null"},      {"null", "null"},   {"true", "true"}, {"yes", "true"},
      {"on", "true"},    {"false", "false"}, {"no", "false"},    {"off", "false"}, {".nan", "NaN"},
      {".inf", "1e999"}, {"+.inf", "1e999"}, {"-.inf", "-1e999"}};
  for (char& c : word) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  const auto found = words.find(word);
  return found != words.end() ? std::optional(found->second) : std::nullopt;
}

// The versions of YAML disagree on digits after a 0, so those stay text.
std::optional<std::string> json_of_number(std::string text) {
  const std::string sign = text.starts_with('-') ? "-" : "";
  if (text.find_first_of("+-") == 0) text.erase(0, 1);
  if (text.find_first_of(".0123456789") != 0) return std::nullopt;
  std::erase(text, '_');
  if (text.starts_with("0x")) {
    const auto integer = whole_text_as<std::uint64_t>(text.substr(2), 16);
    return integer ? std::optional(sign + std::to_string(*integer)) : std::nullopt;
  }
  if (text.find_first_not_of("0123456789") == std::string::npos) {
    const bool is_integer = (text == "0" || !text.starts_with('0')) && whole_text_as<std::uint64_t>(text);
    return is_integer ? std::optional(sign + text) : std::nullopt;
  }
  const auto real = whole_text_as<double>(text);
  return real ? std::optional(sign + to_json(*real)) : std::nullopt;
}

std::string json_of_scalar(const YamlNode& node) {
  if (node.type == YamlNode::Type::plain) {
    if (const auto word = json_of_word(node.text)) return std::string(*word);
    if (const auto number = json_of_number(node.text)) return *number;
  }
  return to_json(node.text);
}

void append_as_json(std::string& json, const YamlNode& node) {
  if (node.is_scalar()) {
    json += json_of_scalar(node);
    return;
  }
  const bool is_mapping = node.type == YamlNode::Type::mapping;
  json += is_mapping ? '{' : '[';
  for (const auto& child : node.children) {
    if (&child != node.children.data()) json += ',';
    if (is_mapping) json += to_json(child.first) + ':';
    append_as_json(json, *child.second);
  }
  json += is_mapping ? '}' : ']';
}

// wandb puts each setting under `value`, and adds two entries of its own.
YamlNode without_wandb_wrappers(const YamlNode& top) {
  YamlNode settings{YamlNode::Type::mapping};
  for (const auto& [key, entry] : top.children) {
    if (key == "wandb_version" || key == "_wandb") continue;
    const YamlPtr value = entry->find("value");
    if (!value || entry->children.size() != (entry->find("desc") ? 2U : 1U)) return top;
    settings.children.emplace_back(key, value);
  }
  return settings;
}

// Its tables are a dialect of text.
bool is_yaml_of_lammps(std::string_view text) {
  const std::string start = '\n' + std::string(text.substr(0, 1024));
  return start.starts_with("\nLAMMPS (") || start.starts_with("\n# Time-averaged data for fix") ||
         start.find("\ncreator: LAMMPS") != std::string::npos ||
         (start.find("\nkeywords: [") != std::string::npos && start.find("\ndata:") != std::string::npos);
}

Pinned read_yaml(const InputFile& file) {
  if (is_yaml_of_lammps(file.bytes())) return read_as(*find_format(".dat"), file);
  YamlNode top{YamlNode::Type::sequence, "", parse_yaml(file.bytes())};
  std::erase_if(top.children, [](const auto& one) { return one.second->is_scalar() && one.second->text.empty(); });
  if (top.children.size() == 1) top = YamlNode(*top.at(0));
  if (top.is_scalar()) fail(Errc::malformed, "it is one text, where YAML would have names and values");
  std::string json;
  append_as_json(json, top.type == YamlNode::Type::mapping ? without_wandb_wrappers(top) : top);
  // The lines that its warnings name would not be the file's.
  return read_as(*find_format(".json"), {file.name(), std::move(json), {.warn = [](const std::string&) {}}});
}

}  // namespace

std::vector<Format> yaml_formats() {
  return {{.extension = ".yaml", .read = read_yaml}, {.extension = ".yml", .read = read_yaml}};
}

}  // namespace datafs::detail
