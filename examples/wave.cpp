// A wave on a grid, through OpenCL or as C++. Its energy goes to a log. With a mount, `MOUNT_FOLDER/state/u.svg` is the
// field as a live heat map, and `echo 0.1 > MOUNT_FOLDER/params/dt.txt` steers it.
#include <datafs/datafs.hpp>
#include <datafs/table/host_kernel.hpp>
#include <fstream>
#include <iostream>
#include <sstream>
#if WITH_OPENCL
#include <datafs/kernel.hpp>
#endif
#if WITH_MOUNT
#include <datafs/mount.hpp>
#endif

namespace {

namespace wave {
using namespace datafs::kernel_names;
#include <datafs/table/kernel_words.h>

#include "wave.cl"

#include <datafs/table/kernel_words.h>
}  // namespace wave

constexpr std::size_t side = 128;
constexpr int steps_in_a_frame = 20;

void start(const datafs::Store& store) {
  std::vector<double> bump;
  for (std::size_t y = 0; y < side; ++y) {
    for (std::size_t x = 0; x < side; ++x)
      bump.push_back(std::exp(-std::pow(std::hypot(static_cast<double>(x) - 40, static_cast<double>(y) - 50) / 5, 2)));
  }
  store.set("params/dt", 0.25);
  store.set("state/u", datafs::Array(bump).reshaped({side, side}));
  store.set("state/v", datafs::Array(std::vector<double>(side * side)).reshaped({side, side}));
  store.set("state/energy", std::vector<double>(side));
}

template <class Kernel>
void simulate(const datafs::Store& store, int frames, const Kernel& kick, const Kernel& drift, const Kernel& measure) {
  const datafs::Log log(store.dir("log"), {"frame"});
  auto energy = log.stat<double>("energy");
  for (int frame = 0; frame < frames; ++frame) {
    for (int step = 0; step < steps_in_a_frame; ++step) {
      kick.run(store, {side, side});
      drift.run(store, side * side);
    }
    measure.run(store, side);
    energy = datafs::reduce(store.read("state/energy"), "sum").as<double>();
    log.end("frame");
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() < 3 || (arguments[0] != "opencl" && arguments[0] != "host"))
    throw std::invalid_argument("usage: wave opencl|host SNAPSHOT FRAMES [MOUNT_FOLDER]");
  std::ostringstream file;
  file << std::ifstream(WAVE_SOURCE).rdbuf();
  const std::string source = file.str();
  const datafs::Store store;
  start(store);
  datafs::Autosave autosave(store, arguments[1], {.if_exists = datafs::IfExists::replace});
#if WITH_MOUNT
  std::optional<datafs::Mount> mount;
  if (arguments.size() > 3) mount.emplace(store, arguments[3], datafs::MountOptions{.writable = true});
#endif
  const datafs::KernelOptions on_grid{.one_to_one = {"state/u", "state/v"}};
  const int frames = std::stoi(arguments[2]);
  if (arguments[0] == "host") {
    simulate<datafs::HostKernel>(store, frames, {wave::kick, source, "kick", on_grid},
                                 {wave::drift, source, "drift", on_grid}, {wave::measure, source, "measure"});
  } else {
#if WITH_OPENCL
    simulate<datafs::Kernel>(store, frames, {source, "kick", on_grid}, {source, "drift", on_grid}, {source, "measure"});
#else
    throw std::invalid_argument("this was built without OpenCL");
#endif
  }
  autosave.close();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
