// Stores with so many values that they are searched in place of being listed, and that note their steps.
#include "datafs/io/archive.hpp"
#include "datafs/io/journal/job.hpp"
#include "datafs/io/journal/saved_run.hpp"
#include "datafs/log/log.hpp"
#include "datafs/store/detail/transaction.hpp"
#include "tests/support/faulty_disk.hpp"

namespace {

constexpr int many = 2000;

Store many_values() {
  Store store;
  store.set_meta("", "title", "many");
  for (int i = 0; i < many; ++i) store.set(fmt::format("v{}", i), i);
  store.set("τ \"quoted\"", 2.5);
  store.series<int>("gaps").append_missing(2);
  store.append("gaps", 7);
  store.set_meta("gaps", "unit", "m");
  store.write_file("notes.txt", "plain");
  store.set("below/x", "text");
  return store;
}

std::size_t nodes_made(const Dir& dir) { return detail::Access::node(dir).size(); }

struct ManyStats {
  explicit ManyStats(const Dir& dir) : log(dir.dir("log"), {"epoch", "step"}) {
    for (int i = 0; i < many / 10; ++i) stats.push_back(log.stat<double>(fmt::format("s{}", i)));
  }
  void add_row() {
    for (Stat<double>& stat : stats) stat = 1.0;
    log.end("step");
  }

  Log log;
  std::vector<Stat<double>> stats;
};

}  // namespace

TEST_CASE("a few values of a large directory are read without making the others") {
  const Scratch scratch;
  const Store saved = many_values();
  save(saved, scratch / "a.zip", {.compress = GENERATE(false, true)});
  const Store store = load(scratch / "a.zip");
  CHECK(nodes_made(store) == 0);
  CHECK(store.get<int>("v1777") == 1777);
  CHECK(store.get<double>("τ \"quoted\"") == 2.5);
  CHECK(store.read("gaps") == saved.read("gaps"));
  CHECK(store.read_file("notes.txt") == "plain");
  CHECK(store.get<std::string>("below/x") == "text");
  const Status before = store.status("v3");
  CHECK(nodes_made(store) == 6);

  CHECK(differences(saved.pin(), store.pin()).empty());
  CHECK(names(store) == names(saved));
  CHECK(store.status("v3").id == before.id);
  CHECK(load_pinned(scratch / "a.zip/gaps").meta()["unit"] == Meta("m"));
  CHECK(load_pinned(scratch / "a.zip/v5.npy").elements().as<int>() == 5);
  CHECK(differences(saved.pin(), load_pinned(scratch / "a.zip")).empty());
}

TEST_CASE("a directory that has been searched takes every change as a listed one does") {
  const std::vector<std::function<void(const Dir&)>> changes = {
      [](const Dir& dir) { dir.remove("v7"); },
      [](const Dir& dir) { dir.rename("v7", "v9"); },
      [](const Dir& dir) { dir.rename("below", "v7x"); },
      [](const Dir& dir) { dir.set("v7", 70); },
      [](const Dir& dir) { dir.append("gaps", 8); },
      [](const Dir& dir) { dir.set("below/y", 1); },
      [](const Dir& dir) { dir.copy("below", "v7x", CopyOptions::recursive); },
      [](const Dir& dir) {
        dir.reorder("", {"v9", "v7"});
      },
      [](const Dir& dir) { CHECK(!dir.exists("absent")); },
      [](const Dir& dir) { CHECK(error_of([&] { dir.write_file("v8.npy", ""); }).code() == Errc::bad_name); },
      [](const Dir& dir) {
        for (int i = 0; i < many; ++i) REQUIRE(dir.get<int>(fmt::format("v{}", i)) == i);
      }};
  const Scratch scratch;
  save(many_values(), scratch / "a.zip");
  for (const auto& change : changes) {
    CAPTURE(&change - changes.data());
    const Store searched = load(scratch / "a.zip");
    const Store listed = many_values();
    for (const char* path : {"v7", "gaps", "below/x"}) searched.read(path);
    change(searched);
    change(listed);
    CHECK(names(searched) == names(listed));
    CHECK(differences(listed.pin(), searched.pin()).empty());
  }
}

TEST_CASE("damage to a large directory shows as soon as it does in a small one") {
  const Scratch scratch;
  save(many_values(), scratch / "a.zip");
  const auto damaged = [&](std::string_view text, std::size_t offset) {
    std::string bytes = read_bytes(scratch / "a.zip");
    bytes.at(bytes.find(text) + offset) ^= 1;
    write_bytes(scratch / "b.zip", bytes);
    return scratch / "b.zip";
  };
  CHECK(says(error_of([&] { load(damaged("\"v1999\"", 2)); }), "checksum"));
  const std::size_t in_header = 100;
  const Store store = load(damaged("v1777.npy", in_header));
  CHECK(store.get<int>("v1776") == 1776);
  CHECK(says(error_of([&] { store.read("v1777"); }), "checksum"));
}

TEST_CASE("a large run notes its steps after every way of writing its file") {
  const Scratch scratch;
  const fs::path path = scratch / "run.zip";
  const auto says_so = [&](const std::string& steps) {
    CHECK(detail::noted_steps(path) == steps);
    CHECK(detail::log_steps(load_pinned(path)) == steps);
  };
  {
    const Store store;
    ManyStats wide(store);
    Autosave autosave(store, path, {.interval = std::chrono::hours(1)});
    says_so("log: no rows");
    wide.add_row();
    wide.log.end("epoch");
    autosave.checkpoint();
    says_so("log: epoch 0");
    wide.add_row();
    Log(store.dir("other"), {"trial"}).end("trial");
    autosave.flush();
    says_so("log: epoch 1, step 0; other: trial 0");
    store.rename("other", "moved");
    autosave.fold();
    says_so("log: epoch 1, step 0; moved: trial 0");
    store.remove_meta("moved", "log");
    autosave.flush();
    says_so("log: epoch 1, step 0");
    autosave.fail("why");
    says_so("log: epoch 1, step 0");
    CHECK(to_string(run_status(path)) == "failed: why");
  }
  const Store store;
  Autosave autosave(store, path, {.if_exists = IfExists::from_checkpoint, .interval = std::chrono::hours(1)});
  says_so("log: epoch 0");
  autosave.close();
  says_so("log: epoch 0");
  CHECK(run_status(path).state == RunState::finished);
}

TEST_CASE("no fault or crash leaves a note of other steps than the file has", "[one_thread]") {
  const Scratch scratch, after;
  const Store store;
  ManyStats wide(store);
  FaultyDisk disk(scratch.path);
  detail::SavedRun run(store, scratch / "run.zip", {});
  std::size_t notes = 0;
  for (int failing = 0; failing < 12; ++failing) {
    CAPTURE(failing);
    wide.add_row();
    disk.before_step = [step = 0, failing]() mutable { return step++ == failing; };
    bool has_flushed = true;
    try {
      run.flush();
    } catch (const Error&) {
      has_flushed = false;
    }
    for (const FaultyDisk::Files& state : disk.after_crash()) {
      write_bytes(after / "run.zip", state.at("run.zip"));
      const std::string steps = detail::log_steps(load_pinned(after / "run.zip"));
      const std::optional<std::string> noted = detail::noted_steps(after / "run.zip");
      if (has_flushed) CHECK(steps == fmt::format("log: epoch 0, step {}", failing));
      CHECK(noted.value_or(steps) == steps);
      notes += noted ? 1 : 0;
    }
  }
  CHECK(notes > 0);
}
