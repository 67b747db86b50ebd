#include "datafs/base/resources.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "datafs/base/launcher.hpp"

// Null unless the program uses OpenMP.
extern "C" {
[[gnu::weak]] int omp_get_proc_bind();
[[gnu::weak]] int omp_get_num_places();
[[gnu::weak]] int omp_get_place_num_procs(int place);
[[gnu::weak]] void omp_get_place_proc_ids(int place, int* ids);
}

namespace datafs::detail {
namespace {

namespace fs = std::filesystem;

// The first number in a file, or the one after the word `key`. Nothing for "max" and -1, which mean no limit.
std::optional<std::uint64_t> number_in(const fs::path& path, std::string_view key = {}) {
  std::ifstream file(path);
  file.imbue(std::locale::classic());
  for (std::string word; !key.empty() && file >> word && word != key;) continue;
  std::int64_t number = 0;
  if (file >> number && number >= 0) return number;
  return std::nullopt;
}

// The job's cgroups and those above them, in version 2 and in version 1. Some may not exist.
std::vector<fs::path> cgroups(const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string id, controllers, group;
       getline(memberships, id, ':') && getline(memberships, controllers, ':') && getline(memberships, group);) {
    if (!controllers.empty() && (',' + controllers + ',').find(',' + controller + ',') == std::string::npos) continue;
    const fs::path root = fs::path("/sys/fs/cgroup") / controllers;
    for (fs::path below = fs::path(group).relative_path(); !below.empty(); below = below.parent_path())
      folders.push_back(root / below);
    folders.push_back(root);
  }
  return folders;
}

struct MemoryFiles {
  const char* limit;
  const char* used;
  const char* idle_cache;  // in memory.stat
};
constexpr std::initializer_list<MemoryFiles> memory_files = {
    {"memory.max", "memory.current", "inactive_file"},
    {"memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"}};

std::size_t cores_of_quota() {
  std::uint64_t cores = CPU_SETSIZE;
  for (const fs::path& group : cgroups("cpu")) {
    auto quota = number_in(group / "cpu.max");  // "QUOTA PERIOD"
    auto period = number_in(group / "cpu.max", std::to_string(quota.value_or(0)));
    if (!quota) {
      quota = number_in(group / "cpu.cfs_quota_us");
      period = number_in(group / "cpu.cfs_period_us");
    }
    if (quota && period && *period != 0) cores = std::min(cores, (*quota + *period - 1) / *period);
  }
  return std::max<std::size_t>(cores, 1);
}

// Empty unless OpenMP binds its threads.
const cpu_set_t& openmp_cores() {
  static const cpu_set_t all = [] {
    cpu_set_t cores{};
    if (omp_get_num_places == nullptr || omp_get_proc_bind() == 0) return cores;
    for (int place = 0; place < omp_get_num_places(); ++place) {
      std::vector<int> ids(static_cast<std::size_t>(omp_get_place_num_procs(place)));
      omp_get_place_proc_ids(place, ids.data());
      for (const int id : ids) CPU_SET(id, &cores);
    }
    return cores;
  }();
  return all;
}

// As after `mlockall(MCL_FUTURE)`. The kernel refuses to discard a locked page.
bool new_pages_are_locked() {
  void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return true;
  const bool locked = madvise(page, 1, MADV_DONTNEED) != 0;
  munmap(page, 1);
  return locked;
}

}  // namespace

std::uint64_t memory_limit() {
  static const std::uint64_t lowest = [] {
    auto limit = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    for (const fs::path& group : cgroups("memory")) {
      for (const MemoryFiles& files : memory_files)
        limit = std::min(limit, number_in(group / files.limit).value_or(limit));
    }
    return limit;
  }();
  return lowest;
}

std::uint64_t memory_available() {
  std::uint64_t available = number_in("/proc/meminfo", "MemAvailable:").value_or(memory_limit() / 1024) * 1024;
  for (const fs::path& group : cgroups("memory")) {
    for (const MemoryFiles& files : memory_files) {
      const auto limit = number_in(group / files.limit);
      if (!limit) continue;
      std::uint64_t used = number_in(group / files.used).value_or(0);
      used -= std::min(used, number_in(group / "memory.stat", files.idle_cache).value_or(0));
      available = std::min(available, *limit - std::min(used, *limit));
    }
  }
  return available;
}

std::uint64_t memory_share() {
  const std::uint64_t of_job = std::min(memory_limit(), memory_granted().value_or(memory_limit()));
  rlimit data{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_DATA, &data);
  return std::min<std::uint64_t>(of_job / tasks_on_this_machine(), data.rlim_cur);
}

std::size_t usable_cores() {
  // Found under no lock, which a child that is forked meanwhile would inherit.
  static constinit std::atomic<std::size_t> quota = 0;
  if (quota == 0) quota = cores_of_quota();
  cpu_set_t cores = openmp_cores();
  if (CPU_COUNT(&cores) == 0 && sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
  return std::min(quota.load(), static_cast<std::size_t>(CPU_COUNT(&cores)));
}

void use_all_cores() {
  if (CPU_COUNT(&openmp_cores()) != 0) sched_setaffinity(0, sizeof(cpu_set_t), &openmp_cores());
}

std::size_t huge_page_size() {
  static const std::size_t size = number_in("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size").value_or(2 << 20);
  return size;
}

bool address_space_is_scarce() {
  static const bool strict_overcommit = number_in("/proc/sys/vm/overcommit_memory") == 2U;
  rlimit space{};
  rlimit data{};
  getrlimit(RLIMIT_AS, &space);
  getrlimit(RLIMIT_DATA, &data);
  return strict_overcommit || space.rlim_cur != RLIM_INFINITY || data.rlim_cur != RLIM_INFINITY ||
         new_pages_are_locked();
}

}  // namespace datafs::detail
