#include "datafs/live/versions.hpp"

#include <algorithm>

namespace datafs::detail {
namespace {

constexpr std::size_t most_versions = 256;

void add_version(Versions& versions, const Versions::Version& version) {
  std::vector<Versions::Version>& known = versions.known;
  std::erase(known, version);
  known.push_back(version);
  if (known.size() <= most_versions) return;
  const std::size_t oldest = known.front().rows;
  known.erase(known.begin());
  if (!versions.has(oldest)) versions.forgotten_below = oldest + 1;
}

}  // namespace

bool Versions::has(std::size_t rows) const {
  return rows < forgotten_below || std::ranges::count(known, rows, &Version::rows) != 0;
}

std::vector<std::size_t> Versions::lengths(std::optional<pid_t> reader) const {
  std::vector<std::size_t> found;
  for (const Version& version : known) {
    if (!reader || (version.reader == reader && version.reader != 0)) found.push_back(version.rows);
  }
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

void SeenVersions::note_read(std::span<const ValueVersion> values, pid_t reader) {
  const std::lock_guard lock(mutex_);
  for (const ValueVersion& value : values) {
    Entry& entry = entries_.try_emplace(value.id, Entry{value.rewritten}).first->second;
    if (value.rewritten > entry.rewritten) entry = {value.rewritten, {.was_replaced = true}};
    if (value.rewritten == entry.rewritten) add_version(entry.versions, {value.rows, reader});
  }
}

void SeenVersions::note_written(const Pinned& before, std::size_t replaced, const ValueVersion& now) {
  const auto moved = [&](std::size_t rows) {
    return rows >= replaced ? rows - replaced + now.rows : std::min(rows, now.rows);
  };
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_[now.id];
  if (before.id != now.id || entry.rewritten != before.rewritten || replaced == Array::no_row) entry = {};
  entry.rewritten = now.rewritten;
  Versions& versions = entry.versions;
  for (Versions::Version& version : versions.known) version.rows = moved(version.rows);
  if (versions.forgotten_below != 0) versions.forgotten_below = moved(versions.forgotten_below - 1) + 1;
  add_version(versions, {.rows = now.rows, .is_written = true});
}

void SeenVersions::note_appended(const Pinned& before, std::size_t rows) {
  const std::size_t rows_before = before.outline().rows();
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.find(before.id);
  if (entry == entries_.end()) return;
  for (Versions::Version& version : entry->second.versions.known) {
    if (version.is_written && version.rows == rows_before) version.rows = rows;
  }
}

Versions SeenVersions::of(const Pinned& value) const {
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.find(value.id);
  if (entry == entries_.end()) return {};
  return entry->second.rewritten == value.rewritten ? entry->second.versions : Versions{.was_replaced = true};
}

}  // namespace datafs::detail
