// The Python objects that PyYAML writes. Their tags are only read as names: nothing is run.
#include <algorithm>
#include <bit>

#include "datafs/formats/yaml/node.hpp"

namespace datafs::detail {
namespace {

using YamlType = YamlNode::Type;

// The first eight bytes that it encodes, as a little-endian number.
std::uint64_t bits_in_base64(std::string_view text) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::uint64_t bits = 0;
  std::uint64_t pending = 0;
  int pending_bits = 0;
  int shift = 0;
  for (const char c : text) {
    const std::size_t digit = digits.find(c);
    if (digit == std::string_view::npos || shift == 64) continue;
    pending = pending << 6 | digit;
    pending_bits += 6;
    if (pending_bits < 8) continue;
    pending_bits -= 8;
    bits |= (pending >> pending_bits & 0xFF) << shift;
    shift += 8;
  }
  return bits;
}

template <class T>
std::string yaml_float(T x) {
  if (is_nan(x)) return ".nan";
  if (!is_finite(x)) return x < 0 ? "-.inf" : ".inf";
  return fmt::format("{:#}", x);
}

// Its arguments are a dtype, such as f8, and its bytes.
std::optional<std::string> numpy_scalar(const YamlNode& call) {
  const YamlPtr arguments = call.at(1) ? call.at(0)->find("args") : nullptr;
  if (!arguments || !arguments->at(0)) return std::nullopt;
  const YamlPtr state = call.at(0)->find("state");
  if (state && state->at(1) && state->at(1)->text == ">") return std::nullopt;
  const std::string& dtype = arguments->at(0)->text;
  const std::uint64_t bits = bits_in_base64(call.at(1)->text);
  if (dtype == "f8") return yaml_float(std::bit_cast<double>(bits));
  if (dtype == "f4") return yaml_float(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  if (dtype == "b1") return bits != 0 ? "true" : "false";
  if (dtype.size() != 2 || dtype[1] < '1' || dtype[1] > '8') return std::nullopt;
  const int unused = 64 - 8 * (dtype[1] - '0');
  if (dtype[0] == 'i') return std::to_string(static_cast<std::int64_t>(bits << unused) >> unused);
  return dtype[0] == 'u' ? std::optional(std::to_string(bits)) : std::nullopt;
}

YamlNode joined_path(const YamlNode& parts) {
  std::filesystem::path path;
  for (const auto& [key, part] : parts.children) path /= part->text;
  return {YamlType::text, path.string()};
}

// Its one argument is a list of pairs.
YamlNode ordered_dict(const YamlNode& pairs) {
  YamlNode mapping{YamlType::mapping};
  for (const auto& [key, pair] : pairs.children) {
    if (pair->at(1)) mapping.children.emplace_back(pair->at(0)->text, pair->at(1));
  }
  return mapping;
}

YamlNode with_its_class(std::string_view name, YamlNode node) {
  YamlNode object{YamlType::mapping};
  object.children.emplace_back("class", std::make_shared<YamlNode>(YamlNode{YamlType::text, std::string(name)}));
  if (node.type == YamlType::mapping) {
    object.children.insert(object.children.end(), node.children.begin(), node.children.end());
  } else if (!node.children.empty()) {
    object.children.emplace_back("args", std::make_shared<YamlNode>(std::move(node)));
  }
  return object;
}

}  // namespace

YamlNode python_object(std::string_view tag, YamlNode node) {
  const std::size_t colon = tag.find(':');
  if (colon == std::string_view::npos) return node;  // such as a tuple
  const std::string_view name = tag.substr(colon + 1);
  if (node.is_scalar()) return {YamlType::text, std::string(name)};  // a class, a function or a module
  if (name.ends_with("Namespace") && node.type == YamlType::mapping) return node;
  if (const YamlPtr items = node.find("dictitems")) return *items;
  if (name.starts_with("pathlib.")) return joined_path(node);
  if (name == "collections.OrderedDict" && node.at(0)) return ordered_dict(*node.at(0));
  if (name.starts_with("numpy.") && name.ends_with(".scalar")) {
    if (const auto number = numpy_scalar(node)) return {YamlType::plain, *number};
  }
  // A member of an enum is written in one of these two ways.
  if (name == "builtins.getattr" && node.at(1)) return *node.at(1);
  if (node.children.size() == 1 && node.at(0) && node.at(0)->is_scalar()) return *node.at(0);
  return with_its_class(name, std::move(node));
}

}  // namespace datafs::detail
