// Molecular dynamics of a Lennard-Jones fluid, with a trajectory and checkpoints. However often it is killed and
// started again, it ends with the same file. argon.sh runs it under Slurm.
//
//   argon FILE STEPS
#include <datafs/io/autosave.hpp>
#include <datafs/log/log.hpp>
#include <iostream>
#include <numeric>
#include <random>

namespace {

constexpr std::size_t atoms_along_a_side = 5;
constexpr std::size_t atoms = atoms_along_a_side * atoms_along_a_side * atoms_along_a_side;
constexpr double spacing = 1.1;
constexpr double box = spacing * atoms_along_a_side;
constexpr double cutoff = 2.5;
constexpr double dt = 0.004;
constexpr std::int64_t steps_in_a_frame = 10;
constexpr std::int64_t steps_between_checkpoints = 500;

// Three numbers for each atom.
using Vectors = std::vector<double>;

double pair_energy(double inverse_sixth) { return 4 * inverse_sixth * (inverse_sixth - 1); }

struct Fluid {
  /// On a cubic lattice, at a temperature of about 1.
  Fluid() {
    std::mt19937_64 random(1);  // NOLINT(cert-msc*): every start is to be the same
    for (std::size_t i = 0; i < 3 * atoms; ++i) {
      std::size_t place = i / 3;
      for (std::size_t d = 0; d < i % 3; ++d) place /= atoms_along_a_side;
      position.push_back(spacing * static_cast<double>(place % atoms_along_a_side));
      velocity.push_back(std::normal_distribution()(random));
    }
  }

  void find_forces() {
    force.assign(3 * atoms, 0);
    potential = 0;
    for (std::size_t a = 0; a < atoms; ++a) {
      for (std::size_t b = 0; b < a; ++b) add_pair(a, b);
    }
  }

  void add_pair(std::size_t a, std::size_t b) {
    std::array<double, 3> apart{};
    double square = 0;
    for (std::size_t d = 0; d < 3; ++d) {
      apart.at(d) = std::remainder(position[3 * a + d] - position[3 * b + d], box);
      square += apart.at(d) * apart.at(d);
    }
    if (square >= cutoff * cutoff) return;
    const double inverse_sixth = 1 / (square * square * square);
    potential += pair_energy(inverse_sixth) - pair_energy(std::pow(cutoff, -6));
    for (std::size_t d = 0; d < 3; ++d) {
      const double push = 24 * inverse_sixth * (2 * inverse_sixth - 1) / square * apart.at(d);
      force[3 * a + d] += push;
      force[3 * b + d] -= push;
    }
  }

  /// Velocity Verlet.
  void step() {
    for (std::size_t i = 0; i < 3 * atoms; ++i) position[i] += dt * (velocity[i] += dt / 2 * force[i]);
    find_forces();
    for (std::size_t i = 0; i < 3 * atoms; ++i) velocity[i] += dt / 2 * force[i];
  }

  double kinetic() const { return std::inner_product(velocity.begin(), velocity.end(), velocity.begin(), 0.0) / 2; }

  Vectors position, velocity, force;
  double potential = 0;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: argon FILE STEPS");
  const std::int64_t steps = std::stoll(argv[2]);

  const datafs::Store store;
  store.set_all({{"params/box", box}, {"params/dt", dt}});
  datafs::Autosave autosave(store, argv[1], {.if_exists = datafs::IfExists::from_checkpoint});
  Fluid fluid;
  std::int64_t step = 0;
  if (autosave.resumed()) {
    step = store.get<std::int64_t>("state/step");
    fluid.position = store.get<Vectors>("state/position");
    fluid.velocity = store.get<Vectors>("state/velocity");
  }
  fluid.find_forces();

  const datafs::Log log(store.dir("log"), {"frame", "step"});
  auto time = log.stat<double>("time", {.is_x = true});
  auto temperature = log.stat<double>("T");
  auto energy = log.stat<double>("E");
  auto trajectory = log.stat<float>("position", {.level = "frame", .cell = {atoms, 3}});

  while (step < steps) {
    fluid.step();
    time = dt * static_cast<double>(++step);
    temperature = 2 * fluid.kinetic() / (3 * atoms);
    energy = (fluid.potential + fluid.kinetic()) / atoms;
    log.end("step");
    if (step % steps_in_a_frame == 0) {
      trajectory = fluid.position;
      log.end("frame");
    }
    if (step % steps_between_checkpoints == 0 || step == steps) {
      store.set_all({{"state/step", step}, {"state/position", fluid.position}, {"state/velocity", fluid.velocity}});
      autosave.checkpoint();
    }
  }
  autosave.close();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
