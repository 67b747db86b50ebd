// libyaml's own loader has no limits, so the tree is built here from its events.
#include <yaml.h>

#include <algorithm>
#include <unordered_map>

#include "datafs/formats/yaml/node.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t most_yaml_depth = 64;
constexpr std::size_t most_yaml_bytes = std::size_t{16} << 20;
constexpr std::size_t most_yaml_nodes = 1000000;
constexpr std::size_t most_bytes_by_aliases = std::size_t{1} << 20;

std::string_view yaml_text(const yaml_char_t* text) {
  return text != nullptr ? reinterpret_cast<const char*>(text) : "";
}

class YamlEvents {
 public:
  explicit YamlEvents(std::string_view text) : text_(text) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.data()), text.size());
  }
  YamlEvents(const YamlEvents&) = delete;
  YamlEvents& operator=(const YamlEvents&) = delete;
  ~YamlEvents() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  /// It lasts until the next.
  const yaml_event_t& next() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) != 0) return event_;
    if (parser_.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
    if (parser_.error != YAML_READER_ERROR)
      fail(Errc::malformed, "line {}: it is not YAML: {}", parser_.problem_mark.line + 1, parser_.problem);
    fail(Errc::malformed, "line {}: it is not text in UTF-8, as YAML must be: {}",
         std::ranges::count(text_.substr(0, parser_.problem_offset), '\n') + 1, parser_.problem);
  }
  std::size_t line() const { return event_.start_mark.line + 1; }

 private:
  std::string_view text_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
};

// A node, and its size once its aliases are written out.
struct MeasuredYaml {
  YamlPtr node = std::make_shared<YamlNode>();
  std::size_t bytes = 1;
  std::size_t depth = 0;
};

// Of equal keys the last counts. What `<<` brings in comes first, so that a mapping's own members replace it.
YamlNode::Children with_merges(const YamlNode::Children& members) {
  YamlNode::Children merged;
  std::unordered_map<std::string_view, std::size_t> places;
  const auto set = [&](const std::string& key, const YamlPtr& value) {
    const auto [place, is_new] = places.try_emplace(key, merged.size());
    (is_new ? merged.emplace_back(key, nullptr) : merged[place->second]).second = value;
  };
  const auto set_all = [&](const YamlNode& mapping) {
    if (mapping.type != YamlNode::Type::mapping) return;
    for (const auto& [key, value] : mapping.children) set(key, value);
  };
  const auto is_merge = [](const auto& member) { return member.first == "<<" && !member.second->is_scalar(); };
  for (const auto& member : members) {
    if (!is_merge(member)) continue;
    const YamlNode& source = *member.second;
    set_all(source);
    if (source.type != YamlNode::Type::sequence) continue;
    std::for_each(source.children.rbegin(), source.children.rend(), [&](const auto& one) { set_all(*one.second); });
  }
  for (const auto& member : members) {
    if (!is_merge(member)) set(member.first, member.second);
  }
  return merged;
}

// A key may be a tuple.
std::string key_text(const YamlNode& key) {
  std::string text = key.text;
  for (const auto& [name, part] : key.children) text += (text.empty() ? "" : ",") + key_text(*part);
  return text;
}

class YamlParser {
 public:
  explicit YamlParser(std::string_view text) : events_(text) {}

  YamlNode::Children documents() {
    YamlNode::Children all;
    for (yaml_event_type_t type{}; (type = events_.next().type) != YAML_STREAM_END_EVENT;) {
      if (type == YAML_DOCUMENT_START_EVENT) all.emplace_back("", node(events_.next(), 0).node);
    }
    return all;
  }

 private:
  MeasuredYaml node(const yaml_event_t& event, std::size_t depth) {
    if (++nodes_ > most_yaml_nodes) fail(Errc::too_large, "it has more than {} keys and values", most_yaml_nodes);
    const auto& data = event.data;
    switch (event.type) {
      case YAML_ALIAS_EVENT: return alias(std::string(yaml_text(data.alias.anchor)), depth);
      case YAML_SEQUENCE_START_EVENT:
        return collection(YamlNode::Type::sequence, label(data.sequence_start.anchor, data.sequence_start.tag), depth);
      case YAML_MAPPING_START_EVENT:
        return collection(YamlNode::Type::mapping, label(data.mapping_start.anchor, data.mapping_start.tag), depth);
      default: return scalar(event);
    }
  }

  struct Label {
    std::string anchor, tag;
  };
  // Until its node is whole, an anchor stands for nothing. So an object that refers to itself ends there.
  Label label(const yaml_char_t* anchor, const yaml_char_t* tag) {
    constexpr std::string_view standard = "tag:yaml.org,2002:";
    Label made{std::string(yaml_text(anchor)), std::string(yaml_text(tag))};
    if (made.tag.starts_with(standard)) made.tag.erase(0, standard.size());
    if (!made.anchor.empty()) anchors_[made.anchor] = {};
    return made;
  }

  MeasuredYaml finish(YamlNode made, const Label& label, std::size_t bytes, std::size_t depth) {
    constexpr std::string_view python = "python/";
    if (label.tag.starts_with(python)) made = python_object(label.tag.substr(python.size()), std::move(made));
    MeasuredYaml whole{std::make_shared<YamlNode>(std::move(made)), bytes + label.tag.size() + 1, depth};
    if (!label.anchor.empty()) anchors_[label.anchor] = whole;
    return whole;
  }

  MeasuredYaml scalar(const yaml_event_t& event) {
    const auto& data = event.data.scalar;
    const Label own = label(data.anchor, data.tag);
    const bool is_typed = own.tag == "int" || own.tag == "float" || own.tag == "bool" || own.tag == "null";
    const bool is_plain =
        is_typed || (own.tag != "str" && own.tag != "binary" && data.style == YAML_PLAIN_SCALAR_STYLE);
    return finish({is_plain ? YamlNode::Type::plain : YamlNode::Type::text,
                   std::string(reinterpret_cast<const char*>(data.value), data.length)},
                  own, data.length, 0);
  }

  MeasuredYaml collection(YamlNode::Type type, const Label& own, std::size_t depth) {
    check_depth(depth + 1);
    YamlNode made{type};
    std::size_t bytes = 0;
    std::size_t below = 0;
    const auto take = [&](const yaml_event_t& event) {
      MeasuredYaml child = node(event, depth + 1);
      bytes += child.bytes;
      below = std::max(below, child.depth);
      return std::move(child.node);
    };
    const bool is_mapping = type == YamlNode::Type::mapping;
    const yaml_event_type_t end = is_mapping ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT;
    for (const yaml_event_t* event = &events_.next(); event->type != end; event = &events_.next()) {
      std::string key = is_mapping ? key_text(*take(*event)) : "";
      made.children.emplace_back(std::move(key), take(is_mapping ? events_.next() : *event));
    }
    if (is_mapping) made.children = with_merges(made.children);
    return finish(std::move(made), own, bytes, below + 1);
  }

  MeasuredYaml alias(const std::string& anchor, std::size_t depth) {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end())
      fail(Errc::malformed, "line {}: the alias *{} has no anchor before it", events_.line(), abridged(anchor, 40));
    check_depth(depth + found->second.depth);
    bytes_by_aliases_ += found->second.bytes;
    if (bytes_by_aliases_ > most_bytes_by_aliases)
      fail(Errc::too_large, "line {}: its aliases stand for more than {} MiB", events_.line(),
           most_bytes_by_aliases >> 20);
    return found->second;
  }

  void check_depth(std::size_t depth) const {
    if (depth > most_yaml_depth)
      fail(Errc::too_large, "line {}: it nests more than {} deep", events_.line(), most_yaml_depth);
  }

  YamlEvents events_;
  std::unordered_map<std::string, MeasuredYaml> anchors_;
  std::size_t nodes_ = 0;
  std::size_t bytes_by_aliases_ = 0;
};

}  // namespace

YamlPtr YamlNode::find(std::string_view key) const {
  const auto found = std::ranges::find(children, key, &Children::value_type::first);
  return type == Type::mapping && found != children.end() ? found->second : nullptr;
}

YamlPtr YamlNode::at(std::size_t position) const {
  return type == Type::sequence && position < children.size() ? children[position].second : nullptr;
}

YamlNode::Children parse_yaml(std::string_view text) {
  if (text.size() > most_yaml_bytes) fail(Errc::too_large, "YAML may have at most {} MiB", most_yaml_bytes >> 20);
  return YamlParser(text.empty() ? "" : text).documents();
}

}  // namespace datafs::detail
