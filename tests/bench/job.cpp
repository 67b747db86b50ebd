#include "tests/bench/job.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <random>
#include <sstream>

namespace bench {
namespace {

using Stream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

// A peers.py that keeps its input in memory, and runs its function once for each line that it is sent.
class Interpreter {
 public:
  Interpreter(const std::string& program, const std::string& function) {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) throw std::runtime_error("no pipe");
    const std::string command = fmt::format("exec '{}' -B '{}' {} >/dev/fd/{}", program, PEERS, function, ends[1]);
    requests_.reset(popen(command.c_str(), "we"));
    close(ends[1]);
    answers_.reset(fdopen(ends[0], "r"));
  }

  std::optional<Result> run() {
    std::fputs("\n", requests_.get());
    std::fflush(requests_.get());
    std::array<char, 256> line{};
    if (std::fgets(line.data(), line.size(), answers_.get()) == nullptr) throw std::runtime_error("a peer failed");
    Result result;
    std::istringstream answer(line.data());
    return answer >> result.seconds >> result.check >> result.bytes ? std::optional(result) : std::nullopt;
  }

 private:
  Stream requests_{nullptr, pclose};
  Stream answers_{nullptr, std::fclose};
};

}  // namespace

Side python(std::string function) {
  return [function = std::move(function), running = std::shared_ptr<Interpreter>()]() mutable {
    if (running) return running->run();
    const char* named = std::getenv("DATAFS_BENCH_PYTHONS");
    std::istringstream programs(named != nullptr ? named : "/usr/bin/python3");
    for (std::string program; std::getline(programs, program, ':');) {
      if (!fs::exists(program)) continue;
      running = std::make_shared<Interpreter>(program, function);
      if (auto result = running->run()) return result;
    }
    return std::optional<Result>();
  };
}

std::string shell(const std::string& command) {
  Stream pipe(popen(command.c_str(), "re"), pclose);
  std::string output;
  for (int c = 0; (c = std::fgetc(pipe.get())) != EOF;) output += static_cast<char>(c);
  if (pclose(pipe.release()) != 0) throw std::runtime_error("failed: " + command);
  return output;
}

void sync_file(const fs::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (fsync(file) != 0 || close(file) != 0) throw std::runtime_error("cannot sync " + path.string());
}

bool isolated(const std::function<void()>& work) {
  const fs::path folder = fs::temp_directory_path() / fmt::format("datafs-bench-{}", getpid());
  fs::create_directory(folder);
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    int status = 0;
    try {
      fs::current_path(folder);
      work();
    } catch (const std::exception& error) {
      fmt::print(stderr, "{}\n", error.what());
      status = 1;
    }
    std::fflush(stdout);
    _exit(status);
  }
  int status = -1;
  waitpid(child, &status, 0);
  if (WIFSIGNALED(status)) fmt::print(stderr, "a job ended with signal {}\n", WTERMSIG(status));
  fs::remove_all(folder);
  return status == 0;
}

double memory(std::string_view field) {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word.starts_with(field)) status >> kibibytes;
  }
  return kibibytes * 1024;
}

std::vector<double> normal_numbers(std::size_t count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  std::vector<double> numbers(count);
  for (double& x : numbers) x = normal(random);
  return numbers;
}

Store small_values(std::size_t count) {
  Store store;
  for (std::size_t i = 0; i < count; ++i) store.set(fmt::format("v{}", i), static_cast<double>(i));
  return store;
}

}  // namespace bench
