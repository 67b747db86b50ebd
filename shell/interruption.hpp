#pragma once

#include <array>
#include <atomic>
#include <csignal>

#include "datafs/io/disk/disk.hpp"

namespace datafs::shell {

/// Thrown by a write after a signal. It is no `std::exception`, so that nothing takes it for a bad file.
struct Interrupted {};

/// Once a command has made a file, Ctrl-C, SIGTERM and SIGHUP fail its next write, so that it removes its temporary
/// files as after any error. The destructor then ends the program by that signal. A second signal ends it at once.
class Interruption final : public detail::Disk {
 public:
  Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption() override;

 private:
  static constexpr std::array signals = {SIGINT, SIGTERM, SIGHUP};

  detail::Fd create(const std::filesystem::path& path) override;
  void write(const detail::Fd& file, std::uint64_t offset, std::string_view bytes) override;
  void sync(const detail::Fd& file) override;

  std::atomic<bool> armed_ = false;
};

}  // namespace datafs::shell
