#include "datafs/log/profile.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "datafs/stats/reducer.hpp"
#include "tests/support/support.hpp"

using namespace std::chrono_literals;

namespace {

std::string counts(const std::vector<OpUsage>& ops) {
  std::string all;
  for (const OpUsage& op : ops) all += fmt::format("{} {} {} {}|", op.name, op.count, op.bytes, op.flops);
  return all;
}

Usage made(const std::string& identity, int start, int end, double seconds) {
  return {identity, Time(start * 1s), Time(end * 1s), seconds, {{"op", 2, seconds, 100, 50}}};
}

}  // namespace

TEST_CASE("scopes add up by op and by stack, and nested time counts once") {
  const Store store;
  const Profile profile(store, {.by_stack = true, .interval = {}});
  const ProfileOp inner = profile.op("inner");
  for (int i = 0; i < 3; ++i) {
    auto outer = profile.scope("outer");
    outer.add({.flops = 1});
    const auto scope = inner.scope({8, 2});
    std::this_thread::sleep_for(1ms);
  }
  { const auto scope = inner.scope({1, 1}); }
  profile.flush();
  const Usage usage = Usage::from_directory(store.pin());
  CHECK(counts(usage.ops) == "outer 3 0 3|inner 4 25 7|");
  CHECK(counts(usage.stacks) == "outer 3 0 3|outer;inner 3 24 6|inner 1 1 1|");
  CHECK(usage.stacks[1].seconds >= 0.003);
  CHECK(usage.seconds == Approx(usage.stacks[0].seconds + usage.stacks[2].seconds));
  CHECK(usage.utilisation() <= 1);
  CHECK(store.get<Integers>("ops/count") == Integers{3, 4});
  CHECK(error_of([&] { profile.op("a;b"); }).code() == Errc::bad_name);
}

TEST_CASE("no sample falls between windows, or is split over two") {
  const Store store;
  std::int64_t seen = 0;
  bool whole = true;
  const auto count = [&](const Usage& window) {
    for (const OpUsage& op : window.ops) {
      seen += op.count;
      whole = whole && op.bytes == 3.0 * static_cast<double>(op.count);
    }
  };
  {
    const Profile profile(store.dir("profile"),
                          {.interval = 1ms, .sinks = {count, history_sink(store.dir("history"))}});
    for (int round = 0; round < 5; ++round) {
      std::array<std::jthread, 4> threads;
      for (std::jthread& thread : threads) {
        thread = std::jthread([&] {
          for (int i = 0; i < 5000; ++i) const auto scope = profile.scope("op", {.bytes = 3});
        });
      }
      profile.flush();
    }
  }
  CHECK((seen == 100000 && whole));
  CHECK(store.get<std::int64_t>("profile/ops/count") == 100000);
  CHECK(reduce(store.read("history/count"), "sum").as<int>() == 100000);
  CHECK(store.read<std::int64_t>("history/window").back() + 1 ==
        static_cast<std::int64_t>(store.read("history/op").rows()));
}

TEST_CASE("a profile that is off measures only within a block") {
  const Store store;
  const Profile profile(store, {.enabled = false});
  const auto work = [&] { const auto scope = profile.scope("op"); };
  work();
  CHECK(std::isnan(profile.total().utilisation()));
  CHECK(counts(profile.measure(work).ops) == "op 1 0 0|");
  CHECK_THROWS_AS(profile.measure([] { throw std::range_error("stop"); }), std::range_error);
  work();
  profile.enable(true);
  work();
  CHECK(counts(profile.measure(work).ops) == "op 1 0 0|");
  CHECK(counts(profile.total().ops) == "op 3 0 0|");
}

TEST_CASE("a sink that fails costs neither the totals nor the other sinks") {
  const Store store;
  int failures = 1;
  const auto fail_once = [&](const Usage&) {
    if (failures-- > 0) throw std::range_error("full");
  };
  const Profile profile(store.dir("profile"),
                        {.interval = {}, .sinks = {fail_once, history_sink(store.dir("history"))}});
  { const auto scope = profile.scope("op"); }
  CHECK_THROWS_AS(profile.flush(), std::range_error);
  CHECK(store.get<int>("profile/ops/count") + store.get<int>("history/count") == 2);
}

TEST_CASE("equal identities are summed, and others stay side by side") {
  Usage all = made("a:1:cpu", 10, 12, 1);
  Usage other = made("b:1:gpu/0", 11, 19, 2);
  other.merge(made("a:1:cpu", 9, 11, 0.5));
  all.merge(other);
  all.merge(made("b:1:gpu/0", 12, 21, 3));
  const Table summary = Usage::from_directory(all.to_directory()).summary();
  CHECK(text(summary.select({"identity", "count", "seconds", "wall_seconds", "utilisation"})) ==
        "identity count seconds wall_seconds utilisation|a:1:cpu 4 1.5 3 0.5|b:1:gpu/0 4 5 10 0.5|");
  CHECK(summary.column<double>("per_op_second/bytes")[1] == 40);
  CHECK(summary.column<double>("per_wall_second/flops")[1] == 10);
}

TEST_CASE("a profile goes on from the one in its directory, and replaces nothing else") {
  const Store store;
  for (int i = 0; i < 2; ++i) {
    const Profile profile(store.dir("profile"));
    const auto scope = profile.scope("op");
  }
  CHECK(store.get<int>("profile/ops/count") == 2);
  store.set("ops", 1);
  CHECK(error_of([&] { const Profile profile(store); }).code() == std::errc::file_exists);
}

TEST_CASE("a forked child can let go of a profile") {
  std::optional<Profile> profile(std::in_place, Store(), ProfileOptions{.interval = 1h});
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    profile.reset();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

TEST_CASE("what a sink throws in the background goes to the callback") {
  std::string heard;
  {
    const Profile profile(Store(), {.interval = std::chrono::hours(1),
                                    .sinks = {[](const Usage&) { throw std::runtime_error("the sink is full"); }},
                                    .on_error = [&](const std::exception& error) { heard = error.what(); }});
    const auto scope = profile.scope("op");
  }
  CHECK(heard == "the sink is full");
}
