#include "datafs/io/json/sidecar.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "datafs/base/text.hpp"
#include "datafs/io/json/json.hpp"
#include "datafs/store/detail/name.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs::detail {
namespace {

std::shared_ptr<const Meta> as_metadata(const Meta& meta) {
  if (!meta.is_null() && !meta.is<Meta::Object>()) fail(Errc::malformed, "\"meta\" is not an object");
  check_meta(meta);
  return meta.empty() ? nullptr : std::make_shared<const Meta>(meta);
}

template <class T>
const T& field(const Meta& object, std::string_view key) {
  const T* value = std::get_if<T>(&object[key].variant());
  if (value == nullptr) fail(Errc::malformed, "\"{}\" is missing, or of the wrong type", key);
  return *value;
}

SidecarEntry parse_entry(JsonWithGaps& json, const Meta& child) {
  SidecarEntry entry{.name = field<std::string>(child, "name")};
  check_name(entry.name);
  if (child.contains("meta")) entry.meta = as_metadata(child["meta"]);
  const auto& type = field<std::string>(child, "type");
  if (type == "directory" || type == "file") {
    entry.kind = type == "file" ? Kind::file : Kind::directory;
    return entry;
  }
  const auto dtype = parse_dtype(type);
  if (!dtype) fail(Errc::malformed, "'{}' has the unknown type \"{}\"", entry.name, type);
  entry.outline.dtype = *dtype;
  for (const Meta& extent : field<Meta::List>(child, "shape")) entry.outline.shape.push_back(extent.as<std::size_t>());
  count_of(entry.outline.shape);
  entry.missing = json.take_gaps(child);
  return entry;
}

constexpr std::size_t shortest_line = 36;

// Reads the text that `write_sidecar` gives. Lines with plain names and no missing rows take a fraction of JSON's time.
// Each function returns whether the text has gone on in that way.
class UsualSidecar {
 public:
  UsualSidecar(std::string_view text, MetaCache* metas) : rest_(text), metas_(metas) {}

  /// `use` gets each entry, and how much of the text was left before it.
  template <class Use>
  bool read(std::shared_ptr<const Meta>& meta, Use use) try {
    if (!take("{\n  \"datafs\": ") || !(take("1") || take("2"))) return false;
    if (!take(",\n  \"meta\": ") || !take_meta(meta) || !take(",\n  \"children\": [")) return false;
    if (rest_ == "]\n}\n") return true;
    do {
      const std::size_t left = rest_.size();
      SidecarEntry entry;
      if (!take_entry(entry)) return false;
      use(entry, left);
    } while (take(","));
    return rest_ == "\n  ]\n}\n";
  } catch (const Error&) {
    return false;
  }

  bool take_entry(SidecarEntry& entry) {
    const std::string_view start = rest_;
    if (take_plain_entry(entry)) return true;
    rest_ = start;
    if (!take("\n    ")) return false;
    const std::string_view line = rest_of_line();
    JsonWithGaps json(line, 1);
    entry = parse_entry(json, json.top());
    return take(line);
  }

 private:
  // Without its comma.
  std::string_view rest_of_line() const {
    const std::string_view line = rest_.substr(0, rest_.find('\n'));
    return line.substr(0, line.size() - (line.ends_with(',') ? 1 : 0));
  }

  [[gnu::always_inline]] bool take(std::string_view text) {
    if (rest_.size() < text.size() || std::memcmp(rest_.data(), text.data(), text.size()) != 0) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  std::string_view take_word() {
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
    const std::string_view word(rest_.begin(), std::ranges::find_if_not(rest_, is_plain));
    rest_.remove_prefix(word.size());
    return word;
  }

  // It goes on to the end of its line, but for a comma and `closing_braces`.
  bool take_meta(std::shared_ptr<const Meta>& meta, std::size_t closing_braces = 0) {
    if (take("{}")) return true;
    std::string_view text = rest_of_line();
    if (!text.starts_with('{')) return false;
    text.remove_suffix(closing_braces);
    rest_.remove_prefix(text.size());
    meta = metas_ != nullptr ? metas_->parse(text) : as_metadata(parse_json(text));
    return true;
  }

  bool take_shape(Shape& shape) {
    if (!take(R"(, "shape": [)")) return false;
    if (take("]")) return true;
    do {
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), shape.emplace_back());
      if (error != std::errc()) return false;
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    } while (take(", "));
    count_of(shape);
    return take("]");
  }

  bool take_plain_entry(SidecarEntry& entry) {
    if (!take("\n    {\"name\": \"")) return false;
    entry.name = take_word();
    if (!take(R"(", "type": ")")) return false;
    check_name(entry.name);
    const std::string_view type = take_word();
    if (!take("\"")) return false;
    if (type == "directory" || type == "file") {
      entry.kind = type == "file" ? Kind::file : Kind::directory;
    } else {
      const std::optional<DType> dtype = parse_dtype(type);
      if (!dtype || !take_shape(entry.outline.shape)) return false;
      entry.outline.dtype = *dtype;
    }
    return (!take(R"(, "meta": )") || take_meta(entry.meta, 1)) && take("}");
  }

  std::string_view rest_;
  MetaCache* metas_;
};

}  // namespace

std::shared_ptr<const Meta> MetaCache::parse(std::string_view text) {
  constexpr std::size_t longest_text = 2048, most_texts = 256;
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || text.size() > longest_text) return as_metadata(parse_json(text));
  if (const auto found = known_.find(text); found != known_.end()) return found->second;
  if (known_.size() == most_texts) known_.clear();
  return known_.emplace(text, as_metadata(parse_json(text))).first->second;
}

std::optional<SidecarIndex> SidecarIndex::of(const Bytes& text, MetaCache* metas) {
  SidecarIndex index;
  index.text_ = text;
  index.lines_.reserve(text.size() / shortest_line);
  bool has_npy_name = false;
  const bool is_usual = UsualSidecar(text.view(), metas).read(index.meta, [&](SidecarEntry& entry, std::size_t left) {
    has_npy_name = has_npy_name || entry.name.ends_with(npy_suffix);
    index.lines_.push_back({std::hash<std::string_view>()(entry.name), text.size() - left});
  });
  return is_usual && !has_npy_name ? std::optional(std::move(index)) : std::nullopt;
}

std::optional<SidecarEntry> SidecarIndex::find(std::string_view name) const {
  const std::size_t hash = std::hash<std::string_view>()(name);
  for (const Line& line : lines_) {
    if (line.hash != hash) continue;
    SidecarEntry entry;
    if (UsualSidecar(text_.view().substr(line.offset), nullptr).take_entry(entry) && entry.name == name) return entry;
  }
  return std::nullopt;
}

Sidecar sidecar_of(const Pinned& dir) {
  Sidecar sidecar{dir.shared_meta, {}};
  sidecar.entries.reserve(dir.children.size());
  for (const Pinned& child : dir.children) {
    SidecarEntry& entry = sidecar.entries.emplace_back(SidecarEntry{child.name, child.kind});
    if (!child.is_directory()) entry.meta = child.shared_meta;
    if (child.kind != Kind::value) continue;
    entry.outline = child.outline();
    std::size_t allowance = SavedGaps::affordable_ranges;
    entry.missing = SavedGaps::of(gaps_of(child), allowance);
  }
  return sidecar;
}

std::string write_sidecar(const Sidecar& sidecar) {
  int version = 1;
  for (const SidecarEntry& entry : sidecar.entries) version = std::max(version, entry.missing.format_version());
  std::string out = fmt::format("{{\n  \"datafs\": {},\n  \"meta\": {},\n  \"children\": [", version,
                                sidecar.meta ? to_json(*sidecar.meta) : "{}");
  for (const SidecarEntry& entry : sidecar.entries) {
    append_json_string(out += &entry == sidecar.entries.data() ? "\n    {\"name\": " : ",\n    {\"name\": ",
                       entry.name);
    out.append(R"(, "type": ")")
        .append(entry.kind == Kind::value ? to_string(entry.outline.dtype) : to_string(entry.kind)) += '"';
    if (entry.kind == Kind::value) out += fmt::format(R"(, "shape": [{}])", fmt::join(entry.outline.shape, ", "));
    if (!entry.missing.empty()) entry.missing.append_json(out += R"(, "missing": )");
    if (entry.meta) append_json(out += R"(, "meta": )", *entry.meta);
    out += '}';
  }
  return out += sidecar.entries.empty() ? "]\n}\n" : "\n  ]\n}\n";
}

void check_version(std::uint64_t version) {
  if (version > format_version) {
    fail(Errc::unsupported, "it has format version {}, and this datafs reads up to version {}; use a newer datafs",
         version, format_version);
  }
}

Sidecar parse_sidecar(std::string_view text, MetaCache* metas) {
  Sidecar usual;
  usual.entries.reserve(std::min<std::size_t>(text.size() / shortest_line, 1024));
  const auto add = [&](SidecarEntry& entry, std::size_t) { usual.entries.push_back(std::move(entry)); };
  if (UsualSidecar(text, metas).read(usual.meta, add)) return usual;
  JsonWithGaps json(text, 3);  // the top, its children, a child
  const Meta& top = json.top();
  const std::int64_t version = field<std::int64_t>(top, "datafs");
  if (version < 1) fail(Errc::malformed, "there is no format version {}", version);
  check_version(static_cast<std::uint64_t>(version));
  Sidecar sidecar{as_metadata(top["meta"]), {}};
  const auto& children = field<Meta::List>(top, "children");
  sidecar.entries.reserve(children.size());
  for (const Meta& child : children) sidecar.entries.push_back(parse_entry(json, child));
  return sidecar;
}

}  // namespace datafs::detail
