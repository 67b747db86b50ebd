#include "bindings/c/boundary.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

#include "datafs/c.hpp"

namespace datafs::c {
namespace {

using Message = std::array<char, 2048>;

// It has no destructor, so it can be used from `atexit`, and it needs no memory, so it can tell of a lack of that.
struct Failure {
  int code;
  Message message;
};
thread_local constinit Failure last_failure{};

int code_in_c(const std::error_code& code) {
  const bool is_ours = code.category() == make_error_code(Errc::wrong_type).category();
  return is_ours ? code.value() - static_cast<int>(Errc::wrong_type) + DATAFS_WRONG_TYPE : code.value();
}
static_assert(static_cast<int>(Errc::too_large) - static_cast<int>(Errc::wrong_type) ==
              DATAFS_TOO_LARGE - DATAFS_WRONG_TYPE);

// Where the library's advice names what only C++ has. Each comes before those that it begins with.
constexpr std::array<std::pair<const char*, const char*>, 10> c_names = {{
    {"IfExists::replace", "DATAFS_REPLACE"},
    {"IfExists::resume", "DATAFS_RESUME"},
    {"IfExists::from_checkpoint", "DATAFS_FROM_CHECKPOINT"},
    {"AutosaveOptions::", "the option "},
    {"MountOptions::", "the option "},
    {"TextOptions::", "the datafs program's option "},
    {"datafs::copy_files", "`datafs cp`"},
    {"datafs::repair_file", "`datafs check --repair`"},
    {"datafs::unmount with force", "`datafs unmount --force`"},
    {"datafs::unmount", "`datafs unmount`"},
}};

void use_c_names(Message& message) {
  for (const auto& [in_cpp, in_c] : c_names) {
    while (const char* found = std::strstr(message.data(), in_cpp)) {
      const Message before = message;
      const auto at = static_cast<std::size_t>(found - message.data());
      std::snprintf(&message.at(at), message.size() - at, "%s%s", in_c, &before.at(at + std::strlen(in_cpp)));
    }
  }
}

int note(int code, const char* function, const char* message) {
  std::snprintf(last_failure.message.data(), last_failure.message.size(), "%s%s%s", function,
                *function == '\0' ? "" : ": ", message);
  use_c_names(last_failure.message);
  return last_failure.code = code;
}

}  // namespace

void fail_handle(const Handle* handle, const char* wanted) {
  if (handle == nullptr) fail(std::errc::invalid_argument, "the {} is NULL: it is not open, or failed to", wanted);
  fail(std::errc::invalid_argument, "it needs a {}, and was given something else", wanted);
}

int note_failure(const char* function) {
  // A cancelled thread unwinds with something that is no C++ exception, and that must go on.
  if (!std::current_exception()) throw;
  try {
    throw;
  } catch (const Error& error) {
    return note(code_in_c(error.code()), error.action().empty() ? function : "", error.what());
  } catch (const std::system_error& error) {
    return note(error.code().value(), function, error.what());
  } catch (const std::bad_alloc&) {
    return note(ENOMEM, function, "out of memory");
  } catch (const std::exception& error) {
    return note(EINVAL, function, error.what());
  } catch (...) {
    return note(EINVAL, function, "an unknown exception");
  }
}

std::string_view known_options(const std::size_t* options, std::size_t known_size) {
  constexpr std::size_t most_bytes = 1024;
  const std::size_t size = *options;
  if (size < sizeof size || size > most_bytes || size % sizeof(int) != 0)
    fail(std::errc::invalid_argument, "the options' size is {}: set it to sizeof the struct", size);
  const std::string_view bytes(reinterpret_cast<const char*>(options), size);
  if (bytes.find_first_not_of('\0', known_size) != std::string_view::npos)
    fail(Errc::unsupported, "an option is set that only a later release of datafs has");
  return bytes.substr(0, known_size);
}

}  // namespace datafs::c

const char* datafs_error() { return datafs::c::last_failure.message.data(); }
int datafs_error_code() { return datafs::c::last_failure.code; }
int datafs_set_error(int code, const char* message) {
  if (message == datafs_error()) return datafs::c::last_failure.code = code;
  return datafs::c::note(code, "", message == nullptr ? "" : message);
}
void datafs_free(void* handle) { delete static_cast<datafs::c::Handle*>(handle); }

datafs_dir* datafs::to_c(const Dir& dir) { return new datafs_dir(dir); }
datafs::Dir datafs::from_c(const datafs_dir* dir) { return c::use(dir); }
