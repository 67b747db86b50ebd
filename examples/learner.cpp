// Trains a network five times, logging every trial, and leaves a snapshot. While it runs,
// `echo 0.05 > MOUNT_FOLDER/params/lrate.txt` steers it.
//
//   learner SNAPSHOT [MOUNT_FOLDER [MILLISECONDS_PER_EPOCH]]
#include <datafs/datafs.hpp>
#include <iostream>
#include <thread>
#if WITH_MOUNT
#include <datafs/mount.hpp>
#endif

#include "network.hpp"

namespace {

// Runs every pattern once, and returns for how many epochs in a row there has been no mistake.
double run_epoch(const datafs::Log& log, Network& network, float rate) {
  auto name = log.stat<std::string>("name");
  auto sse = log.stat<float>("sse", {.meta = {{"label", "squared error"}, {"plot.floating_min", 0}}});
  auto wrong = log.stat<bool>(
      "wrong",
      {.reducers = {{"epoch", {"mean"}}, {"run", {datafs::first_row([](double x) { return x == 0; }, "first_zero")}}}});
  auto hidden = log.stat<float>("hidden", {.cell = {4, 4}, .reducers = {{"epoch", {"mean"}}, {"run", {"last"}}}});
  for (std::size_t pattern = 0; pattern < patterns; ++pattern) {
    const Network::Outcome outcome = network.trial(pattern, rate);
    name = pattern_name(pattern);
    sse = outcome.sse;
    wrong = outcome.wrong;
    hidden = network.hidden;
    log.end("trial");
  }
  log.end("epoch");
  return wrong.so_far("run", datafs::streak([](double x) { return x == 0; }));
}

// Five runs, or with a seed just that one.
void simulate(const datafs::Store& store, std::chrono::milliseconds pause) {
  const datafs::Log train(store.dir("/log/train"), {"run", "epoch", "trial"});
  const datafs::Log test(store.dir("/log/test"), {"run", "epoch", "trial"});
  store.set_meta("/log/test/trial", "queries",
                 datafs::Meta::Object{{"Mistakes", datafs::Meta::Object{{"where", "wrong"}, {"sort", "-sse"}}}});
  const bool has_seed = store.exists("/params/seed");
  const unsigned first = has_seed ? store.get<unsigned>("/params/seed") : 0;
  for (unsigned run = first; run < first + (has_seed ? 1 : 5); ++run) {
    Network network(run);
    for (int epoch = 0; epoch < 100; ++epoch) {
      run_epoch(train, network, store.get<float>("/params/lrate"));
      if (run_epoch(test, network, 0) >= 5) break;  // early stopping
      std::this_thread::sleep_for(pause);
    }
    train.end("run");
    test.end("run");
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const datafs::Store store;
  store.set("/params/lrate", 0.2F);
  std::vector<std::string> arguments;
  for (const std::string word : std::span(argv + 1, argv + argc)) {
    const std::string value = word.substr(word.find('=') + 1);
    if (word.starts_with("lrate=")) {
      store.set("/params/lrate", std::stof(value));
    } else if (word.starts_with("seed=")) {
      store.set("/params/seed", std::stoi(value));
    } else {
      arguments.push_back(word);
    }
  }
  if (arguments.empty())
    throw std::invalid_argument("usage: learner SNAPSHOT [MOUNT_FOLDER [MILLISECONDS_PER_EPOCH]] [lrate=X] [seed=N]");
  datafs::Autosave autosave(store, arguments[0], {.if_exists = datafs::IfExists::replace});
#if WITH_MOUNT
  std::optional<datafs::Mount> mount;
  try {
    if (arguments.size() > 1) mount.emplace(store, arguments[1], datafs::MountOptions{.writable = true});
  } catch (const datafs::Error& error) {
    std::cerr << error.what() << "\nGoing on without the live mount.\n";
  }
#endif
  simulate(store, std::chrono::milliseconds(arguments.size() > 2 ? std::stoi(arguments[2]) : 0));
  autosave.close();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
