#include "datafs/io/autosave.hpp"

#include <future>
#include <random>
#include <set>
#include <thread>

#include "datafs/io/archive.hpp"
#include "datafs/io/journal/saved_run.hpp"
#include "tests/support/faulty_disk.hpp"
#include "tests/support/sample.hpp"

namespace {

const AutosaveOptions by_hand = {.interval = std::chrono::hours(1)};
const AutosaveOptions resuming = {.if_exists = IfExists::resume, .interval = std::chrono::hours(1)};
const LoadOptions strictly = {.warn = [](const std::string& warning) { throw std::logic_error(warning); }};

// One of every kind of change, by turns.
void change(const Dir& top, unsigned turn) {
  const std::string name(1, static_cast<char>('a' + turn / 11 % 3));
  std::error_code ignored;
  switch (turn % 11) {
    case 0: top.set({name, "scalar"}, turn); break;
    case 1: top.series<int>({name, "gaps"}).append_missing(); break;
    case 2: top.set_meta("", name, turn); break;
    case 3: top.rename(name, "moved", ignored); break;
    case 4: top.remove_all("moved/gaps"); break;
    case 5: top.write_file({name, "file"}, std::to_string(turn)); break;
    case 6: top.reorder("", {"rows"}); break;
    case 7: top.append({name, "scalar"}, turn); break;
    case 8: top.copy("rows", {"copy" + name}, CopyOptions::overwrite_existing); break;
    case 9: top.series<int>({name, "gaps"}).truncate(1); break;
    default: top.append({name, "gaps"}, 1); top.set_meta({name, "gaps"}, "k", turn);
  }
  top.dir("rows").append_row({{"n", turn}, {"s", name}});
}

// Which of `states` is on disk.
std::optional<std::size_t> state_in(const fs::path& zip, const std::vector<Pinned>& states,
                                    const LoadOptions& options) {
  const Pinned found = load(zip, options).pin();
  const auto read_all = [](const auto& self, const Pinned& node) -> void {
    if (!node.is_directory()) node.elements();
    for (const Pinned& child : node.children) self(self, child);
  };
  read_all(read_all, found);
  for (std::size_t i = states.size(); i-- > 0;) {
    if (differences(states[i], found).empty()) return i;
  }
  return std::nullopt;
}

}  // namespace

TEST_CASE("after every flush, the file holds exactly the store") {
  const Scratch scratch;
  const Store store;
  store.dir("rows");
  Autosave autosave(store, scratch / "run.zip", by_hand);
  std::mt19937 random(GENERATE(1, 2));
  for (int round = 0; round < 120; ++round) {
    for (auto n = random() % 4; n > 0; --n) change(store, static_cast<unsigned>(random() % 1000));
    if (round % 25 == 24) {
      autosave.fold();
    } else {
      autosave.flush();
    }
    REQUIRE(differences(store.pin(), load_pinned(scratch / "run.zip", strictly)).empty());
  }
  autosave.close();
  save(store, scratch / "direct.zip");
  CHECK((read_bytes(scratch / "run.zip") == read_bytes(scratch / "direct.zip")));
  CHECK(std::distance(fs::directory_iterator(scratch.path), {}) == 2);
  CHECK(says(error_of([&] { autosave.flush(); }), "closed"));
}

TEST_CASE("under guards, flushes and folds keep each guarded value at a version that it has had") {
  const Scratch scratch;
  const Store store;
  store.dir("rows");
  store.set("guarded/w", {0, 0});
  detail::SavedRun run(store, scratch / "run.zip", by_hand);
  std::mt19937 random(GENERATE(1, 2));
  std::optional<Edit<int>> guard;
  Array unguarded = store.read("guarded/w");
  int least = 0;
  for (int round = 1; round < 150; ++round) {
    for (auto n = random() % 3; n > 0; --n) change(store, static_cast<unsigned>(random() % 1000));
    if (random() % 3 == 0) {
      guard.reset();
      if (random() % 2 == 0) store.series<int>("guarded/w").append_missing();
      unguarded = store.read("guarded/w");
      if (random() % 4 != 0) guard.emplace(store.edit<int>("guarded/w"))[0] = round;
    }
    if (random() % 5 == 0) {
      run.fold();
    } else {
      run.flush();
    }
    const Store saved = load(scratch / "run.zip", strictly);
    REQUIRE(saved.read("guarded/w") == unguarded);
    REQUIRE(differences(store.pin("rows"), saved.pin("rows")).empty());
    least = saved.read<int>("guarded/w")[0];
  }
  CHECK(least > 100);
}

TEST_CASE("a flush that waits for a guard does not hold up the timed ones") {
  const Scratch scratch;
  const Store store;
  store.set("w", {1.0});
  Autosave autosave(store, scratch / "run.zip", {.interval = std::chrono::milliseconds(2)});
  std::optional guard(store.edit<double>("w"));
  (*guard)[0] = 2;
  auto flushed = std::async(std::launch::async, [&] { autosave.flush(); });
  CHECK(flushed.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout);
  store.append("x", 1);
  for (int tries = 0; tries < 2000 && !load(scratch / "run.zip").exists("x"); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  CHECK(load(scratch / "run.zip").exists("x"));
  guard.reset();
  flushed.get();
  CHECK(load(scratch / "run.zip", strictly).get<double>("w") == 2);
}

TEST_CASE("an Autosave that was moved from says so") {
  const Scratch scratch;
  std::vector<Autosave> autosaves;
  autosaves.emplace_back(Store(), scratch / "run.zip", by_hand);
  const Autosave other = std::move(autosaves.front());
  CHECK(says(error_of([&] { autosaves.front().flush(); }), "moved from"));
}

TEST_CASE("a flush adds only what has changed") {
  const Scratch scratch;
  const Store store;
  store.set("big", Doubles(100000));
  Autosave autosave(store, scratch / "run.zip", by_hand);
  const auto before = fs::file_size(scratch / "run.zip");
  store.append("big", 1);
  store.set_meta("big", "unit", "mV");
  store.rename("big", "renamed");
  autosave.flush();
  CHECK(fs::file_size(scratch / "run.zip") - before < 30000);
  const auto guard = store.edit<double>("renamed");
  CHECK(error_of([&] { autosave.flush(); }).code() == Errc::guarded);
}

TEST_CASE("an existing file is kept unless an option says otherwise, and has one writer") {
  const Scratch scratch;
  const fs::path path = scratch / "run.zip";
  const Store first;
  fill_sample(first);
  std::optional<Autosave> autosave(std::in_place, first, path, by_hand);
  CHECK(error_of([&] { save(Store(), path); }).code() == std::errc::device_or_resource_busy);
  autosave.reset();
  CHECK(says(error_of([&] { const Autosave refused(Store(), path); }), "IfExists::resume or IfExists::replace"));
  const Store with_log;
  const Log early(with_log.dir("log"), {"epoch", "trial"});
  CHECK(says(error_of([&] { const Autosave refused(with_log, path, resuming); }), "open it after the Autosave"));

  const Store second;
  CHECK(autosave.emplace(second, path, resuming).resumed());
  CHECK(differences(first.pin(), second.pin()).empty());
  CHECK(Log(second.dir("log"), {"epoch", "trial"}).counter("epoch") == 3);
  second.append("log/trial/hits", 1);
  autosave->flush();
  CHECK(differences(second.pin(), load_pinned(path, strictly)).empty());
  autosave.reset();
  autosave.emplace(Store(), path, AutosaveOptions{.if_exists = IfExists::replace});
  CHECK(load(path, strictly).is_empty());
}

TEST_CASE("flushes go on during a fold") {
  class SlowDisk final : public detail::Disk {
   public:
    detail::Fd create(const fs::path& path) override {
      if (path.filename() == ".run.zip.tmp") {
        entered.set_value();
        proceed.get_future().wait();
      }
      return Disk::create(path);
    }
    std::promise<void> entered;
    std::promise<void> proceed;
  } disk;
  const Scratch scratch;
  const Store store;
  Autosave autosave(store, scratch / "run.zip", by_hand);
  store.append("x", 1);
  detail::use_disk(&disk);
  std::thread folding([&] { autosave.fold(); });
  disk.entered.get_future().wait();
  store.append("x", 2);
  autosave.flush();
  CHECK(load(scratch / "run.zip", strictly).get<Integers>("x") == Integers{1, 2});
  disk.proceed.set_value();
  folding.join();
  detail::use_disk(nullptr);
  CHECK(load(scratch / "run.zip", strictly).get<Integers>("x") == Integers{1, 2});
}

TEST_CASE("a reader that races flushes and folds loses and doubles no row") {
  const Scratch scratch;
  const Store store;
  store.series<int>("x");
  Autosave autosave(store, scratch / "run.zip", {.interval = std::chrono::milliseconds(1), .fold_above = 1});
  std::atomic<int> flushed = 0;
  std::atomic<bool> has_seen_enough = false;
  std::thread writer([&] {
    for (int i = 0; !has_seen_enough; flushed = ++i) {
      store.append("x", i);
      autosave.flush();
    }
  });
  int faults = 0;
  std::set<std::uintmax_t> snapshots;
  for (int least = 0; least < 300 || (snapshots.size() < 3 && least < 30000); least = flushed) {
    const auto x = load(scratch / "run.zip", strictly).get<std::vector<int>>("x");
    faults += static_cast<int>(x.size()) < least;
    for (std::size_t i = 0; i < x.size(); ++i) faults += x[i] != static_cast<int>(i);
    snapshots.insert(detail::Run::for_writer(scratch / "run.zip").progress().header.snapshot_size);
  }
  has_seen_enough = true;
  writer.join();
  CHECK(faults == 0);
  CHECK(snapshots.size() >= 3);
}

TEST_CASE("whichever step fails, and whenever the power does, the last flush survives") {
  const bool keeps_failing = GENERATE(false, true);
  std::size_t steps = 1;
  for (std::size_t failing = 0; failing <= steps; ++failing) {
    CAPTURE(keeps_failing, failing);
    const Scratch scratch;
    const fs::path path = scratch / "run.zip";
    std::vector<Pinned> states;
    std::optional<std::size_t> safe;
    std::set<std::pair<FaultyDisk::Files, std::optional<std::size_t>>> crashes;
    std::size_t step = 0;
    std::size_t errors = 0;
    {
      FaultyDisk disk(scratch.path);
      const auto crash = [&] {
        for (auto& files : disk.after_crash()) crashes.emplace(std::move(files), safe);
      };
      disk.before_step = [&] {
        ++step;
        if (failing == 0 || step == failing) crash();
        return failing != 0 && (keeps_failing ? step >= failing : step == failing);
      };
      Store store;
      store.dir("rows");
      const auto attempt = [&](const std::function<void()>& work) {
        states.push_back(store.pin());
        try {
          work();
          safe = states.size() - 1;
        } catch (const Error& error) {
          REQUIRE(error.reason() == "an injected fault");
          ++errors;
        }
        crash();
      };
      std::optional<detail::SavedRun> run;
      unsigned turn = 0;
      // Two runs, the first ending as if killed; then a close, and a plain save over a killed run.
      for (const char action : std::string("offFfofFcofs")) {
        if (action == 'o' || action == 's') run.reset();
        if (action == 'o' && fs::exists(path)) {
          Store resumed;
          try {
            run.emplace(resumed, path, resuming);
            store = std::move(resumed);
          } catch (const Error&) {
            ++errors;
          }
          crash();
          continue;
        }
        change(store, turn++);
        if (action == 'o') attempt([&] { run.emplace(store, path, resuming); });
        if (action == 's') attempt([&] { save(store, path); });
        if (action == 'f' && run) attempt([&] { run->flush(); });
        if (action == 'F' && run) attempt([&] { run->fold(); });
        if (action == 'c' && run) attempt([&] { run->finish(); });
      }
    }
    if (failing == 0) steps = step;
    REQUIRE((errors != 0) == (failing != 0));
    const Scratch after;
    for (const auto& [files, least] : crashes) {
      fs::remove(after / "run.zip");
      for (const auto& [name, bytes] : files) write_bytes(after / name, bytes);
      if (!least && !files.contains("run.zip")) continue;
      const auto state = state_in(after / "run.zip", states, strictly);
      REQUIRE((state && state >= least));
      const detail::Reader file(detail::SharedFile::at(after / "run.zip"));
      REQUIRE((detail::read_comment(file).value().ends_file && detail::read_listing(file).count != 0));
    }
  }
  CHECK(steps > 80);
}

TEST_CASE("every truncation and flipped byte gives the right data, a reported earlier state, or an error",
          "[one_thread]") {
  const Scratch scratch;
  const Store store;
  store.dir("rows");
  change(store, 1);
  Autosave autosave(store, scratch / "run.zip", {.interval = std::chrono::hours(1), .compress = GENERATE(false, true)});
  std::vector<Pinned> states = {store.pin()};
  for (const unsigned turn : {10, 5}) {
    change(store, turn);
    autosave.flush();
    states.push_back(store.pin());
  }
  const Scratch copy;
  std::array<std::size_t, 3> outcomes{};
  save(store, scratch / "plain.zip");
  for (const std::string name : {"run.zip", "plain.zip"}) {
    fs::copy(scratch.path, copy.path, fs::copy_options::overwrite_existing | fs::copy_options::recursive);
    const std::string whole = read_bytes(scratch / name);
    for (std::size_t i = 0; i < 3 * whole.size(); ++i) {
      const std::size_t at = i / 3;
      if (at % 61 != 0 && whole.find_first_not_of('\0', at - std::min<std::size_t>(at, 8)) > at + 8)
        continue;  // a hole
      std::string bytes = whole;
      if (i % 3 == 0) {
        bytes.resize(at);
      } else {
        bytes[at] = static_cast<char>(bytes[at] ^ (i % 3 == 1 ? 1 : 0xFF));
      }
      fs::remove(copy / name);
      write_bytes(copy / name, bytes);
      bool reported = false;
      try {
        const auto state = state_in(copy / name, states, {.warn = [&](const std::string&) { reported = true; }});
        // A file that ends where it once ended is a copy from that time.
        const bool is_earlier_copy = i % 3 == 0 && at % 4096 == 4089;
        if (!state || (state != 2 && !reported && !is_earlier_copy))
          FAIL(name << ", change " << i % 3 << " at byte " << at);
        ++outcomes.at(state == 2 ? 0 : 1);
      } catch (const Error&) {
        ++outcomes[2];
      }
    }
  }
  CHECK(std::ranges::min(outcomes) > 100);
}

TEST_CASE("the files of format version 1 open") {
  const fs::path fixtures = fs::path(DATAFS_SOURCE_DIR) / "tests/fixtures/v1";
  const Store store;
  fill_sample(store);
  for (const char* name : {"stored.zip", "compressed.zip", "killed.zip"})
    CHECK(differences(store.pin(), load_pinned(fixtures / name, strictly)).empty());
}
