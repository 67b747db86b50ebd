#include <sys/resource.h>

#include <cfenv>
#include <clocale>
#include <csignal>

#include "datafs/formats.hpp"
#include "shell/command.hpp"
#include "shell/interruption.hpp"

int main(int argc, char** argv) {
  std::fesetenv(FE_DFL_ENV);      // linking with a parent project's -ffast-math turns on flush-to-zero
  std::signal(SIGPIPE, SIG_IGN);  // a closed pipe is seen as an error from `write`
  std::signal(SIGXFSZ, SIG_IGN);
  // Names and text are UTF-8 whatever the locale, and their widths must be measured as that.
  if (std::setlocale(LC_CTYPE, "C.UTF-8") == nullptr) std::setlocale(LC_CTYPE, "");
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;  // an archive that is not mapped stays open
    setrlimit(RLIMIT_NOFILE, &files);
  }
  datafs::register_formats();
  datafs::shell::catch_interruptions();
  datafs::shell::Place place;
  return datafs::shell::run({argv + 1, argv + argc}, place);
}
