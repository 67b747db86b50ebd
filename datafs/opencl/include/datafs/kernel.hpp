// A directory as an OpenCL kernel's variables. docs/kernels.md has the rules.
#pragma once

#include "datafs/table/kernel_arguments.hpp"

namespace datafs {

/// Copies are cheap, and any number of threads may run one.
///
/// `float2*` and `double2*` also take complex numbers, and `const uchar*` takes bool. A value with missing rows is
/// refused. The host keeps its last copy of each value, and while a reader holds one, the next run writes to a copy on
/// the device. An edit or an append waits for as long as another thread's runs keep writing the value. A forked child
/// can use neither a kernel nor values that are only on the device.
class Kernel {
 public:
  /// Builds the kernel of that name. Throws `Errc::malformed` with the compiler's log, and `std::errc::no_such_device`.
  Kernel(const std::string& source, const std::string& name, const KernelOptions& options = {});

  /// Starts it on the values that its arguments name: `state__v` is `state/v` in `dir`. To readers its outputs have
  /// then changed, as one commit; reading them waits for the device. If it throws, no element has changed.
  void run(const Dir& dir, const Range& range) const;
  /// Waits until the device has done all that was started on it.
  void finish() const;
  std::string device_name() const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

/// How often this process has copied a value to a device, and back.
struct Transfers {
  std::uint64_t uploads = 0;
  std::uint64_t downloads = 0;
};
Transfers transfers();

}  // namespace datafs
