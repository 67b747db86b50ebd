#include "datafs/io/text/dialects/xyz_title.hpp"

#include <strings.h>

#include <algorithm>

#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/dialects/lines.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t most_xyz_keys = 256;

bool is_properties_key(std::string_view key) { return key == "Properties" || key == "properties"; }

// `Properties=species:S:1:pos:R:3` has a name, a type and a number of fields for each.
void name_by_properties(const TextContext& context, std::string_view properties, std::size_t width, XyzFrame& frame) {
  const std::vector<std::string_view> words = split_words(properties, ":");
  frame.names.clear();
  for (std::size_t i = 0; i < words.size(); i += 3) {
    const std::int64_t count = i + 2 < words.size() ? whole_number(words[i + 2]).value_or(0) : 0;
    if (count < 1)
      context.refuse(properties.data(), "Properties should have a name, a type and a count for each column");
    const auto fields = static_cast<std::size_t>(count);
    if (fields > width - frame.names.size())
      context.refuse(properties.data(), "Properties names more than the {} fields of the first atom", width);
    for (std::size_t field = 0; field < fields; ++field) {
      if (words[i + 1] == "L") frame.logical_fields.push_back(frame.names.size());
      if (words[i] == "pos" && fields == 3) {
        frame.names.emplace_back(1, "xyz"[field]);
      } else if (fields == 1) {
        frame.names.emplace_back(words[i] == "species" ? "element" : words[i]);
      } else {
        frame.names.push_back(fmt::format("{}[{}]", words[i], field));
      }
    }
  }
  frame.names.resize(width);
}

bool is_xyz_array(std::string_view value) {
  const std::vector<std::string_view> items = split_words(value, " ,[]{}");
  const auto is_item = [](std::string_view item) {
    return is_printed_number(item) || parse_bool(spelled_as_bool(item));
  };
  return value.starts_with("_JSON") || (items.size() > 1 && std::ranges::all_of(items, is_item));
}

// `atom x y z charge`
bool is_xyz_header(const std::vector<std::string_view>& words, std::size_t width) {
  static const std::vector<std::string_view> first_names =
      split_words("atom element id label name species symbol type");
  const auto is_first_name = [&](std::string_view name) {
    return words[0].size() == name.size() && strncasecmp(words[0].data(), name.data(), name.size()) == 0;
  };
  return words.size() == width && width > 0 && std::ranges::none_of(words, is_printed_number) &&
         std::ranges::any_of(first_names, is_first_name);
}

// `i = 10, time = 5.000, E = -17.1`
void take_cp2k_values(std::string_view title, XyzFrame& frame) {
  const std::vector<Setting> pairs = settings_in(title, " \t,");
  const auto is_known = [](const Setting& pair) {
    return (pair.key == "i" || pair.key == "time" || pair.key == "E") && is_printed_number(pair.value);
  };
  if (pairs.size() < 2 || pairs.size() > 3 || pairs[0].key != "i" || !std::ranges::all_of(pairs, is_known)) return;
  for (const Setting& pair : pairs) {
    frame.keys.emplace_back(pair.key == "i" ? "step" : pair.key);
    frame.values.push_back({pair.value});
  }
}

}  // namespace

bool is_extended_xyz_title(std::string_view title) {
  const auto is_mark = [](const Setting& pair) { return is_properties_key(pair.key) || pair.key == "Lattice"; };
  return std::ranges::any_of(settings_in(title, " \t"), is_mark);
}

XyzFrame read_xyz_title(const TextContext& context, std::string_view title, std::size_t width) {
  XyzFrame frame{.names = {"element", "x", "y", "z"}};
  frame.names.resize(std::max(width, frame.names.size()));
  if (!is_extended_xyz_title(title)) {
    const std::vector<std::string_view> words = split_words(title, " \t#");
    if (is_xyz_header(words, width)) frame.names.assign(words.begin(), words.end());
    take_cp2k_values(title, frame);
    return frame;
  }
  for (const Setting& pair : settings_in(title, " \t")) {
    if (is_properties_key(pair.key)) {
      name_by_properties(context, pair.value, width, frame);
    } else if (!pair.key.empty() && !is_xyz_array(pair.value)) {
      if (frame.keys.size() == most_xyz_keys)
        fail(Errc::too_large, "{}a frame may have {} values in its title", context.place(title.data()), most_xyz_keys);
      frame.keys.emplace_back(pair.key);
      frame.values.push_back({spelled_as_bool(trimmed(pair.value))});
    }
  }
  return frame;
}

std::string_view spelled_as_bool(std::string_view word) {
  if (word == "T") return "true";
  return word == "F" ? "false" : word;
}

}  // namespace datafs::detail
