// What the program costs before it does any work.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "datafs/io/io.hpp"
#include "tests/bench/job.hpp"

namespace bench {
namespace {

// Without a shell, whose own start would count on both sides. The check is how often the command succeeded.
Side running(std::size_t times, std::vector<std::string> words) {
  return [=]() mutable {
    std::vector<char*> arguments;
    arguments.reserve(words.size() + 1);
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    posix_spawn_file_actions_t silent;
    posix_spawn_file_actions_init(&silent);
    posix_spawn_file_actions_addopen(&silent, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    const Result result = timed([&] {
      for (std::size_t i = 0; i < times; ++i) {
        pid_t child = 0;
        int status = 1;
        if (posix_spawnp(&child, arguments[0], &silent, nullptr, arguments.data(), environ) == 0)
          waitpid(child, &status, 0);
        if (status != 0) throw std::runtime_error(words[0] + " failed");
      }
      return times;
    });
    posix_spawn_file_actions_destroy(&silent);
    return result;
  };
}

Sides listing(std::size_t scale) {
  save(small_values(10 * scale), "small.zip");
  return {running(100, {PROGRAM, "ls", "small.zip"}), {{"`unzip -l`", running(100, {"unzip", "-l", "small.zip"}), 3}}};
}

}  // namespace

std::vector<Job> starting_jobs() { return {{"start", "`datafs ls` of a small zip, 100 times", listing}}; }

}  // namespace bench
