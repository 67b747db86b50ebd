// YAML as a tree, whose aliases share their nodes.
#pragma once

#include <memory>

#include "datafs/io/format.hpp"

namespace datafs::detail {

struct YamlNode;
using YamlPtr = std::shared_ptr<const YamlNode>;

struct YamlNode {
  enum class Type {
    plain,  ///< A scalar whose text says whether it is a number.
    text,
    sequence,
    mapping,
  };
  using Children = std::vector<std::pair<std::string, YamlPtr>>;

  /// The member of a mapping, or null.
  YamlPtr find(std::string_view key) const;
  /// The element of a sequence, or null.
  YamlPtr at(std::size_t position) const;
  bool is_scalar() const { return type == Type::plain || type == Type::text; }

  Type type = Type::plain;
  std::string text;
  /// In a sequence the keys are empty.
  Children children;
};

/// Each document. Throws `Errc::malformed` with the line, or `Errc::too_large` past the limits in parse.cpp.
YamlNode::Children parse_yaml(std::string_view text);

/// What stands for the Python object that PyYAML has written as `node`. `tag` is what follows "!!python/".
YamlNode python_object(std::string_view tag, YamlNode node);

}  // namespace datafs::detail
