#pragma once

#include <fuse_lowlevel.h>

#include <atomic>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "datafs/base/fd.hpp"
#include "fuse/relay.hpp"

namespace datafs::detail {

/// A mounted libfuse session and the threads that serve it. libfuse's own loops would take the host's signals, and
/// cannot be woken to stop.
class Session {
 public:
  Session(const fuse_lowlevel_ops& operations, void* user_data, const fs::path& folder, const std::string& options);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  /// Finishes the requests in hand, then unmounts.
  ~Session();

  bool is_mounted() const { return mounted_; }
  /// Has the kernel drop a name. Never call it from a handler: it waits for the handlers of that directory.
  void forget_name(fuse_ino_t parent, const std::string& name) const;

 private:
  struct Deleter {
    void operator()(fuse_session* session) const;
  };
  void add_worker();
  void serve(int events);
  /// Only a program that uses its own mount needs the relay, so the others do not pay for it.
  void start_relay();

  std::unique_ptr<fuse_session, Deleter> session_;
  Fd stop_;
  std::atomic<bool> mounted_ = true;
  std::atomic<std::size_t> idle_ = 0;
  std::mutex mutex_;
  std::atomic<bool> stopping_ = false;
  std::vector<Fd> events_;  // what each worker waits on
  std::vector<std::thread> workers_;
  std::atomic<bool> tried_relay_ = false;
  std::optional<Relay> relay_;
};

}  // namespace datafs::detail
