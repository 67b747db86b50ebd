// Runs each job and its peers in turn, checks that their results agree, and prints the median ratios as a table.
//
//   bench [--growth] [JOB...]
#include <algorithm>
#include <thread>

#include "tests/bench/job.hpp"

using namespace bench;

namespace {

constexpr int rounds = 9;
// A peer that is only there for comparison stops once it has taken this long.
constexpr double enough_seconds = 5;

double median(std::vector<double> x) {
  std::ranges::sort(x);
  return x[x.size() / 2];
}

Sides prepare(const bench::Job& job, std::size_t scale) {
  // In a process that has never had a second thread, locks cost less than they do in a real simulation.
  std::thread([] {}).join();
  return job.prepare(scale);
}

struct Samples {
  std::vector<double> ours;
  std::vector<double> theirs;
  std::vector<double> ratios;
  double spent = 0;
  double size_ratio = 0;
  bool absent = false;
};

void compare(const bench::Job& job) {
  const Sides sides = prepare(job, 1);
  std::vector<Samples> all(sides.peers.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < all.size(); ++i) {
      const Peer& peer = sides.peers[i];
      Samples& samples = all[i];
      if (samples.absent || (samples.spent > enough_seconds && (peer.target == 0 || round >= 3))) continue;
      const auto theirs = peer.side();
      const auto ours = peer.ours ? peer.ours() : sides.ours();
      samples.absent = !theirs || !ours;
      if (samples.absent) continue;
      if (!(std::abs(ours->check - theirs->check) <= peer.tolerance * std::abs(theirs->check))) {
        throw std::runtime_error(fmt::format("{} gives {}, and datafs {}", peer.name, theirs->check, ours->check));
      }
      samples.ours.push_back(ours->seconds);
      samples.theirs.push_back(theirs->seconds);
      samples.ratios.push_back(ours->seconds / theirs->seconds);
      samples.spent += theirs->seconds;
      if (theirs->bytes != 0)
        samples.size_ratio = static_cast<double>(ours->bytes) / static_cast<double>(theirs->bytes);
    }
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Peer& peer = sides.peers[i];
    const Samples& samples = all[i];
    fmt::print("| {} | {} | ", i == 0 ? job.title : "", peer.name);
    if (samples.absent) {
      fmt::print("| not installed | | |\n");
      continue;
    }
    const double ratio = median(samples.ratios);
    fmt::print("{:.1f} | {:.1f} | {:.{}f}{} | {} |\n", 1000 * median(samples.ours), 1000 * median(samples.theirs),
               ratio, ratio < 0.1 ? 3 : 2,
               samples.size_ratio == 0 ? "" : fmt::format("; size {:.2f}", samples.size_ratio),
               peer.target == 0 ? "" : fmt::format("{}{}", peer.target, ratio <= peer.target ? "" : ", missed"));
  }
}

// Our side alone: its time, and the peak memory of the process, input included.
void measure(const bench::Job& job, std::size_t scale) {
  const Sides sides = prepare(job, scale);
  std::vector<double> times(3);
  for (double& time : times) time = sides.ours().value_or(Result()).seconds;
  fmt::print(" {:.1f} | {:.0f} |", 1000 * median(times), memory("VmHWM") / 0x1p20);
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<std::string> wanted(argv + 1, argv + argc);
  const bool growth = std::erase(wanted, "--growth") != 0;
  std::vector<bench::Job> jobs;
  for (const auto& some :
       {logging_jobs(), row_jobs(), reducing_jobs(), sweep_jobs(), question_jobs(), page_jobs(), starting_jobs(),
        file_jobs(), job_reading_jobs(), format_jobs(), mount_jobs(), language_jobs(), rank_jobs(), kernel_jobs()})
    jobs.insert(jobs.end(), some.begin(), some.end());
  for (const std::string& name : wanted) {
    if (name == "memory" || name == "profile" || name == "long" ||
        std::ranges::count(jobs, name, &bench::Job::name) != 0)
      continue;
    fmt::print(stderr, "There is no job '{}', only:", name);
    for (const bench::Job& job : jobs) fmt::print(stderr, " {}", job.name);
    fmt::print(stderr, " profile memory long\n");
    return 2;
  }
  const auto is_wanted = [&](const std::string& name) {
    return wanted.empty() || std::ranges::count(wanted, name) != 0;
  };

  if (std::ranges::any_of(jobs, is_wanted, &bench::Job::name))
    fmt::print(
        "{}", growth
                  ? "| job | ms | MiB | ms at 10× | MiB at 10× |\n| --- | --- | --- | --- | --- |\n"
                  : "| job | peer | datafs, ms | peer, ms | ratio | target |\n| --- | --- | --- | --- | --- | --- |\n");
  bool well = true;
  for (const bench::Job& job : jobs) {
    if (!is_wanted(job.name)) continue;
    if (growth) {
      fmt::print("| {} |", job.name);
      for (const std::size_t scale : {1, 10}) well = isolated([&] { measure(job, scale); }) && well;
      fmt::print("\n");
    } else {
      well = isolated([&] { compare(job); }) && well;
    }
  }
  if (!growth && is_wanted("profile")) well = isolated(report_profile) && well;
  if (!growth && is_wanted("memory")) report_memory();
  if (!growth && is_wanted("long")) report_long_runs();
  return well ? 0 : 1;
}
