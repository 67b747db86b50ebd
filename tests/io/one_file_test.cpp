// A run is one file: what copies of it hold, and what happens when others touch it.
#include <sys/resource.h>

#include <random>
#include <set>

#include "datafs/io/archive.hpp"
#include "datafs/io/journal/saved_run.hpp"
#include "datafs/io/status.hpp"
#include "tests/support/faulty_disk.hpp"
#include "tests/support/large.hpp"

namespace {

AutosaveOptions untimed(IfExists if_exists = IfExists::fail) {
  return {.if_exists = if_exists, .interval = std::chrono::hours(1)};
}

Store without_warning(const fs::path& path) {
  return load(path, {.warn = [](const std::string& warning) { throw std::logic_error(warning); }});
}

Integers checkpoint_numbers(const fs::path& path) {
  Integers numbers;
  for (const auto& checkpoint : detail::Run::for_writer(path).instants().checkpoints)
    numbers.push_back(static_cast<std::int64_t>(checkpoint.number));
  return numbers;
}

Integers at_checkpoint(const fs::path& path) {
  const Store store;
  const Autosave autosave(store, path, untimed(IfExists::from_checkpoint));
  return store.get<Integers>("x");
}

class Unfetchable final : public Source {
 public:
  Outline outline() const override { return {DType::int64, {1}}; }
  Array elements() const override {
    if (fails) detail::fail(std::errc::io_error, "the device is lost");
    return Integers{7};
  }
  bool fails = true;
};

}  // namespace

TEST_CASE("a copy has every flush that had finished when it began, whatever is written while it reads") {
  const Scratch scratch;
  const fs::path path = scratch / "run.zip";
  const Store store;
  detail::SavedRun run(store, path, untimed());
  std::mt19937 random(1);
  std::vector<std::string> versions;  // after each single write
  std::vector<std::size_t> flushed;
  {
    struct Watching final : detail::Disk {
      void write(const detail::Fd& file, std::uint64_t offset, std::string_view bytes) override {
        Disk::write(file, offset, bytes);
        after_write();
      }
      void sync(const detail::Fd& /*file*/) override {}
      std::function<void()> after_write;
    } disk;
    std::size_t rows = 0;
    disk.after_write = [&] {
      versions.push_back(read_bytes(path));
      flushed.push_back(rows);
    };
    detail::use_disk(&disk);
    for (int flush = 0; flush < 30; ++flush) {
      add_large_rows(store, 1 + random() % 100);
      store.set("state", Doubles(1500, flush));
      run.flush();
      run.shorten_journal();
      rows = store.status("n").shape.front();
    }
    detail::use_disk(nullptr);
  }
  for (int copy = 0; copy < 300; ++copy) {
    std::size_t now = random() % versions.size();
    const std::size_t least = flushed[now];
    const bool stops_at_first_size = copy % 2 == 0;  // as rsync, scp and tar do
    const std::size_t first_size = versions[now].size();
    std::string bytes;
    while (bytes.size() < (stops_at_first_size ? first_size : versions[now].size())) {
      if (random() % 4 == 0) now = std::min(versions.size() - 1, now + random() % 30);
      const std::size_t end = stops_at_first_size ? first_size : versions[now].size();
      bytes += versions[now].substr(bytes.size(), std::min<std::size_t>(4096, end - bytes.size()));
    }
    write_bytes(scratch / "copy.zip", bytes);
    const Store found = without_warning(scratch / "copy.zip");
    const std::size_t rows = found.exists("n") ? found.read("n").rows() : 0;
    REQUIRE(rows >= least);
    REQUIRE((rows == 0 || found.read("text") == store.read("text").slice(0, rows)));
    REQUIRE((rows == 0 || found.read("n") == store.read("n").slice(0, rows)));
  }
}

TEST_CASE("a writer keeps its checkpoint and its name, unless another may have the name") {
  const Scratch scratch;
  const fs::path out = scratch / "out", path = out / "run.zip";
  const Store other;
  other.set("other", 1);
  struct Mishap {
    std::function<void()> happen;
    std::string file;
  };
  const std::vector<Mishap> mishaps = {
      {[&] { fs::last_write_time(path, fs::file_time_type::clock::now() + std::chrono::hours(1)); }, "run.zip"},
      {[&] { fs::remove(out / ".run.zip.lock"); }, "run.zip"},
      {[&] { fs::remove(path); }, "run.zip"},
      {[&] { fs::rename(path, out / "moved.zip"); }, "run.zip"},
      {[&] { fs::permissions(path, fs::perms::owner_read); }, "run.zip"},
      {[&] { fs::rename(out, scratch / "renamed"); }, "../renamed/run.zip"},
      {[&] { fs::remove_all(out); }, "run.zip.aside-1"},
      {[&] {
         fs::remove_all(out);
         Autosave(other, path).close();
       },
       "run.zip.aside-1"},
      {[&] {
         save(other, scratch / "other.zip");
         fs::rename(scratch / "other.zip", path);
       },
       "run.zip.aside-1"},
  };
  for (const Mishap& mishap : mishaps) {
    for (const bool closes : {false, true}) {
      CAPTURE(&mishap - mishaps.data(), closes);
      fs::remove_all(out);
      fs::remove_all(scratch / "renamed");
      {
        const Store store;
        detail::SavedRun run(store, path, untimed());
        store.append("x", 1);
        run.flush_whole(true);
        store.append("x", 2);
        mishap.happen();
        if (closes) run.close();
        if (!closes) run.flush();
      }
      const fs::path saved = (out / mishap.file).lexically_normal();
      CHECK(Store(Files().open(saved)).get<Integers>("x") == Integers{1, 2});
      CHECK(has_journal(saved) == !closes);
      CHECK((mishap.file == "run.zip" || !fs::exists(path) || names(load(path)) == Names{"other"}));
      fs::rename(saved, scratch / "again.zip");
      fs::permissions(scratch / "again.zip", fs::perms::owner_all);
      CHECK(at_checkpoint(scratch / "again.zip") == Integers{1});
    }
  }
}

TEST_CASE("a writer whose file is written over leaves that alone") {
  const Scratch scratch;
  const Store store;
  Autosave autosave(store, scratch / "run.zip", untimed());
  store.set("x", Integers(5000, 1));
  autosave.checkpoint();
  write_bytes(scratch / "run.zip", "something else");
  autosave.close();
  CHECK(read_bytes(scratch / "run.zip") == "something else");
  CHECK(without_warning(scratch / "run.zip.aside-1").read("x") == store.read("x"));
}

TEST_CASE("a file that is written over costs only the values that lay in it, and the run has failed") {
  const Scratch scratch;
  const fs::path path = scratch / "run.zip";
  const Store first;
  first.set_all({{"unread", Doubles(20000, 1)}, {"read", Integers{1}}});
  save(first, path);
  const Store store;
  AutosaveOptions options = untimed(IfExists::resume);
  options.memory = 2 << 20;
  Autosave autosave(store, path, options);
  store.append("read", 2);
  store.set("in the file", Doubles(300000, 1));
  autosave.flush();
  write_bytes(path, "something else");
  for (int i = 3; i <= 4; ++i) {
    store.append("read", i);
    store.append("in the file", 2.0);
    autosave.flush();
  }
  autosave.close();
  const Store saved = without_warning(scratch / "run.zip.aside-1");
  CHECK((names(saved) == Names{"read"} && saved.get<Integers>("read") == Integers{1, 2, 3, 4}));
  const RunStatus status = run_status(scratch / "run.zip.aside-1");
  CHECK((status.state == RunState::failed && status.message.ends_with("'unread' and 1 other values")));
}

TEST_CASE("a run that has no room to be closed in has finished all the same, unless it goes on") {
  struct WithoutRoom final : detail::Disk {
    detail::Fd create(const fs::path& /*path*/) override { detail::fail(std::errc::no_space_on_device, "it is full"); }
  } disk;
  const Scratch scratch;
  const fs::path path = scratch / "run.zip";
  const Store store;
  std::optional<detail::SavedRun> run(std::in_place, store, path, untimed());
  detail::use_disk(&disk);
  for (int i = 0; i < 2; ++i) {
    store.append("x", i);
    run->flush();
    CHECK(detail::stored_outcome(path).state == RunState::dead);
    CHECK(says(error_of([&] { run->close(); }), "full"));
    CHECK(detail::stored_outcome(path).state == RunState::finished);
  }
  detail::use_disk(nullptr);
  run.reset();
  const Time flushed = run_status(path).flushed;
  fs::last_write_time(path, fs::file_time_type::clock::now() + std::chrono::hours(1));
  CHECK(run_status(path).flushed == flushed);
  fold_journal(path);
  save(store, scratch / "direct.zip");
  CHECK((read_bytes(path) == read_bytes(scratch / "direct.zip")));
}

TEST_CASE("a mostly unflushed run that has no room to be closed in gets its last flush") {
  struct WithoutRoom final : detail::Disk {
    detail::Fd create(const fs::path& /*path*/) override { detail::fail(std::errc::no_space_on_device, "it is full"); }
  } disk;
  const Scratch scratch;
  const Store store;
  Autosave autosave(store, scratch / "run.zip", untimed());
  store.series<double>("x").append_rows(Doubles(20000, 2.5));
  detail::use_disk(&disk);
  CHECK(says(error_of([&] { autosave.close(); }), "full"));
  detail::use_disk(nullptr);
  CHECK(detail::stored_outcome(scratch / "run.zip").state == RunState::finished);
  CHECK((without_warning(scratch / "run.zip").read("x") == store.read("x")));
}

TEST_CASE("closing writes a run that is mostly unflushed once, and flushes any other first") {
  struct Counting final : detail::Disk {
    void write(const detail::Fd& file, std::uint64_t offset, std::string_view bytes) override {
      (file.is_at(path) ? into_journal : into_new_file) += bytes.size();
      Disk::write(file, offset, bytes);
    }
    fs::path path;
    std::size_t into_journal = 0, into_new_file = 0;
  } disk;
  const std::size_t flushed = GENERATE(0, 60000), unflushed = 20000;
  const bool is_by_destructor = GENERATE(false, true);
  const Scratch scratch;
  disk.path = scratch / "run.zip";
  const Store store;
  std::optional<Autosave> autosave(std::in_place, store, disk.path, untimed());
  store.series<double>("x").append_rows(Doubles(flushed, 1.5));
  autosave->flush();
  store.series<double>("x").append_rows(Doubles(unflushed, 2.5));
  detail::use_disk(&disk);
  if (!is_by_destructor) autosave->close();
  autosave.reset();
  detail::use_disk(nullptr);
  CHECK((flushed == 0 ? disk.into_journal == 0 : disk.into_journal > unflushed * sizeof(double)));
  CHECK(disk.into_new_file < fs::file_size(disk.path) + 4096);
  save(store, scratch / "direct.zip");
  CHECK((read_bytes(disk.path) == read_bytes(scratch / "direct.zip")));
}

TEST_CASE("whichever step of closing a mostly unflushed run fails, and whenever the power does, no flush is lost") {
  constexpr std::size_t all_rows = 20001;
  const bool keeps_failing = GENERATE(false, true);
  std::size_t steps = 1;
  for (std::size_t failing = 0; failing <= steps; ++failing) {
    CAPTURE(keeps_failing, failing);
    const Scratch scratch, after;
    const Store store;
    std::set<std::pair<std::string, std::size_t>> crashes;  // each with the rows that it must have
    {
      FaultyDisk disk(scratch.path);
      const auto crash = [&](std::size_t least) {
        for (const auto& files : disk.after_crash()) crashes.emplace(files.at("run.zip"), least);
      };
      store.append("x", 1.5);
      Autosave autosave(store, scratch / "run.zip", untimed());
      store.series<double>("x").append_rows(Doubles(all_rows - 1, 2.5));
      std::size_t step = 0;
      disk.before_step = [&] {
        crash(1);
        return ++step == failing || (keeps_failing && failing != 0 && step > failing);
      };
      if (keeps_failing && failing != 0) {
        CHECK(says(error_of([&] { autosave.close(); }), "an injected fault"));
        disk.before_step = [] { return false; };
      }
      autosave.close();
      crash(all_rows);
      if (failing == 0) steps = step;
    }
    save(store, after / "direct.zip");
    CHECK((read_bytes(scratch / "run.zip") == read_bytes(after / "direct.zip")));
    for (const auto& [bytes, least] : crashes) {
      write_bytes(after / "run.zip", bytes);
      const Array x = without_warning(after / "run.zip").read("x");
      CHECK((x == store.read("x") || x == store.read("x").slice(0, least)));
    }
  }
  CHECK(steps > 4);
}

TEST_CASE("a run without a checkpoint is set aside, and never dropped") {
  const Scratch scratch;
  const fs::path path = scratch / "run.zip";
  for (int start = 1; start <= 3; ++start) {
    const Store store;
    detail::SavedRun run(store, path, untimed(IfExists::from_checkpoint));
    CHECK((!run.resumed() && store.is_empty()));
    store.append("x", start);
    if (start == 1) run.flush();
    if (start == 2) run.close();
  }
  CHECK(!Autosave(Store(), path, untimed(IfExists::from_checkpoint)).resumed());
  CHECK(load(scratch / "run.zip.aside-1").get<int>("x") == 1);
  CHECK(load(scratch / "run.zip.aside-2").get<int>("x") == 2);
  CHECK(!fs::exists(scratch / "run.zip.aside-3"));
}

TEST_CASE("the last two checkpoints are kept by number, through folds, closing and changes") {
  const Scratch scratch;
  const fs::path path = scratch / "run.zip";
  const Store store;
  std::optional<detail::SavedRun> run(std::in_place, store, path, untimed());
  std::vector<Pinned> states;
  for (int i = 1; i <= 4; ++i) {
    add_large_rows(store.dir("t"), 50);
    store.set_all({{"step", i}, {"field", Doubles(5000, i)}, {Path("only") / i / "v", i}});
    store.remove_all(Path("only") / (i - 1));
    store.set_meta("t/n", "turn", i);
    run->flush_whole(i <= 3);
    states.push_back(store.pin());
  }
  const std::vector<std::function<void()>> steps = {[] {}, [&] { run->fold(); }, [&] { run->close(); },
                                                    [&] {
                                                      change_archive(path,
                                                                     {.load = {.warn = [](const std::string&) {}}},
                                                                     [](const Dir& top) { top.remove_all("t"); });
                                                    }};
  for (const auto& step : steps) {
    step();
    REQUIRE(checkpoint_numbers(path) == Integers{2, 3});
    for (const auto& [number, tree] : detail::Run::for_writer(path).instants().checkpoints)
      CHECK(differences(states[number - 1], tree).empty());
    CHECK(!load(path).exists(".datafs.checkpoints"));
  }
  const Store resumed;
  run.emplace(resumed, path, untimed(IfExists::from_checkpoint));
  resumed.set("field", Doubles(5000, 3));
  run->flush_whole(true);
  CHECK(checkpoint_numbers(path) == Integers{2, 3});
  resumed.edit<double>("field")[4999] = 0;
  run->flush_whole(true);
  CHECK(checkpoint_numbers(path) == Integers{3, 4});
}

TEST_CASE("a resume goes on from the last flush that had every value") {
  struct SlowDisk final : detail::Disk {
    void sync(const detail::Fd& /*file*/) override { std::this_thread::sleep_for(std::chrono::milliseconds(200)); }
  } slow;
  const Scratch scratch;
  const fs::path path = scratch / "run.zip";
  {
    const Store store;
    store.set("field", Doubles(1 << 20));
    detail::SavedRun run(store, path, untimed());
    for (int step = 1; step <= 3; ++step) {
      store.set("field", Doubles(1 << 20, step));
      store.append("step", step);
      detail::use_disk(step == 1 ? &slow : nullptr);
      run.flush({}, true);
    }
  }
  if (GENERATE(false, true)) fold_journal(path);
  CHECK(load(path).get<Integers>("step") == Integers{1, 2, 3});
  const Store store;
  const Autosave autosave(store, path, untimed(IfExists::resume));
  CHECK((store.get<Integers>("step") == Integers{1} && store.read<double>("field")[0] == 1));
}

TEST_CASE("a value that cannot be read keeps no other from the disk") {
  const Scratch scratch;
  const fs::path path = scratch / "run.zip";
  const Store store;
  AutosaveOptions options = untimed();
  std::vector<std::string> errors;
  options.on_error = [&](const std::exception& error) { errors.emplace_back(error.what()); };
  detail::SavedRun run(store, path, options);
  const auto device = std::make_shared<Unfetchable>();
  store.put("new", {.kind = Kind::value, .source = device});
  for (int i = 0; i < 2; ++i) {
    store.append("host", i);
    run.flush();
  }
  CHECK((errors.size() == 1 && errors[0].ends_with("the device is lost")));
  store.append("host", 2);
  CHECK(says(error_of([&] { run.flush_whole(true); }), "the device is lost"));
  CHECK(load(path).get<Integers>("host") == Integers{0, 1, 2});
  CHECK(checkpoint_numbers(path).empty());
  const bool recovers = GENERATE(false, true);
  device->fails = !recovers;
  run.close();
  CHECK(load(path).get<Integers>("host") == Integers{0, 1, 2});
  CHECK(load(path).exists("new") == recovers);
}

TEST_CASE("a file without write permission is changed by nothing") {
  const Scratch scratch;
  const fs::path path = scratch / "run.zip";
  const Store store;
  store.set("x", 1);
  save(store, path);
  const std::string before = read_bytes(path);
  fs::permissions(path, fs::perms::owner_read);
  std::vector<std::function<void()>> changes = {
      [&] { save(Store(), path); }, [&] { change_archive(path, {}, [](const Dir& top) { top.remove("x"); }); },
      [&] { copy_nodes({Pinned()}, path, {.overwrite = true}); }};
  for (const IfExists if_exists : {IfExists::replace, IfExists::resume, IfExists::from_checkpoint})
    changes.emplace_back([&, if_exists] { Autosave(Store(), path, untimed(if_exists)).close(); });
  for (const auto& change : changes) CHECK(error_of(change).code() == std::errc::permission_denied);
  CHECK((read_bytes(path) == before && std::distance(fs::directory_iterator(scratch.path), {}) == 1));
}

TEST_CASE("what a reader holds does not change when its file is written over") {
  const Scratch scratch;
  const bool is_closed = GENERATE(false, true);
  for (const int version : {1, 2}) {
    const Store store;
    detail::SavedRun run(store, scratch / fmt::format("{}.zip", version), untimed());
    store.set_all({{"held", Doubles(300000, version)}, {"unread", Doubles(300000, version)}});
    run.flush();
    if (is_closed) run.close();
  }
  const Store loaded = load(scratch / "1.zip");
  const View<double> held = loaded.read<double>("held");
  write_bytes(scratch / "1.zip", read_bytes(scratch / "2.zip").substr(0, GENERATE(1000, 100000000)));
  CHECK(std::ranges::count(held, 1.0) == 300000);
  CHECK(error_of([&] { loaded.read("unread"); }).code() == Errc::damaged);
}

TEST_CASE("more runs can be open than there are descriptors") {
  const Scratch scratch;
  const Store store;
  detail::SavedRun run(store, scratch / "run.zip", untimed());
  store.set("x", Doubles(20000, 1));
  run.flush();
  rlimit before{};
  getrlimit(RLIMIT_NOFILE, &before);
  const rlimit few{100, before.rlim_max};
  setrlimit(RLIMIT_NOFILE, &few);
  std::vector<Store> runs(200);
  for (Store& one : runs) CHECK_NOTHROW(one = load(scratch / "run.zip"));
  setrlimit(RLIMIT_NOFILE, &before);
  CHECK(std::ranges::all_of(runs, [&](const Store& one) { return one.read("x") == store.read("x"); }));
}

TEST_CASE("a slow log writes little more than its rows, whatever its size") {
  constexpr std::size_t stats = 20, flushes = 9000, row = 8 * (stats + 1);
  const Scratch scratch;
  const Store store;
  detail::SavedRun run(store, scratch / "run.zip", untimed());
  const Doubles earlier(GENERATE(0, 1000, 140000), 1);
  for (std::size_t column = 0; column <= stats; ++column) store.set(column, earlier);
  run.flush();
  struct WithoutSync final : detail::Disk {
    void sync(const detail::Fd& /*file*/) override {}
  } disk;
  detail::use_disk(&disk);
  const auto before = fs::file_size(scratch / "run.zip");
  for (std::size_t i = 0; i < flushes; ++i) {
    for (std::size_t column = 0; column <= stats; ++column) store.append(column, 2.0);
    run.flush();
    run.shorten_journal();
  }
  detail::use_disk(nullptr);
  CHECK((fs::file_size(scratch / "run.zip") - before) / flushes <= 2 * row + 100);
  CHECK(differences(store.pin(), without_warning(scratch / "run.zip").pin()).empty());
}

TEST_CASE("how a run has ended outlasts a fold, a change, a copy and a repair") {
  const Scratch scratch;
  const fs::path path = scratch / "run.zip";
  const detail::Outcome outcome =
      GENERATE(detail::Outcome{RunState::dead}, detail::Outcome{RunState::failed, "it \"diverged\" in région 2"});
  {
    const Store store;
    detail::SavedRun run(store, path, untimed());
    store.append("t/x", 1);
    run.flush();
    if (outcome.state != RunState::dead) run.mark(outcome);
  }
  CHECK(detail::stored_outcome(path) == outcome);
  copy_files({path}, scratch / "copy.zip");
  copy_files({path / "t"}, scratch / "part.zip");
  repair_file(path, scratch / "repaired.zip");
  fold_journal(path);
  change_archive(path, {}, [](const Dir& top) { top.set("y", 1); });
  for (const char* name : {"run.zip", "copy.zip", "part.zip", "repaired.zip"})
    CHECK((detail::stored_outcome(scratch / name) == outcome && !has_journal(scratch / name)));
  Autosave(Store(), path, untimed(IfExists::resume)).close();
  CHECK(detail::stored_outcome(path) == detail::Outcome());
}

TEST_CASE("check finds a damaged checkpoint whose present is sound") {
  const Scratch scratch;
  const Store store;
  detail::SavedRun run(store, scratch / "run.zip", untimed());
  store.set("field", std::vector<std::uint8_t>(100000, 'a'));
  run.flush_whole(true);
  store.set("field", std::vector<std::uint8_t>(100000, 'b'));
  run.flush();
  std::string bytes = read_bytes(scratch / "run.zip");
  bytes[bytes.find(std::string(1000, 'a'))] = 'c';
  write_bytes(scratch / "bad.zip", bytes);
  const CheckResult result = repair_file(scratch / "bad.zip", scratch / "mended.zip");
  CHECK((result.problems.size() == 1 && result.left_out == Names{"its last checkpoint"}));
  CHECK(load(scratch / "mended.zip").read("field") == store.read("field"));
}
