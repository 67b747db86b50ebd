#include <map>
#include <numeric>
#include <random>

#include "datafs/io/disk/disk.hpp"
#include "datafs/io/ranks/blocks.hpp"
#include "datafs/io/ranks/manifest.hpp"
#include "datafs/io/status.hpp"
#include "datafs/log/log.hpp"
#include "tests/support/support.hpp"
#include "tests/support/threaded_ranks.hpp"

namespace {

struct OneRank {
  int rank, size;
  Store store;
  Job job;

  OneRank(std::unique_ptr<Ranks> ranks, const fs::path& folder, IfExists if_exists)
      : rank(ranks->rank()), size(ranks->size()), job(store, folder, std::move(ranks), {.if_exists = if_exists}) {}

  std::size_t first_of(std::size_t cells, int of) const { return cells * static_cast<std::size_t>(of) / size; }
  detail::BlockBox slab(std::size_t cells) const {
    return {{first_of(cells, rank)}, {first_of(cells, rank + 1) - first_of(cells, rank)}};
  }
  /// Cell i of a whole of 12 has i + `plus`.
  Doubles cells(double plus) const {
    Doubles block(slab(12).count[0]);
    std::iota(block.begin(), block.end(), static_cast<double>(slab(12).offset[0]) + plus);
    return block;
  }
  void save(int step) {
    store.set_all({{"state/step", step}, {"state/u", cells(step)}, {"state/seed", rank}});
    job.place("state/u", {{12}, slab(12).offset});
    job.checkpoint();
  }
};

Names on_ranks(int size, const fs::path& folder, const std::function<void(OneRank&)>& work,
               IfExists if_exists = IfExists::from_checkpoint) {
  return ThreadedRanks::run(size, [&](std::unique_ptr<Ranks> ranks) {
    OneRank one(std::move(ranks), folder, if_exists);
    work(one);
    one.job.close();
  });
}

// Catch2's own macros are for one thread.
void demand(bool holds, const std::string& what) {
  if (!holds) throw std::logic_error(what);
}

void check_all_say(const Names& errors, const std::string& text) {
  CHECK_THAT(errors.front(), Catch::Matchers::Predicate<std::string>(
                                 [&](const auto& error) { return error.find(text) != std::string::npos; }));
  CHECK(errors == Names(errors.size(), errors.front()));
}

std::map<std::string, std::string> files_of_job(const fs::path& folder) {
  std::map<std::string, std::string> files;
  for (const auto& entry : fs::directory_iterator(folder)) files[entry.path().filename()] = read_bytes(entry.path());
  return files;
}

void check_resumes_at(int size, const fs::path& folder, int step) {
  CHECK(on_ranks(size, folder, [&](OneRank& one) {
          demand(one.job.resumed() && one.store.get<int>("state/step") == step, "another step");
          const detail::BlockBox box = one.slab(12);
          demand(one.job.read_block("state/u", box.offset, box.count).as<Doubles>() == one.cells(step), "other cells");
        }) == Names(size));
}

// Fails the next sync of one file.
class FailingSync final : public detail::Disk {
 public:
  FailingSync() { detail::use_disk(this); }
  FailingSync(const FailingSync&) = delete;
  FailingSync& operator=(const FailingSync&) = delete;
  ~FailingSync() override { detail::use_disk(nullptr); }
  void sync(const detail::Fd& file) override {
    if (fails_here) detail::fail(std::errc::no_space_on_device, "the disk is full");
    Disk::sync(file);
  }
  static inline thread_local bool fails_here = false;
};

}  // namespace

TEST_CASE("A job goes back to the newest checkpoint that every rank has") {
  const Scratch scratch;
  const fs::path folder = scratch / "heat";
  REQUIRE(on_ranks(3, folder, [](OneRank& one) { one.save(400); }) == Names(3));
  const std::string behind = read_bytes(folder / "rank-1.zip");
  REQUIRE(on_ranks(3, folder, [](OneRank& one) { one.save(600); }) == Names(3));
  write_bytes(folder / "rank-1.zip", behind);
  const int size = GENERATE(3, 1, 5);
  check_resumes_at(size, folder, 400);
  REQUIRE(on_ranks(size, folder, [](OneRank& one) { one.save(500); }) == Names(size));
  check_resumes_at(4, folder, 500);
}

TEST_CASE("A rank gets back its own values, or on other ranks those that all agreed on") {
  const Scratch scratch;
  REQUIRE(
      on_ranks(2, scratch / "heat", [](OneRank& one) {
        one.store.append("energy", 1.5);
        if (one.rank == 0) one.store.set("note", "first");
        one.store.set_all({{"dust/x", one.cells(0)}, {"dust/mass", Doubles(6, 1.0)}, {"dust/box", Doubles(3, 1.0)}});
        one.save(1);
        one.store.append("energy", 2.5);
      }) == Names(2));
  CHECK(on_ranks(2, scratch / "heat", [](OneRank& one) {
          demand(one.store.get<int>("state/seed") == one.rank && one.store.get<Doubles>("state/u") == one.cells(1),
                 "state");
          demand(one.store.get<Doubles>("energy") == Doubles{1.5} && one.store.meta("energy").empty(), "rows");
        }) == Names(2));
  CHECK(files_of_job(scratch / "heat").size() == 3);
  CHECK(on_ranks(3, scratch / "heat", [](OneRank& one) {
          demand(names(one.store, "state") == Names{"step"} && !one.store.exists("energy"), "state");
          demand(one.store.exists("note") == (one.rank == 0), "note");
          demand(names(one.store, "dust") == Names{"box"}, "dust");
        }) == Names(3));
}

TEST_CASE("A restart that fails leaves every file as it was") {
  const Scratch scratch;
  const fs::path folder = scratch / "heat";
  REQUIRE(on_ranks(3, folder, [](OneRank& one) { one.save(1); }) == Names(3));
  const std::string old = read_bytes(folder / "rank-2.zip");
  REQUIRE(on_ranks(3, folder, [](OneRank& one) {
            for (const int step : {2, 3}) one.save(step);
            one.store.append("later", 1);
          }) == Names(3));
  const int size = GENERATE(3, 2);
  std::string expected = "rank-2.zip";
  IfExists if_exists = IfExists::from_checkpoint;
  bool has_log = false;
  const std::string harm =
      GENERATE(as<std::string>(), "missing", "old", "empty", "damaged", "no manifest", "fail", "resume", "open log");
  CAPTURE(harm);
  if (harm == "missing") fs::remove(folder / "rank-2.zip");
  if (harm == "old") write_bytes(folder / "rank-2.zip", old);
  if (harm == "empty") write_bytes(folder / "rank-2.zip", "");
  if (harm == "damaged") {
    std::string bytes = read_bytes(folder / "rank-2.zip");
    bytes.at(bytes.find(Array(Doubles{11, 12}).bytes().view()) + 3) ^= 1;
    write_bytes(folder / "rank-2.zip", bytes);
  }
  if (harm == "no manifest") fs::remove(folder / (expected = "datafs-job.json"));
  if (harm == "fail") std::tie(if_exists, expected) = std::pair(IfExists::fail, "it exists");
  if (harm == "resume") std::tie(if_exists, expected) = std::pair(IfExists::resume, "from_checkpoint");
  if (harm == "open log") std::tie(has_log, expected) = std::pair(true, "a Log is open");
  const auto before = files_of_job(folder);
  check_all_say(ThreadedRanks::run(size,
                                   [&](std::unique_ptr<Ranks> ranks) {
                                     const Store store;
                                     if (has_log && ranks->rank() == 1) Log(store.dir("log"), {"step"});
                                     const Job job(store, folder, std::move(ranks), {.if_exists = if_exists});
                                   }),
                expected);
  CHECK((files_of_job(folder) == before));
}

TEST_CASE("A job that has lost a file goes on only once that stretch is given up") {
  const Scratch scratch;
  const fs::path folder = scratch / "heat";
  for (const int step : {1, 2}) REQUIRE(on_ranks(step, folder, [&](OneRank& one) { one.save(step); }) == Names(step));
  const int kept = GENERATE(1, 2);
  fs::remove(folder / (kept == 1 ? "rank-1.2.zip" : "rank-0.zip"));
  const auto before = files_of_job(folder);
  check_all_say(on_ranks(2, folder, [](OneRank&) {}), kept == 1 ? "rank-1.2.zip" : "give up stretch 1");
  CHECK((files_of_job(folder) == before));

  detail::write_manifest(folder, {detail::read_manifest(folder).value().at(kept - 1)});
  CHECK(on_ranks(kept, folder, [&](OneRank& one) {
          demand(one.store.get<int>("state/step") == kept, "step");
          one.save(7);
        }) == Names(kept));
  CHECK(load(folder).get<int>("state/step") == 7);
}

TEST_CASE("A job without a checkpoint is set aside, and one that is replaced goes") {
  const Scratch scratch;
  const fs::path folder = scratch / "heat";
  REQUIRE(on_ranks(3, folder, [](OneRank& one) { one.store.append("x", one.rank); }) == Names(3));
  CHECK(on_ranks(2, folder, [](OneRank& one) {
          demand(!one.job.resumed() && !one.store.exists("x"), "resumed");
          one.save(1);
        }) == Names(2));
  CHECK(load(folder / "aside-1/rank-2.zip").get<int>("x") == 2);
  CHECK(on_ranks(
            1, folder, [](OneRank& one) { demand(!one.job.resumed(), "resumed"); }, IfExists::replace) == Names(1));
  CHECK(!fs::exists(folder / "rank-1.zip"));
}

TEST_CASE("An error on one rank is the same error on all, and no file says that it has finished") {
  const Scratch scratch;
  const fs::path folder = scratch / "heat";
  Names errors;
  SECTION("an exception") {
    errors = on_ranks(3, folder, [](OneRank& one) {
      demand(one.rank != 1, "diverged");
      one.save(1);
    });
    CHECK(errors == Names{errors[0], "diverged", errors[0]});
    check_all_say({errors[0]}, "an exception was thrown (found by rank 1)");
  }
  SECTION("a rank that ends early") {
    errors = on_ranks(3, folder, [](OneRank& one) { one.rank == 2 ? void() : one.save(1); });
    check_all_say({errors[0], errors[1]}, "some ranks call checkpoint while others call close");
  }
  SECTION("blocks that overlap, or leave a hole") {
    const auto [offset, text] = GENERATE(std::pair<std::size_t, const char*>(3, "ranks 0 and 1 overlap at the cell (3"),
                                         std::pair<std::size_t, const char*>(5, "no rank has the cell (4"));
    check_all_say(on_ranks(3, folder,
                           [offset = offset](OneRank& one) {
                             one.store.set("u", one.cells(0));
                             one.job.place("u", {{12}, one.rank == 1 ? Shape{offset} : one.slab(12).offset});
                           }),
                  text);
  }
  for (const char* file : {"rank-0.zip", "rank-1.zip", "rank-2.zip"})
    CHECK(run_status(folder / file).state == RunState::failed);
}

TEST_CASE("Checkpoints that fail on one rank never push out the last that all have") {
  const Scratch scratch;
  const FailingSync disk;
  const bool recovers = GENERATE(false, true);
  CHECK(on_ranks(2, scratch / "heat", [&](OneRank& one) {
          one.save(1);
          FailingSync::fails_here = one.rank == 1;
          for (const int step : {2, 3, 4})
            demand(says(error_of([&] { one.save(step); }), "the disk is full (found by rank 1)"), "another error");
          FailingSync::fails_here = false;
          if (recovers) one.save(5);
        }) == Names(2));
  check_resumes_at(2, scratch / "heat", recovers ? 5 : 1);
}

TEST_CASE("Random tilings with ghost cells give any block of the whole, and any moved block is found") {
  std::mt19937 random(7);
  const auto below = [&](std::size_t end) { return random() % end; };
  for (int trial = 0; trial < 200; ++trial) {
    const Shape whole{1 + below(6), 1 + below(6), 1 + below(6)};
    std::vector<detail::BlockBox> boxes{{{0, 0, 0}, whole}};
    for (std::size_t cuts = below(8); cuts > 0; --cuts) {
      detail::BlockBox& first = boxes[below(boxes.size())];
      detail::BlockBox second = first;
      const std::size_t d = below(3);
      first.count[d] = below(first.count[d] + 1);
      second.offset[d] += first.count[d];
      second.count[d] -= first.count[d];
      boxes.push_back(second);
    }
    const auto cells_of = [](const detail::BlockBox& box, const Shape& before, const Shape& after) {
      const Shape shape{2, before[0] + box.count[0] + after[0], before[1] + box.count[1] + after[1],
                        before[2] + box.count[2] + after[2]};
      Integers cells;
      for (std::size_t i = 0; i < 2 * shape[1] * shape[2] * shape[3]; ++i) {
        const Shape at{i / shape[3] / shape[2] % shape[1], i / shape[3] % shape[2], i % shape[3]};
        auto cell = static_cast<std::int64_t>(i / shape[3] / shape[2] / shape[1]);
        for (std::size_t d = 0; d < 3; ++d)
          cell = 10 * cell + static_cast<std::int64_t>(box.offset[d] + at[d] - before[d]);
        cells.push_back(cell);
      }
      return Array(cells).reshaped(shape);
    };
    std::vector<std::optional<detail::RankBlock>> blocks;
    blocks.reserve(boxes.size());
    for (const detail::BlockBox& box : boxes)
      blocks.emplace_back(detail::RankBlock{DType::int64, {2}, whole, box, {below(2), 0, below(3)}, {0, below(2), 1}});
    detail::check_tiling(blocks, false);
    detail::BlockBox wanted{{below(whole[0]), below(whole[1]), below(whole[2])}, Shape(3)};
    for (std::size_t d = 0; d < 3; ++d) wanted.count[d] = 1 + below(whole[d] - wanted.offset[d]);
    const Array found = detail::assemble_blocks(blocks, {2}, wanted, [&](std::size_t rank) {
      return cells_of(boxes[rank], blocks[rank]->ghosts_before, blocks[rank]->ghosts_after);
    });
    REQUIRE((found == cells_of(wanted, Shape(3), Shape(3))));

    detail::BlockBox& moved = blocks[below(blocks.size())]->box;
    const std::size_t d = below(3);
    if (moved.cells() == 0 || moved.offset[d] == 0) continue;
    --moved.offset[d];
    REQUIRE(error_of([&] { detail::check_tiling(blocks, false); }).code() == Errc::wrong_shape);
  }
}

TEST_CASE("A log goes on over a restart on other ranks, in the middle of an epoch") {
  const Scratch scratch;
  const auto run_until = [&](int size, std::int64_t end) {
    return on_ranks(size, scratch / "heat", [&](OneRank& one) {
      const Log log(one.store.dir("log"), {"epoch", "step"});
      auto total = log.stat<double>("total");
      auto own = log.stat<double>("own");
      auto field = log.stat<double>("u", {.cell = one.slab(12).count});
      one.job.place("log/step/u", {{12}, one.slab(12).offset});
      for (std::int64_t step = 4 * log.counter("epoch") + log.counter("step"); step < end; ++step) {
        total = static_cast<double>(step);
        own = one.rank;
        field = one.cells(static_cast<double>(step));
        log.end("step");
        if (step % 4 == 3) log.end("epoch");
      }
      one.job.checkpoint();
    });
  };
  REQUIRE(run_until(2, 5) == Names(2));
  REQUIRE(run_until(4, 6) == Names(4));
  REQUIRE(run_until(3, 12) == Names(3));
  const Store last = load(scratch / "heat/rank-1.3.zip");
  CHECK(last.get<Integers>("log/epoch/epoch") == Integers{0, 1, 2});
  CHECK(last.read("log/epoch/total/mean").slice(1, 3).as<Doubles>() == Doubles{5.5, 9.5});
  CHECK(last.read("log/epoch/u/mean").slice(1, 2).as<Doubles>() == Doubles{9.5, 10.5, 11.5, 12.5});
  CHECK(last.read("log/epoch/own/mean").is_missing(1));
  CHECK(last.get<Doubles>("log/epoch/own/mean").back() == 1);
}
