// Four particles jiggle in a harmonic trap. trap.c, trap.f90 and trap.py are the same, and leave the same file.
//
//   trap FILE BLOCKS [FOLDER]
//
// Kill it and start it again, and it goes on from its last block. `echo 0.5 > FOLDER/params/T.txt` steers it.
#include <cmath>
#include <datafs/datafs.hpp>
#include <iostream>
#if WITH_MOUNT
#include <datafs/mount.hpp>
#endif

int main(int argc, char** argv) try {
  if (argc < 3) throw std::invalid_argument("usage: trap FILE BLOCKS [FOLDER]");
  const datafs::Store store;
  datafs::Autosave autosave(store, argv[1], {.if_exists = datafs::IfExists::from_checkpoint});
  std::vector<double> pos(8);
  std::int64_t seed = 1;
  if (autosave.resumed()) {
    pos = store.get<std::vector<double>>("state/pos");
    seed = store.get<std::int64_t>("state/seed");
  } else {
    store.set("params/T", 2.0);
  }
#if WITH_MOUNT
  std::optional<datafs::Mount> mount;
  if (argc > 3) mount.emplace(store, argv[3], datafs::MountOptions{.writable = true});
#endif
  const datafs::Log log(store.dir("log"), {"block", "step"});
  auto energy = log.stat<double>("E", {.meta = {{"unit", "eV"}}});
  auto positions = log.stat<double>("pos", {.cell = {4, 2}});
  auto side = log.stat<std::string>("side");
  auto escaped = log.stat<std::int64_t>("escaped");

  while (log.counter("block") < std::stoll(argv[2])) {
    const double kick = std::sqrt(2.28 * store.get<double>("params/T"));
    for (int step = 0; step < 100; ++step) {
      double sum = 0;
      for (double& x : pos) {
        seed = seed * 48271 % 2147483647;
        x = 0.9 * x + kick * (static_cast<double>(seed) / 2147483647 - 0.5);
        sum += x * x;
      }
      energy = sum / 2;
      positions = pos;
      side = pos[0] < 0 ? "left" : "right";
      if (std::abs(pos[0]) > 2) escaped = step;  // missing in the other rows
      log.end("step");
    }
    log.end("block");
    store.set("state/pos", datafs::Array(pos).reshaped({4, 2}));
    store.set("state/seed", seed);
    autosave.checkpoint();
  }
  autosave.close();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
