// The Ising model on a periodic square lattice, by Metropolis's method. examples/ising.sh runs a study with it.
//
//   ising FILE L T SEED SWEEPS
#include <datafs/io/autosave.hpp>
#include <datafs/log/log.hpp>
#include <iostream>
#include <random>

namespace {

class Lattice {
 public:
  /// All the spins start up, which is far from equilibrium at any but the lowest temperatures.
  Lattice(int side, double temperature, std::uint64_t seed)
      : side_(side), spins_(static_cast<std::size_t>(side) * side, 1), random_(seed) {
    energy_ = -2 * std::ssize(spins_);
    magnetisation_ = std::ssize(spins_);
    for (std::size_t i = 0; i < acceptance_.size(); ++i)
      acceptance_[i] = std::exp(-4.0 * static_cast<double>(i) / temperature);
  }

  void sweep() {
    for (int y = 0; y < side_; ++y) {
      for (int x = 0; x < side_; ++x) {
        const int cost = 2 * at(x, y) * (at(x - 1, y) + at(x + 1, y) + at(x, y - 1) + at(x, y + 1));
        if (cost > 0 && std::uniform_real_distribution()(random_) >= acceptance_.at(cost / 4)) continue;
        at(x, y) = -at(x, y);
        energy_ += cost;
        magnetisation_ += 2L * at(x, y);
      }
    }
  }

  /// These are per spin.
  double energy() const { return static_cast<double>(energy_) / static_cast<double>(spins_.size()); }
  double magnetisation() const { return static_cast<double>(magnetisation_) / static_cast<double>(spins_.size()); }

 private:
  int wrapped(int i) const { return i < 0 ? i + side_ : i == side_ ? 0 : i; }
  int& at(int x, int y) { return spins_[static_cast<std::size_t>(wrapped(y)) * side_ + wrapped(x)]; }

  int side_;
  std::vector<int> spins_;
  std::mt19937_64 random_;
  std::array<double, 3> acceptance_{};  // of the costs 0, 4 and 8
  long energy_ = 0;
  long magnetisation_ = 0;
};

}  // namespace

int main(int argc, char** argv) try {
  constexpr int sweeps_in_a_block = 500;
  if (argc != 6) throw std::invalid_argument("usage: ising FILE L T SEED SWEEPS");
  const int side = std::stoi(argv[2]);
  const double temperature = std::stod(argv[3]);
  const std::uint64_t seed = std::stoull(argv[4]);
  const int sweeps = std::stoi(argv[5]);
  if (side < 2 || !(temperature > 0)) throw std::invalid_argument("L must be at least 2, and T above 0");

  const datafs::Store store;
  datafs::Autosave autosave(store, argv[1], {.if_exists = datafs::IfExists::replace});
  store.set("params/L", side);
  store.set("params/T", temperature);
  store.set("params/seed", seed);
  const datafs::Log log(store.dir("log"), {"block", "sweep"});
  auto energy = log.stat<double>("E");
  auto magnetisation = log.stat<double>("M");

  Lattice lattice(side, temperature, seed);
  for (int sweep = 1; sweep <= sweeps; ++sweep) {
    lattice.sweep();
    energy = lattice.energy();
    magnetisation = std::abs(lattice.magnetisation());
    log.end("sweep");
    if (sweep % sweeps_in_a_block == 0) log.end("block");
  }
  autosave.close();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
