// An OpenCL device with its one queue, which keeps all work in order, and the values on it.
#pragma once

#include <CL/opencl.hpp>
#include <atomic>

#include "datafs/base/fork.hpp"
#include "datafs/store/detail/replica.hpp"

namespace datafs::detail {

/// Throws unless `status` is success. `what` completes "OpenCL failed to".
void check_cl(cl_int status, const char* what);

class Device {
 public:
  /// As `KernelOptions::device` says. Devices are never destroyed, since a static store may outlive any other static.
  static Device& chosen(std::string wish);
  explicit Device(cl::Device id);

  /// Throws in a forked child, where the driver's threads are gone.
  static void check_process();
  /// After each launch. Now and then it waits for earlier ones, so that the queue stays short.
  void pace();
  /// For all that is in the queue now.
  void wait() const;
  void wait_for(const cl::Event& event) const;

  const cl::Device id;
  const cl::Context context;
  const cl::CommandQueue queue;

 private:
  std::atomic<std::uint64_t> launches_ = 0;  // since the last waypoint
  std::atomic<std::uint64_t> stride_ = 1;    // launches between two
  std::mutex mutex_;                         // guards the next
  cl::Event last_waypoint_;
};

class DeviceValue final : public Replica {
 public:
  static std::shared_ptr<DeviceValue> uploaded(const Device& device, const Array& array);
  std::shared_ptr<DeviceValue> duplicate() const;
  DeviceValue(const Device& device, Outline outline, const void* elements);

  const void* home() const override { return &device_; }
  Outline outline() const override { return outline_; }
  Array elements() const override;
  void begin_change() noexcept override;
  /// The change is in the queue, or has failed.
  void end_change() noexcept;
  /// Waits for that, so that whatever is put in the queue then comes after it.
  void wait_for_change() const { is_changing_.wait(true); }
  const cl::Buffer& buffer() const { return buffer_; }

 private:
  std::size_t byte_size() const { return count_of(outline_.shape) * item_size(outline_.dtype); }

  const Device& device_;
  const Outline outline_;
  cl::Buffer buffer_;
  std::atomic<bool> is_changing_ = false;
  mutable ForkSafeMutex mutex_;  // guards the next two
  mutable std::optional<Array> downloaded_;
  mutable bool is_download_stale_ = false;
};

}  // namespace datafs::detail
