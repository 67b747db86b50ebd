// A job whose power fails again and again, so that only some of its unsynced pages are found afterwards.
#include <random>

#include "datafs/io/journal/saved_run.hpp"
#include "tests/support/faulty_disk.hpp"
#include "tests/support/large.hpp"

namespace {

constexpr std::size_t rows_of_step = 60, steps_of_job = 24;

// Sets `flushed` to the rows that are promised to be on disk.
void run_restartable_job(const fs::path& path, std::size_t& flushed) {
  const Store store;
  const auto rows = [&] { return store.exists("t/n") ? store.status("t/n").shape.front() : 0; };
  const std::size_t before = std::exchange(flushed, 0);
  detail::SavedRun run(store, path, {.if_exists = IfExists::from_checkpoint, .memory = 1 << 20});
  REQUIRE(rows() >= before / (4 * rows_of_step) * (4 * rows_of_step));
  flushed = rows();
  for (std::size_t step = rows() / rows_of_step + 1; step <= steps_of_job; ++step) {
    add_large_rows(store.dir("t"), rows_of_step);
    store.set("state", Doubles(2500, static_cast<double>(step)));
    run.flush_whole(step % 4 == 0);
    flushed = rows();
    if (step % 10 == 0) run.fold({}, step == 10);
  }
  run.close();
}

// Returns what the disk has once the power has failed at that step, or nothing if the job ends first.
std::optional<FaultyDisk::Files> run_until_power_fails(const FaultyDisk::Files& files, std::size_t last_step,
                                                       std::mt19937& random, std::size_t& flushed,
                                                       std::string& result) {
  const Scratch scratch;
  FaultyDisk disk(scratch.path);
  for (const auto& [name, bytes] : files) {
    const detail::Fd file = detail::disk().create(scratch / name);
    detail::disk().write(file, 0, bytes);
    detail::disk().sync(file);
  }
  detail::disk().sync_folder(scratch.path);
  std::optional<FaultyDisk::Files> found;
  disk.before_step = [&, step = std::size_t{0}]() mutable {
    if (++step == last_step) found = disk.after_crash().at(1 + random() % 4);
    return found.has_value();
  };
  try {
    run_restartable_job(scratch / "run.zip", flushed);
    result = read_bytes(scratch / "run.zip");
  } catch (const Error& error) {
    REQUIRE(error.reason() == "an injected fault");
  }
  return found;
}

}  // namespace

TEST_CASE("power cuts lose no flushed row, and the restarted run ends with the same bytes", "[one_thread]") {
  const char* asked = std::getenv("DATAFS_KILLS");
  const int wanted = asked != nullptr ? std::stoi(asked) : 100;
  const Scratch scratch;
  std::size_t flushed = 0;
  run_restartable_job(scratch / "whole.zip", flushed);
  const Store whole = load(scratch / "whole.zip");
  std::mt19937 random(1);
  for (int cuts = 0; cuts < wanted;) {
    FaultyDisk::Files files;
    std::string result;
    flushed = 0;
    while (const auto found = run_until_power_fails(files, 1 + random() % 150, random, flushed, result)) {
      ++cuts;
      CAPTURE(cuts, flushed);
      files = *found;
      REQUIRE((files.contains("run.zip") || flushed == 0));
      if (flushed == 0) continue;
      write_bytes(scratch / "found.zip", files["run.zip"]);
      const Store run = load(scratch / "found.zip", {.warn = [](const std::string& warning) { FAIL(warning); }});
      const std::size_t rows = run.read("t/n").rows();
      REQUIRE(rows >= flushed);
      for (const char* name : {"t/n", "t/text"}) REQUIRE(run.read(name) == whole.read(name).slice(0, rows));
      REQUIRE(run.read<double>("state").back() * rows_of_step == static_cast<double>(rows));
    }
    REQUIRE((result == read_bytes(scratch / "whole.zip")));
  }
}
