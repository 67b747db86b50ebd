#include "datafs/io/archive/stamp.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "datafs/base/hash.hpp"
#include "datafs/io/disk/write_lock.hpp"
#include "datafs/io/format.hpp"
#include "datafs/io/journal/run.hpp"

namespace datafs::detail {
namespace {

// Linux moves its clock for files at least every 10 ms. Some file systems keep only whole or even seconds.
bool is_in_present_tick(Time changed) {
  using namespace std::chrono_literals;
  const bool is_coarse = changed.time_since_epoch() % 1s == 0s;
  return std::chrono::abs(Time::clock::now() - changed) < (is_coarse ? 2050ms : 50ms);
}

void add_to_stamp(DiskStamp& stamp, const struct stat& status) {
  const Time changed(std::chrono::seconds(status.st_ctim.tv_sec) + std::chrono::nanoseconds(status.st_ctim.tv_nsec));
  stamp.hash = mix(mix(mix(stamp.hash, status.st_dev), status.st_ino), static_cast<std::uint64_t>(status.st_size));
  for (const Time time : {changed, time_of(status)}) {
    stamp.hash = mix(stamp.hash, static_cast<std::uint64_t>(time.time_since_epoch().count()));
    stamp.is_settled = stamp.is_settled && !is_in_present_tick(time);
  }
}

bool is_recent_text(const std::string& path, const struct stat& status, std::chrono::seconds patience) {
  return is_recent(time_of(status), patience) && !is_zip_name(path);
}

}  // namespace

DiskStamp stamp_of_file(const std::string& path, std::chrono::seconds patience) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) fail_errno();
  const bool is_link = S_ISLNK(status.st_mode);
  if (is_link && stat(path.c_str(), &status) != 0) fail_errno();
  DiskStamp stamp{.says_all = S_ISREG(status.st_mode),
                  .size = static_cast<std::uint64_t>(status.st_size),
                  .is_recent = is_recent_text(path, status, patience)};
  add_to_stamp(stamp, status);
  if (!is_zip_name(path) && find_format(path) != nullptr) return stamp;

  std::error_code ignored;
  const std::string run = is_link ? fs::canonical(path, ignored).native() : path;
  const bool has_journal = stat((run + ".journal").c_str(), &status) == 0;
  if (has_journal) add_to_stamp(stamp, status);
  stamp.says_all = stamp.says_all && !has_journal && access(hidden_beside(run, "lock").c_str(), F_OK) != 0;
  return stamp;
}

DiskStamp stamp_of_folder(const std::string& path, std::chrono::seconds patience, std::size_t most_entries) {
  DiskStamp stamp;
  std::size_t entries = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator it(path, fs::directory_options::skip_permission_denied, error), end;
       !error && it != end; it.increment(error)) {
    if (++entries > most_entries) {
      const auto now = Time::clock::now().time_since_epoch();
      return {.hash = static_cast<std::uint64_t>(now / std::chrono::seconds(10)), .says_all = false};
    }
    const std::string& entry = it->path().native();
    struct stat status {};
    if (stat(entry.c_str(), &status) != 0) continue;
    stamp.hash = hash_of(entry, stamp.hash);
    add_to_stamp(stamp, status);
    stamp.hash = mix(stamp.hash, is_recent_text(entry, status, patience) && find_format(entry) != nullptr ? 1 : 0);
    if (S_ISDIR(status.st_mode) && it->is_symlink(error)) stamp.says_all = false;
  }
  stamp.says_all = stamp.says_all && !error;
  return stamp;
}

}  // namespace datafs::detail
