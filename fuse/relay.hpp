// Keeping the FUSE device out of the program's table of descriptors.
//
// A dying program closes its files before it lets go of the device. If one of them is in its own mount, or one of its
// threads is in the middle of a request, it waits for an answer that nobody can give, and cannot be killed. So the
// device moves to threads with a table of their own: when they die, the kernel ends the mount and all waiting.
// The handlers need the program's table, so they stay there and get the requests through a socket.
#pragma once

#include <functional>
#include <thread>

#include "datafs/base/fd.hpp"

namespace datafs::detail {

class Relay {
 public:
  /// The most data in one request or answer. A socket's message must hold it.
  static constexpr std::size_t most_bytes = 128 << 10;

  struct Hooks {
    /// The folder has been unmounted from outside.
    std::function<void()> lost;
    /// Called last, on a thread where the descriptor is still the device.
    std::function<void()> unmount;
  };

  /// Makes the descriptor `device` a blocking socket that carries the same messages.
  Relay(int device, Hooks hooks);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  /// Passes on the last answers, unmounts, and closes the socket.
  ~Relay();

  /// Call it while requests are still being answered.
  void stop_notices();
  /// Wakes those who wait for a request.
  void stop_requests() const;

 private:
  struct Pumps;
  int socket_;
  std::unique_ptr<Pumps> pumps_;
  std::thread thread_;
};

}  // namespace datafs::detail
