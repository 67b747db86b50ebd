#pragma once

namespace datafs::detail {

/// While it lives, `cancel_saves` applies to this thread's writes.
class Cancellable {
 public:
  Cancellable();
  Cancellable(const Cancellable&) = delete;
  Cancellable& operator=(const Cancellable&) = delete;
  ~Cancellable();

  static void throw_if_cancelled();
};

}  // namespace datafs::detail
