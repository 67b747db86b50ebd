#include "datafs/io/json/sidecar.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "datafs/base/text.hpp"
#include "datafs/io/json/json.hpp"
#include "datafs/store/detail/name.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs::detail {
namespace {

std::shared_ptr<const Meta> metadata_in(const Meta& object) {
  const Meta& meta = object["meta"];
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
  if (child.contains("meta")) entry.meta = metadata_in(child);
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

}  // namespace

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

Sidecar parse_sidecar(std::string_view text) {
  JsonWithGaps json(text, 3);  // the top, its children, a child
  const Meta& top = json.top();
  const std::int64_t version = field<std::int64_t>(top, "datafs");
  if (version < 1) fail(Errc::malformed, "there is no format version {}", version);
  check_version(static_cast<std::uint64_t>(version));
  Sidecar sidecar{metadata_in(top), {}};
  const auto& children = field<Meta::List>(top, "children");
  sidecar.entries.reserve(children.size());
  for (const Meta& child : children) sidecar.entries.push_back(parse_entry(json, child));
  return sidecar;
}

}  // namespace datafs::detail
