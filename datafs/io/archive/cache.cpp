#include "datafs/io/archive/cache.hpp"

#include "datafs/base/resources.hpp"
#include "datafs/io/archive/resolve.hpp"
#include "datafs/io/ranks/job_folder.hpp"
#include "datafs/store/detail/name.hpp"

namespace datafs::detail {
namespace {

// A data file, or a plain folder in which a path such as `run/metrics` finds one. The parts of a job or of a store's
// copy also depend on what lies beside them.
bool stands_alone(const SplitPath& split) {
  if (!split.is_folder) {
    const Format* format = find_format(split.on_disk.native());
    return format != nullptr && format->gives == Kind::directory;
  }
  std::error_code ignored;
  return !split.inner.empty() && !is_in_job(split) && !std::filesystem::exists(split.on_disk / sidecar_name, ignored);
}

}  // namespace

std::shared_ptr<const FileCache::Entry> FileCache::find(const std::string& key) {
  const Clock::time_point now = Clock::now();
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(key);
  if (found == entries_.end()) return nullptr;
  found->second.last_asked = now;
  return found->second.entry;
}

bool FileCache::has_room(std::size_t bytes) {
  constexpr std::chrono::seconds idle(30), between_sweeps(1);
  const Clock::time_point now = Clock::now();
  const std::lock_guard lock(mutex_);
  if (bytes_ + bytes > most_bytes_ && now >= next_sweep_) {
    next_sweep_ = now + between_sweeps;
    std::erase_if(entries_, [&](const auto& held) { return now - held.second.last_asked >= idle; });
    bytes_ = 0;
    for (const auto& held : entries_) bytes_ += held.second.entry->bytes;
  }
  return bytes_ + bytes <= most_bytes_;
}

void FileCache::add(const std::string& key, Entry entry) {
  entry.bytes += sizeof(Held) + sizeof entry + key.size() + entry.origin.size();
  const Held held{std::make_shared<const Entry>(std::move(entry)), Clock::now()};
  const std::lock_guard lock(mutex_);
  if (bytes_ + held.entry->bytes <= most_bytes_ && entries_.emplace(key, held).second) bytes_ += held.entry->bytes;
}

void FileCache::remove(const std::string& key) {
  const std::lock_guard lock(mutex_);
  if (const auto removed = entries_.extract(key)) bytes_ -= removed.mapped().entry->bytes;
}

void Resolver::keep_tables() {
  constexpr std::uint64_t most_bytes = std::uint64_t{512} << 20;
  if (cache_) return;
  cache_ = std::make_shared<FileCache>(std::min(most_bytes, memory_share() / 8));
  read_for_cache();
}

// Counts warnings, and rules out mappings, whose bytes would change with their file.
void Resolver::read_for_cache() {
  warning_count_ = std::make_shared<std::atomic<std::size_t>>();
  before_trail_ = {};
  LoadOptions options = *import_.options;
  options.map = false;
  options.warn = [count = warning_count_, plain = Import(options)](const std::string& message) {
    ++*count;
    plain.warn(message);
  };
  import_.options = std::make_shared<const LoadOptions>(std::move(options));
}

CacheSlot::CacheSlot(Files& files, const std::string& path, std::string_view what) : resolver_(files.resolver()) {
  if (!resolver_.cache_ || resolver_.start_tree_ || resolver_.kept_open(path) != nullptr) return;
  key_ = resolver_.start_folder_.native() + '\0' + path + '\0' + std::string(what);
  if (auto entry = resolver_.cache_->find(key_)) {
    const std::optional<DiskStamp> stamp = sure_stamp(entry->origin, entry->is_folder);
    if (stamp && stamp->hash == entry->hash) {
      entry_ = std::move(entry);
      return;
    }
    resolver_.cache_->remove(key_);
  }
  begin_entry(path);
}

// Nothing either if the resolver reads it otherwise than it now lies on disk.
std::optional<DiskStamp> CacheSlot::sure_stamp(const std::string& origin, bool is_folder) const try {
  constexpr std::size_t most_entries = 200;
  const auto followed = resolver_.followed_.find(origin);
  if (followed != resolver_.followed_.end() && (followed->second.run || followed->second.stamp.is_recent)) return {};
  if (resolver_.open_files_.contains(origin)) return {};
  const DiskStamp stamp =
      is_folder ? stamp_of_folder(origin, resolver_.import_.patience, most_entries) : stamp_of_file(origin, {});
  return stamp.is_settled && stamp.says_all ? std::optional(stamp) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;  // whoever reads it says why
}

// The stamp comes before all reading. So a change in between leaves an entry that is never found.
void CacheSlot::begin_entry(const std::string& path) try {
  const SplitPath split = resolver_.split(path);
  if (!stands_alone(split)) return;
  const std::optional<DiskStamp> stamp = sure_stamp(split.on_disk, split.is_folder);
  if (!stamp) return;
  new_entry_ = {.origin = split.on_disk, .is_folder = split.is_folder, .hash = stamp->hash};
  size_of_origin_ = stamp->size;
  earlier_warnings_ = *resolver_.warning_count_;
  const std::pair now(stamp->hash, earlier_warnings_);
  if (std::exchange(resolver_.before_trail_, now) != now) resolver_.trail_.clear();
} catch (const Error&) {
  return;  // as above
}

bool CacheSlot::can_keep(std::size_t bytes) const {
  return new_entry_ && *resolver_.warning_count_ == earlier_warnings_ && resolver_.cache_->has_room(bytes);
}

void CacheSlot::keep(std::any value, std::size_t bytes) {
  if (!can_keep(bytes)) return;
  new_entry_->value = std::move(value);
  new_entry_->bytes = bytes;
  resolver_.cache_->add(key_, *std::exchange(new_entry_, std::nullopt));
}

}  // namespace datafs::detail
