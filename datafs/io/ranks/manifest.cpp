#include "datafs/io/ranks/manifest.hpp"

#include <fnmatch.h>

#include "datafs/io/disk/reader.hpp"
#include "datafs/io/json/sidecar.hpp"
#include "datafs/io/text.hpp"

namespace datafs::detail {
namespace {

JobStretch stretch_from(const Meta& entry) try {
  JobStretch stretch{entry["number"].as<int>(), entry["ranks"].as<int>()};
  if (entry.contains("checkpoint")) stretch.checkpoint = entry["checkpoint"].as<std::uint64_t>();
  return stretch;
} catch (const Error&) {
  fail(Errc::malformed, "a stretch in {} lacks its number or its count of ranks", manifest_name);
}

}  // namespace

std::string JobStretch::file_of(int rank) const {
  return number == 1 ? fmt::format("rank-{}.zip", rank) : fmt::format("rank-{}.{}.zip", rank, number);
}

Manifest parse_manifest(std::string_view text) {
  constexpr int most_ranks = 1 << 24;
  const Meta whole = parse_json(text);
  if (!whole["datafs"].is<std::int64_t>() || !whole["stretches"].is<Meta::List>())
    fail(Errc::malformed, "{} lacks its version or its stretches", manifest_name);
  if (const auto version = whole["datafs"].as<std::int64_t>(); version > format_version)
    fail(Errc::unsupported, "it has format version {}, and this datafs reads up to {}", version, format_version);
  Manifest manifest;
  for (const Meta& entry : whole["stretches"].list()) {
    const JobStretch stretch = stretch_from(entry);
    const bool follows = manifest.empty() || (manifest.back().checkpoint && manifest.back().number < stretch.number);
    if (!follows || stretch.number < 1)
      fail(Errc::malformed, "the stretches in {} do not follow each other", manifest_name);
    if (stretch.ranks < 1 || stretch.ranks > most_ranks)
      fail(Errc::malformed, "a stretch in {} has {} ranks", manifest_name, stretch.ranks);
    manifest.push_back(stretch);
  }
  return manifest;
}

std::string to_text(const Manifest& manifest) {
  Meta::List stretches;
  for (const JobStretch& stretch : manifest) {
    stretches.emplace_back(Meta::Object{{"number", stretch.number}, {"ranks", stretch.ranks}});
    if (stretch.checkpoint) stretches.back().set("checkpoint", *stretch.checkpoint);
  }
  return to_json(Meta::Object{{"datafs", format_version}, {"stretches", std::move(stretches)}}) + '\n';
}

std::optional<Manifest> read_manifest(const fs::path& folder) {
  const fs::path path = folder / manifest_name;
  if (std::error_code ignored; !fs::exists(path, ignored)) return std::nullopt;
  return doing("read", path.string(), [&] { return parse_manifest(Reader::at(path).all().view()); });
}

void write_manifest(const fs::path& folder, const Manifest& manifest) {
  Replacement file(folder / manifest_name);
  file.sink().write(to_text(manifest));
  file.publish();
}

bool is_rank_file_name(std::string_view name) {
  return fnmatch("rank-+([0-9])?(.+([0-9])).zip", std::string(name).c_str(), FNM_EXTMATCH) == 0;
}

}  // namespace datafs::detail
