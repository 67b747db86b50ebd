// For LD_PRELOAD: a file system whose locks fail with the errno in LOCKS_ERRNO. With 0 they succeed and exclude nobody,
// as those of another machine do where each has its own.
#include <dlfcn.h>
#include <fcntl.h>

#include <cerrno>
#include <cstdarg>
#include <cstdlib>

// NOLINTNEXTLINE(cert-dcl50-cpp, readability-inconsistent-declaration-parameter-name): as the C library has it
extern "C" int fcntl(int file, int command, ...) {
  va_list arguments;
  va_start(arguments, command);
  void* const argument = va_arg(arguments, void*);
  va_end(arguments);
  if (command != F_OFD_SETLK && command != F_OFD_GETLK)
    return reinterpret_cast<decltype(&fcntl)>(dlsym(RTLD_NEXT, "fcntl"))(file, command, argument);
  if (command == F_OFD_GETLK) static_cast<struct flock*>(argument)->l_type = F_UNLCK;
  errno = static_cast<int>(std::strtol(std::getenv("LOCKS_ERRNO"), nullptr, 10));
  return errno == 0 ? 0 : -1;
}
