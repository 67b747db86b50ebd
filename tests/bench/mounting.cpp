// Ordinary tools on a mount. Each run has a new mount, so that the kernel has cached nothing of it.
#include <unistd.h>

#include "datafs/io/io.hpp"
#include "tests/bench/job.hpp"

#if WITH_MOUNT
#include "datafs/mount.hpp"

namespace bench {
namespace {

// A command that prints the check, given a folder.
using Tool = std::string (*)(const std::string&);

fs::path in_memory(std::string_view name) { return fmt::format("/dev/shm/datafs-bench-{}-{}", getpid(), name); }

std::shared_ptr<fs::path> removed_later(const fs::path& folder) {
  return {new fs::path(folder), [](fs::path* path) {
            fs::remove_all(*path);
            delete path;
          }};
}

std::string read_all(const std::string& folder) {
  return fmt::format("cat {0}/*.npy >/dev/null && tail -c 8 {0}/v0.npy | od -An -t f8", folder);
}
std::string copy_all(const std::string& folder) {
  return fmt::format("cp {0}/*.npy {1} && tail -c 8 {1}/v0.npy | od -An -t f8", folder, in_memory("copies").string());
}
std::string list_all(const std::string& folder) { return fmt::format("ls -lR {} | grep -c npy", folder); }

Result use(Tool tool, const std::string& folder) {
  const auto copies = removed_later(in_memory("copies"));
  fs::create_directory(*copies);
  return timed([&] { return std::stod(shell(tool(folder))); });
}

Side mounted(Tool tool, const std::string& mount, const std::string& unmount) {
  return [=]() -> std::optional<Result> {
    if (shell(fmt::format("command -v {} || true", mount.substr(0, mount.find(' ')))).empty()) return std::nullopt;
    shell(fmt::format("mkdir -p mounted && {} input.zip mounted", mount));
    const std::unique_ptr<const std::string, void (*)(const std::string*)> guard(
        &unmount, [](const std::string* command) { shell(*command + " mounted"); });
    return use(tool, "mounted");
  };
}

Side ours(Tool tool, std::string_view options) {
  return mounted(tool, fmt::format("{} mount {}", PROGRAM, options), PROGRAM " unmount");
}

Peer archivemount(Tool tool) { return {"archivemount", mounted(tool, "archivemount -o readonly", "fusermount3 -u")}; }

// Also leaves the store as input.zip.
Peer tmpfs(Tool tool, const Store& store, double target) {
  save(store, "input.zip");
  const auto folder = removed_later(in_memory("input"));
  save(store, *folder);
  return {"tmpfs", [=] { return use(tool, *folder); }, target};
}

Store large_values(std::size_t scale) {
  Store store;
  for (std::size_t i = 0; i < 256 * scale; ++i) store.set(fmt::format("v{}", i), normal_numbers(1 << 17, i));
  return store;
}

Side live(Tool tool, const Dir& dir) {
  return [=] {
    const Mount mount(dir, "live");
    return use(tool, "live");
  };
}

}  // namespace

std::vector<Job> mount_jobs() {
  return {
      {"cat", "`cat` 256 values of 1 MiB from a mounted snapshot",
       [](std::size_t scale) -> Sides {
         return {ours(read_all, ""), {tmpfs(read_all, large_values(scale), 2), archivemount(read_all)}};
       }},
      {"cat-live", "the same from a live store",
       [](std::size_t scale) -> Sides {
         const Store store = large_values(scale);
         return {live(read_all, store), {tmpfs(read_all, store, 2)}};
       }},
      {"cp", "`cp` those values from a mounted snapshot to tmpfs",
       [](std::size_t scale) -> Sides {
         return {ours(copy_all, ""), {tmpfs(copy_all, large_values(scale), 2)}};
       }},
      {"cp-live", "the same from a live store",
       [](std::size_t scale) -> Sides {
         const Store store = large_values(scale);
         return {live(copy_all, store), {tmpfs(copy_all, store, 2)}};
       }},
      {"ls", "`ls -lR` of a mounted snapshot of 100,000 values, `--no-xattrs`",
       [](std::size_t scale) -> Sides {
         return {ours(list_all, "--no-xattrs"),
                 {tmpfs(list_all, small_values(100000 * scale), 2), archivemount(list_all)}};
       }},
      {"ls-xattrs", "the same with extended attributes",
       [](std::size_t scale) -> Sides {
         return {ours(list_all, ""), {tmpfs(list_all, small_values(100000 * scale), 0)}};
       }},
      {"ls-live", "the same of a live store",
       [](std::size_t scale) -> Sides {
         const Store store = small_values(100000 * scale);
         return {live(list_all, store), {tmpfs(list_all, store, 2.5)}};
       }},
  };
}

}  // namespace bench

#else

std::vector<bench::Job> bench::mount_jobs() { return {}; }

#endif
