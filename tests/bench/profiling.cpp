// What a scope of a `Profile` costs.
#include <algorithm>

#include "datafs/log/profile.hpp"
#include "tests/bench/job.hpp"

namespace bench {

void report_profile() {
  constexpr int calls = 2000000;
  const Store store;
  const Profile on(store.dir("on"), {.by_stack = true});
  const Profile off(store.dir("off"), {.enabled = false});
  const ProfileOp op = on.op("op");
  const ProfileOp unused = off.op("op");
  const auto each = [](auto call) {
    const auto start = Clock::now();
    for (int i = 0; i < calls; ++i) call();
    return seconds_since(start) * 1e9 / calls;
  };
  std::array<std::vector<double>, 4> samples;
  for (int round = 0; round < 9; ++round) {
    const double clock = each([] { return Clock::now() - Clock::now(); });
    samples[0].push_back(clock);
    samples[1].push_back(each([&] { const auto scope = op.scope({8, 2}); }) - clock);
    samples[2].push_back(each([&] { const auto scope = on.scope("op", {8, 2}); }) - clock);
    samples[3].push_back(each([&] { const auto scope = unused.scope({8, 2}); }));
  }
  if (on.total().ops.at(0).count != 18 * calls) throw std::runtime_error("the profile lost samples");
  for (auto& some : samples) std::ranges::sort(some);
  fmt::print(
      "\n| a `Profile` scope | ns | target |\n| --- | --- | --- |\n| two clock reads | {:.1f} | |\n"
      "| by handle, beyond those | {:.1f} | 15 |\n| by name, beyond those | {:.1f} | 15 |\n| switched off | {:.1f} | 2 "
      "|\n",
      samples[0][4], samples[1][4], samples[2][4], samples[3][4]);
}

}  // namespace bench
