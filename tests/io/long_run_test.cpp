#include <sys/mman.h>

#include <numeric>
#include <random>
#include <set>
#include <thread>

#include "datafs/io/archive.hpp"
#include "datafs/io/journal/saved_run.hpp"
#include "datafs/query/follow.hpp"
#include "tests/support/faulty_disk.hpp"
#include "tests/support/large.hpp"

namespace {

AutosaveOptions in_little_memory(IfExists if_exists = IfExists::fail) {
  return {.if_exists = if_exists, .interval = std::chrono::hours(1), .memory = 2 << 20};
}

Pinned on_disk(const fs::path& path, bool maps = true) {
  return load_pinned(path, {.map = maps, .warn = [](const std::string& warning) { throw std::logic_error(warning); }});
}

// Quicker than `differences` for large values.
bool are_same(const Pinned& a, Pinned b) {
  b.expand(1);
  if (a.kind != b.kind || a.meta() != b.meta() || a.children.size() != b.children.size()) return false;
  for (std::size_t i = 0; i < a.children.size(); ++i) {
    if (a.children[i].name != b.children[i].name || !are_same(a.children[i], b.children[i])) return false;
  }
  return a.is_directory() || a.elements() == b.elements();
}

std::size_t bytes_in_files(const Array& array) { return detail::size_of(detail::Backing::of(array.bytes())); }

void change_large(const Dir& top, std::mt19937& random) {
  const std::size_t rows = top.status("t/n").shape.front();
  switch (random() % 12) {
    case 0:
      for (const char* name : {"t/n", "t/text"}) top.truncate(name, rows - std::min<std::size_t>(rows, 1700));
      break;
    case 1: top.edit<double>("field")[random() % 300000] += 1; break;
    case 2: top.set("field", Doubles(300000 + random() % 1000, 1)); break;
    case 3: top.copy("t/n", "copy", CopyOptions::overwrite_existing); break;
    case 4: top.set({"small", random() % 5}, random()); break;
    case 5: top.remove_all(random() % 2 == 0 ? "copy" : "small"); break;
    case 6: top.set_meta("t/n", "k", random()); break;
    case 7: top.append("few", 1); break;
    default: add_large_rows(top.dir("t"), random() % 2000);
  }
}

// Counts what is written, and can be full.
class CountingDisk final : public detail::Disk {
 public:
  CountingDisk() { detail::use_disk(this); }
  CountingDisk(const CountingDisk&) = delete;
  CountingDisk& operator=(const CountingDisk&) = delete;
  ~CountingDisk() override { detail::use_disk(nullptr); }
  void write(const detail::Fd& file, std::uint64_t offset, std::string_view bytes) override {
    if (is_full) detail::fail(std::errc::no_space_on_device, "it is full");
    written += bytes.size();
    Disk::write(file, offset, bytes);
  }
  std::atomic<std::size_t> written = 0;
  std::atomic<bool> is_full = false;
};

}  // namespace

TEST_CASE("large values survive any changes, folds, checkpoints and restarts, in and out of memory", "[one_thread]") {
  const Scratch scratch;
  const fs::path path = scratch / "run.zip";
  std::mt19937 random(GENERATE(1, 2));
  Store store;
  add_large_rows(store.dir("t"), 9000);
  store.set("field", Doubles(300000));
  std::optional<detail::SavedRun> run(std::in_place, store, path, in_little_memory());
  run->flush_whole(true);
  Pinned checkpoint = store.pin();
  std::size_t times_in_files = 0;
  for (int round = 0; round < 40; ++round) {
    CAPTURE(round);
    for (auto n = random() % 4; n > 0; --n) change_large(store, random);
    Pinned expected = store.pin();
    const auto action = random() % 10;
    run->flush_whole(action < 2);
    if (action < 2) checkpoint = expected;
    if (action == 2) run->fold();
    if (action == 3 || action == 4) {
      if (random() % 3 == 0) run->close();
      run.reset();
      if (random() % 4 == 0) fold_journal(path);
      store = Store();
      run.emplace(store, path, in_little_memory(action == 3 ? IfExists::resume : IfExists::from_checkpoint));
      if (action == 4) expected = checkpoint;
    }
    REQUIRE(are_same(expected, store.pin()));
    REQUIRE(are_same(expected, on_disk(path, round % 2 == 0)));
    times_in_files += bytes_in_files(store.read("t/n")) != 0 ? 1 : 0;
  }
  CHECK(times_in_files > 15);
}

TEST_CASE("rows leave memory at the same addresses, and some can be read without the rest") {
  const Scratch scratch;
  const Store store;
  Autosave autosave(store, scratch / "run.zip", in_little_memory());
  add_large_rows(store, 10000);
  autosave.flush();
  add_large_rows(store, 1);
  const Array early = store.read("n");
  for (int i = 0; i < 3; ++i) add_large_rows(store, 3000);
  autosave.flush();
  const Array late = store.read("n");
  CHECK(bytes_in_files(late) == late.bytes().size());
  CHECK(late.bytes().data() == early.bytes().data());
  if (GENERATE(false, true)) autosave.close();
  const Table saved = table(on_disk(scratch / "run.zip", false));
  for (const auto& [begin, end] : {std::pair(0, 3), {8100, 8400}, {18990, 19001}, {640, 640}}) {
    for (const char* name : {"n", "text"})
      CHECK(saved.slice(begin, end).column(name) == store.read(name).slice(begin, end));
  }
}

TEST_CASE("another thread takes the fault on the next huge page of a saved value") {
  constexpr std::size_t huge_page = 2 << 20;
  const Scratch scratch;
  const Store store;
  const Autosave autosave(store, scratch / "run.zip", {.interval = std::chrono::hours(1), .memory = 1 << 30});
  store.series<double>("x").append_missing(huge_page);
  const detail::Bytes bytes = store.read("x").bytes();
  char* const end = const_cast<char*>(bytes.data()) + bytes.size();
  char* const next = end + huge_page - reinterpret_cast<std::uintptr_t>(end) % huge_page;
  const auto is_in_memory = [](char* page) {
    unsigned char state = 0;
    return mincore(page, 1, &state) == 0 && (state & 1) != 0;
  };
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!is_in_memory(next) && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  CHECK(is_in_memory(next));
  CHECK(!is_in_memory(next + huge_page));
}

TEST_CASE("a flush writes only what has changed of a large value") {
  const Scratch scratch;
  const Store store;
  store.set("x", Doubles(2000000, 1));
  CountingDisk disk;
  Autosave autosave(store, scratch / "run.zip", in_little_memory());
  const auto written_after = [&](const std::function<void()>& change) {
    change();
    disk.written = 0;
    autosave.flush();
    REQUIRE(are_same(store.pin(), on_disk(scratch / "run.zip")));
    return disk.written.load();
  };
  CHECK(written_after([&] { store.append("x", 2); }) < 1000);
  CHECK(written_after([&] { store.truncate("x", 1999999); }) < 1100000);
  CHECK(written_after([&] { store.edit<double>("x")[5] = 3; }) < 1100000);
  CHECK(written_after([&] { store.set("x", store.get<Doubles>("x")); }) < 1000);
}

TEST_CASE("a large value that is overwritten all the time rests, unless it belongs with others") {
  const Scratch scratch;
  const fs::path path = scratch / "run.zip";
  const Store store;
  store.set("x", Doubles(1 << 20));
  detail::SavedRun run(store, path, in_little_memory());
  const auto saved_after_timed_flush = [&] {
    run.flush({}, true);
    return load(path).read<double>("x")[0];
  };
  class SlowDisk final : public detail::Disk {
    void sync(const detail::Fd& /*file*/) override { std::this_thread::sleep_for(std::chrono::milliseconds(300)); }
  } slow;
  store.set("x", Doubles(1 << 20, 1));
  detail::use_disk(&slow);
  run.flush({}, true);
  detail::use_disk(nullptr);
  store.edit<double>("x")[0] = 2;
  store.append("y", 1);
  CHECK(saved_after_timed_flush() == 1);
  store.remove("y");
  CHECK(saved_after_timed_flush() == 1);
  CHECK(!load(path).exists("y"));
  store.set_all({{"x", Doubles(1 << 20, 3)}, {"z", 3}});
  store.edit<double>("x")[1] = 4;
  CHECK(saved_after_timed_flush() == 3);
}

TEST_CASE("at the bound, a full disk is an error, and nothing is lost") {
  const Scratch scratch;
  const Store store;
  CountingDisk disk;
  AutosaveOptions options = in_little_memory();
  options.on_error = [](const std::exception&) {};
  Autosave autosave(store, scratch / "run.zip", options);
  const auto x = store.series<std::int64_t>("x");
  disk.is_full = true;
  std::int64_t rows = 0;
  const Error error = error_of([&] {
    for (; rows < 1000000; ++rows) x.append(rows);
  });
  CHECK(error.code() == std::errc::no_space_on_device);
  CHECK(says(error, "AutosaveOptions::memory"));
  CHECK((8 * rows > (2 << 20) / 8 && 8 * rows < (2 << 20)));
  disk.is_full = false;
  autosave.flush();
  x.append(rows);
  autosave.flush();
  const auto saved = load(scratch / "run.zip").get<Integers>("x");
  Integers expected(static_cast<std::size_t>(rows) + 1);
  std::iota(expected.begin(), expected.end(), 0);
  CHECK(std::ranges::equal(saved, expected));
}

TEST_CASE("a restated journal keeps its checkpoint, and a follower goes on") {
  const Scratch scratch;
  const fs::path path = scratch / "run.zip";
  const Store store;
  add_large_rows(store.dir("t"), 9000);
  std::optional<detail::SavedRun> run(std::in_place, store, path, in_little_memory());
  Follower follower({.paths = {path / "t"}}, 0);
  follower.poll();
  std::optional<Pinned> checkpoint;
  for (int i = 0; i < 100; ++i) {
    add_large_rows(store.dir("t"), 1);
    store.append({"small", i % 7}, i);
    for (int k = 0; k < 2; ++k) store.set({"state", k}, Doubles(1000, i));
    if (i % 20 == 19) store.remove({"small", i % 7});
    run->flush_whole(i == 10);
    if (i == 10) checkpoint = store.pin();
    run->shorten_journal();
    const Follower::News news = follower.poll();
    REQUIRE((!news.anew && news.rows.column("text") == store.read("t/text").slice(9000 + i, 9001 + i)));
  }
  CHECK(are_same(store.pin(), on_disk(path)));
  const detail::JournalHeader header = detail::Run::for_writer(path).progress().header;
  CHECK(header.restart.offset > detail::JournalProgress::at_first_record(header.snapshot_size, 0).end.offset);
  run.reset();
  const Store resumed;
  run.emplace(resumed, path, in_little_memory(IfExists::from_checkpoint));
  CHECK(are_same(*checkpoint, resumed.pin()));
}

TEST_CASE("set_all sets all or nothing") {
  const Store store;
  store.set("n", 1);
  CHECK(error_of([&] { store.set_all({{"a/b", 1.5}, {"n", "text"}}); }).code() == Errc::wrong_type);
  CHECK(says(error_of([&] { store.set_all({{"n", 2}, {"./n", 3}}); }), "twice"));
  CHECK(text(table(store)) == "n|1|");
  std::jthread writer([&] {
    for (int i = 0; i < 2000; ++i) store.set_all({{"n", static_cast<double>(i)}, {"m", i}});
  });
  int torn = 0;
  for (int i = 0; i < 2000; ++i) {
    const Pinned now = store.pin();
    torn += now.children.size() == 2 && now.children[0].array != now.children[1].array ? 1 : 0;
  }
  CHECK(torn == 0);
}

TEST_CASE("a flush of only the changed nodes is of one instant") {
  const Scratch scratch;
  const Store store;
  detail::SavedRun run(store, scratch / "run.zip", {});
  const detail::SavedRun overlapping(store.dir("0"), scratch / "inner.zip", {});
  std::atomic<bool> stop = false;
  std::jthread writer([&] {
    for (int i = 0; !stop && i < 200000; ++i) store.dir(i % 20).append_row({{"a", i}, {"b", i}});
  });
  int torn = 0;
  for (int i = 0; i < 30; ++i) {
    run.flush();
    Pinned saved = on_disk(scratch / "run.zip");
    saved.expand();
    for (const Pinned& dir : saved.children)
      torn += !dir.children.empty() && dir.children.at(0).outline() != dir.children.at(1).outline() ? 1 : 0;
  }
  stop = true;
  writer.join();
  run.flush();
  CHECK(torn == 0);
  CHECK(are_same(store.pin(), on_disk(scratch / "run.zip")));
}

TEST_CASE("whichever step fails, large values and the checkpoint survive a power cut", "[one_thread]") {
  std::size_t steps = 1;
  for (std::size_t failing = 0; failing <= steps; ++failing) {
    CAPTURE(failing);
    const Scratch scratch;
    std::vector<Pinned> states;
    std::vector<Pinned> checkpoints;
    std::size_t safe = 0;
    std::size_t safe_checkpoint = 0;
    std::set<std::tuple<FaultyDisk::Files, std::size_t, std::size_t>> crashes;
    {
      FaultyDisk disk(scratch.path);
      const Store store;
      detail::SavedRun run(store, scratch / "run.zip", in_little_memory());
      run.flush_whole(true);
      states = checkpoints = {store.pin()};
      std::size_t step = 0;
      const auto crash = [&] {
        for (auto& files : disk.after_crash()) crashes.emplace(std::move(files), safe, safe_checkpoint);
      };
      disk.before_step = [&] {
        if (++step == failing) crash();
        return step == failing;
      };
      for (const char action : std::string("fcfFf")) {
        if (!store.exists("x")) store.set("x", std::vector<std::uint8_t>(1100000, 1));
        if (states.size() == 3) store.truncate("x", 1099990);
        store.series<std::uint8_t>("x").append_rows(std::vector(5000, static_cast<std::uint8_t>(states.size())));
        states.push_back(store.pin());
        if (action == 'c') checkpoints.push_back(states.back());
        const std::size_t before = step;
        try {
          if (action == 'F') run.fold();
          run.flush_whole(action == 'c');
          safe = states.size() - 1;
          if (action == 'c') safe_checkpoint = checkpoints.size() - 1;
        } catch (const Error& error) {
          REQUIRE(error.reason() == "an injected fault");
        }
        if (failing == 0 || (before >= failing && crashes.size() < 8)) crash();
      }
      if (failing == 0) steps = step;
    }
    for (const auto& [files, least, least_checkpoint] : crashes) {
      const Scratch after;
      for (const auto& [name, bytes] : files) write_bytes(after / name, bytes);
      const auto is_among = [](const Pinned& found, std::span<const Pinned> allowed) {
        return std::ranges::any_of(allowed, [&](const Pinned& state) { return are_same(state, found); });
      };
      REQUIRE(is_among(on_disk(after / "run.zip"), std::span(states).subspan(least)));
      const auto kept = detail::Run::for_writer(after / "run.zip").instants().checkpoints;
      REQUIRE((!kept.empty() && is_among(kept.back().tree, std::span(checkpoints).subspan(least_checkpoint))));
    }
  }
  CHECK(steps > 40);
}

TEST_CASE("a damaged byte of a large value is an error, and the other values open") {
  const Scratch scratch;
  const Store store;
  detail::SavedRun run(store, scratch / "run.zip", in_little_memory());
  store.set_all({{"x", Doubles(300000, 1)}, {"y", 2}});
  run.flush();
  std::string bytes = read_bytes(scratch / "run.zip");
  bytes[100000] ^= 1;
  write_bytes(scratch / "bad.zip", bytes);
  for (const bool maps : {false, true}) {
    const Store bad(on_disk(scratch / "bad.zip", maps));
    CHECK(says(error_of([&] { bad.read("x"); }), "checksum"));
    CHECK(bad.get<int>("y") == 2);
  }
}

TEST_CASE("the files of format version 3 open, and go back to their checkpoint") {
  const Scratch scratch;
  fs::copy(fs::path(DATAFS_SOURCE_DIR) / "tests/fixtures/v3", scratch.path);
  const Store whole;
  const Store early;
  fill_long_run(whole, [] {});
  fill_long_run(
      early, [] {}, true);
  for (const char* name : {"closed.zip", "killed.zip"}) {
    CHECK(are_same(whole.pin(), on_disk(scratch / name)));
    const Store resumed;
    const Autosave autosave(resumed, scratch / name, in_little_memory(IfExists::from_checkpoint));
    CHECK(are_same(early.pin(), resumed.pin()));
  }
}

TEST_CASE("a journal of format version 1 resumes, and takes large values") {
  const Scratch scratch;
  fs::copy(fs::path(DATAFS_SOURCE_DIR) / "tests/fixtures/v1", scratch.path);
  const Store store;
  Autosave autosave(store, scratch / "killed.zip", in_little_memory(IfExists::resume));
  CHECK(differences(store.pin(), on_disk(scratch / "stored.zip")).empty());
  add_large_rows(store.dir("large"), 9000);
  autosave.flush();
  CHECK(are_same(store.pin(), on_disk(scratch / "killed.zip")));
}

TEST_CASE("a span of an unchanged value stays valid while others leave memory") {
  const Scratch scratch;
  const Store store;
  store.set_all({{"lent", Doubles(300000, 1)}, {"other", Doubles(300000, 2)}});
  const auto lent = store.get<std::span<const double>>("lent");
  Autosave autosave(store, scratch / "run.zip", in_little_memory());
  autosave.flush();
  CHECK(bytes_in_files(store.read("other")) != 0);
  CHECK(store.read<double>("lent").data() == lent.data());
  store.append("lent", 3);
  autosave.flush();
  CHECK(bytes_in_files(store.read("lent")) != 0);
}

TEST_CASE("rows that are damaged after they have left memory get no new checksum") {
  const Scratch scratch;
  const Store store;
  detail::SavedRun run(store, scratch / "run.zip", in_little_memory());
  store.set("x", Doubles(300000, 1));
  run.flush();
  std::fstream(scratch / "run.zip", std::ios::in | std::ios::out).seekp(100000).write("XXXX", 4);
  CHECK(says(error_of([&] { run.fold(); }), "checksum"));
  CHECK(says(error_of([&] { run.close(); }), "checksum"));
}

TEST_CASE("a killed run that was copied by hard links resumes by itself, and repair keeps its checkpoint") {
  const Scratch scratch;
  fs::copy(fs::path(DATAFS_SOURCE_DIR) / "tests/fixtures/v3", scratch.path);
  fs::create_hard_link(scratch / "killed.zip", scratch / "link.zip");
  fs::create_hard_link(scratch / "killed.zip.journal", scratch / "link.zip.journal");
  const std::string before = read_bytes(scratch / "killed.zip.journal");
  detail::SavedRun(Store(), scratch / "link.zip", in_little_memory(IfExists::from_checkpoint)).flush_whole(true);
  CHECK((read_bytes(scratch / "killed.zip.journal") == before));

  write_bytes(scratch / "killed.zip.journal", before.substr(0, before.size() - 10));
  CHECK(repair_file(scratch / "killed.zip", scratch / "mended.zip").problems.size() == 1);
  const Store resumed;
  const Autosave autosave(resumed, scratch / "mended.zip", in_little_memory(IfExists::from_checkpoint));
  CHECK(resumed.get<int>("state/step") == 1);
}
